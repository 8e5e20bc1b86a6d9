// Trying a row: a form made from a version's columns, and the answer beside it.
//
// The answer is computed from what the form holds, and any edit takes it away, so it can never
// belong to another row.

import { NumberField, SelectField, TextField } from "../../../components/fields.js";
import { Form } from "../../../components/forms.js";
import { Card } from "../../../components/layout.js";
import { Empty, ErrorNotice } from "../../../components/notices.js";
import { useFields } from "../../../core/drafts.js";
import { cellText, number } from "../../../core/format.js";
import { html } from "../../../core/preact.js";
import { useResource } from "../../../core/resources.js";
import { datasetRoute, versionRoute } from "../../../core/urls.js";
import { useDataset } from "../provenance.js";
import { thresholdOf } from "../scores.js";
import { Answer } from "./answer.js";

const COVERAGE = 0.9;

/** The tab for trying a row. It starts from a row of the dataset, if the role may read that. */
export function Trial({ version }) {
  const hasErrors = Object.keys(version.metrics).length > 0;
  const { values, set } = useFields(`${versionRoute(version.model, version.version)}/try`, {
    offset: 0,
    edits: new Map(),
    interval: hasErrors ? COVERAGE : undefined,
  });
  const { offset, edits, asked, interval, threshold } = values;
  const { data: dataset, loading } = useDataset(version.dataset);
  const exampleRoute = `${datasetRoute(version.dataset)}/rows?limit=1&offset=${offset}`;
  const example = useResource(dataset ? exampleRoute : null, { keep: true });
  const stored = new Map(Object.entries(example.data?.rows[0] ?? {}));
  const cells = new Map([...stored, ...edits]);
  const entry = ({ name }) => [name, cells.get(name) ?? null];
  const row = Object.fromEntries(version.columns.map(entry));

  const edit = (changes) => set({ ...changes, asked: false });
  const option = (name) => ({
    name,
    value: values[name],
    onChange: (value) => edit({ [name]: value }),
  });
  const cell = (column) => html`
    <${CellField}
      column=${column}
      value=${cells.get(column.name) ?? undefined}
      multiline=${column.type === "text" || /[\r\n]/.test(stored.get(column.name))}
      onChange=${(value) => edit({ edits: new Map(edits).set(column.name, value) })}
    />
  `;
  const drawRow = () =>
    set({ offset: Math.floor(Math.random() * dataset.rows), edits: new Map(), asked: true });
  const random = html`<button type="button" class="button" onClick=${drawRow}>Random row</button>`;
  const predict = () => set({ asked: true });

  const answer =
    asked && !loading && !example.loading
      ? html`<${Answer} ...${{ version, row, interval, threshold }} />`
      : html`<${Empty} title="No prediction for this row yet" about="Press Predict to get one." />`;
  return html`
    <div class="grid top">
      <${Card} title="Row" about="A blank is a missing value. A tried row is not traffic.">
        <${ErrorNotice} error=${example.error} />
        <${Form} label="Predict" submit=${predict} refresh=${false} also=${dataset && random}>
          <div class="fields">${version.columns.map(cell)}</div>
          <${Options} version=${version} hasErrors=${hasErrors} option=${option} />
        <//>
      <//>
      <div class="stack" aria-live="polite">${answer}</div>
    </div>
  `;
}

/** The control for one cell, by the type of its column. */
function CellField({ column, value, multiline, onChange }) {
  const field = { label: column.name, value, onChange, placeholder: "missing" };
  if (column.type === "number") return html`<${NumberField} ...${field} />`;
  if (column.type === "boolean") {
    const choices = [true, false].map((each) => [each, cellText(each, column)]);
    return html`<${SelectField} ...${field} choices=${choices} blank="missing" />`;
  }
  if (multiline) return html`<${TextField} ...${field} multiline wide rows="4" />`;
  return html`<${TextField} ...${field} suggestions=${column.levels} />`;
}

/** The coverage of intervals and label sets, and a threshold in place of the version's own. */
function Options({ version, hasErrors, option }) {
  const usual = thresholdOf(version);
  return html`
    <div class="fields prediction-options">
      ${hasErrors && html`<${NumberField} ...${option("interval")} min="0" max="1" />`}
      ${usual !== null && html`
        <${NumberField} ...${option("threshold")} min="0" max="1" placeholder=${number(usual)} />
      `}
    </div>
  `;
}
