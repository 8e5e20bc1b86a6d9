// Predicting every row of a file, or of a stored dataset.

import {
  Checkbox,
  Checkboxes,
  columnChoices,
  datasetChoices,
  NumberField,
  SelectField,
  TextField,
} from "../../components/fields.js";
import { FileField, ReadingOptions } from "../../components/files.js";
import { Form } from "../../components/forms.js";
import { Card, Link } from "../../components/layout.js";
import { Loaded, Notes } from "../../components/notices.js";
import { post, save } from "../../core/api.js";
import { useDraft, useFields } from "../../core/drafts.js";
import { stem } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { getList, useResource } from "../../core/resources.js";
import { can } from "../../core/session.js";
import { toast } from "../../core/toasts.js";
import { datasetRoute, modelRoute, versionRoute, withQuery } from "../../core/urls.js";
import { openJob } from "../jobs/labels.js";

const MEDIA_TYPES = { csv: "text/csv", parquet: "application/vnd.apache.parquet" };
const FORMATS = [
  ["csv", "CSV"],
  ["parquet", "Parquet"],
];

/** The tab for scoring. */
export function Scoring({ version }) {
  const draft = versionRoute(version.model, version.version);
  return html`
    <${FileScoring} version=${version} draft="${draft}/file" />
    ${can("train") && html`<${DatasetScoring} version=${version} draft="${draft}/batch" />`}
  `;
}

/** The extras that a file and a batch can both ask for. */
function Extras({ version, bind }) {
  return html`
    ${version.task !== "anomaly" && html`
      <${NumberField} ...${bind("interval")} min="0" max="1" hint="Such as 0.9" />
    `}
    <${Checkbox} ...${bind("explain")} hint="Adds each column's contribution. It is slow." />
  `;
}

/** Sends a file to the predict route, and saves the answer. */
function FileScoring({ version, draft }) {
  const { bind, values } = useFields(draft, { format: "csv", monitor: false });
  const reading = useFields(`${draft}/reading`);
  const [saved, setSaved] = useDraft(`${draft}/saved`, {});

  const submit = async () => {
    const { file, format, ...options } = values;
    const query = { ...reading.values, ...options, version: version.version };
    const route = withQuery(`${modelRoute(version.model)}/predict`, query);
    const read = async (response) => [await response.blob(), response.headers];
    setSaved({});
    const [table, headers] = await post(route, file, { accept: MEDIA_TYPES[format], read });
    const filename = `${stem(file)}-predictions.${format}`;
    save(table, filename);
    setSaved({ filename, warnings: JSON.parse(headers.get("Tutti-Warnings")) });
    toast(`Saved ${filename}.`);
  };
  return html`
    <${Card} title="A file" about="The result has a row for each of the file's, in its order.">
      <${Form} label="Score and download" submit=${submit} refresh=${false}>
        <${FileField} ...${bind("file")} />
        <div class="fields">
          <${TextField} ...${bind("keep")} hint="Names, separated by commas." />
          <${SelectField} ...${bind("format")} label="Format" choices=${FORMATS} />
          <${Extras} version=${version} bind=${bind} />
          <${Checkbox} ...${bind("monitor")} hint="The rows enter drift and any prediction log." />
        </div>
        <${ReadingOptions} fields=${reading} />
      <//>
    <//>
    <${Notes} title="Warnings for ${saved.filename}" notes=${saved.warnings} />
  `;
}

/** Starts a batch, or leads to the form of an evaluation. */
function DatasetScoring({ version, draft }) {
  const { bind, values, set } = useFields(draft);
  const subject = { model: version.model, version: version.version };
  const form = ({ items: datasets }) => {
    const chosen = datasets.find(({ id }) => id === values.dataset);
    const query = { kind: "evaluation", ...subject };
    const evaluate = chosen && version.task !== "anomaly" && html`
      <${Link} to=${withQuery(`${datasetRoute(chosen.id)}/analyse`, query)} class="button">
        Evaluate against its target
      <//>
    `;
    const submit = () => post("batches", { ...values, ...subject });
    return html`
      <${Form} label="Start a batch" submit=${submit} onDone=${openJob} also=${evaluate}>
        <div class="fields">
          <${SelectField}
            ...${bind("dataset")}
            choices=${datasetChoices(datasets)}
            blank="Choose one"
            required
            onChange=${(dataset) => set({ dataset, keep: [] })}
          />
          <${Extras} version=${version} bind=${bind} />
          ${chosen && html`
            <${Checkboxes} ...${bind("keep")} choices=${columnChoices(chosen.columns)} />
          `}
        </div>
      <//>
    `;
  };
  const about = "A batch takes any number of rows, and an invalid cell fails only its own row.";
  return html`
    <${Card} title="A stored dataset" about=${about}>
      <${Loaded} of=${useResource("datasets", { load: getList })}>${form}<//>
    <//>
  `;
}
