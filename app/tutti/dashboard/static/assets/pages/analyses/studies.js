// The results of the analyses that fit models of their own. Each view gets the whole `job`.

import { Badge, Card, Link } from "../../components/layout.js";
import { Table } from "../../components/tables.js";
import { cellText, counted, number, percent, words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { datasetRoute, withQuery } from "../../core/urls.js";

const LISTED_ROWS = 20;
const ERROR_PARTS = ["bias", "variance", "noise", "error"];

const numeric = (name, cell) => ({ name, numeric: true, cell });

/** A link to some rows of the job's dataset. */
function RowsLink({ job, rows, ...link }) {
  const numbers = rows.map(({ row }) => row).join(",");
  const route = withQuery(`${datasetRoute(job.dataset)}/rows`, { rows: numbers });
  return html`<${Link} to=${route} ...${link} />`;
}

/** A table of the dataset's rows. Each opens with any that are `nearest` to it. */
function RankedRows({ job, title, about, columns, rows }) {
  const link = (each) => html`
    <${RowsLink} job=${job} rows=${[each, ...(each.nearest ?? [])]}>Row ${each.row}<//>
  `;
  const all = html`<${RowsLink} job=${job} rows=${rows} class="button">Open these rows<//>`;
  const withLink = [{ name: "Row", cell: link }, ...columns];
  return html`
    <${Card} title=${title} about=${about} actions=${rows.length > 0 && all}>
      <${Table} label=${title} columns=${withLink} rows=${rows} limit=${LISTED_ROWS} />
    <//>
  `;
}

/** The rows that are far from their own class. */
export function Outliers({ job }) {
  const neighbour = ({ row, label }) => `${row} (${cellText(label)})`;
  const columns = [
    { name: "Class", cell: ({ label }) => cellText(label) },
    numeric("Score", ({ score }) => number(score)),
    { name: "Nearest rows", cell: ({ nearest }) => nearest.map(neighbour).join(", ") },
  ];
  const about = "A score of 1 means never near its own class. A row opens beside its nearest.";
  const rows = job.result.outliers;
  return html`<${RankedRows} title="The oddest rows" ...${{ job, about, columns, rows }} />`;
}

/** The rows that boosting weighted most. */
export function HardRows({ job }) {
  const { hardest: rows, weight_share: share } = job.result;
  const columns = [
    { name: "Target", cell: ({ target }) => cellText(target) },
    numeric("Times the usual weight", ({ weight }) => number(weight)),
    numeric("Missed", ({ missed }) => percent(missed)),
  ];
  const about = `These rows drew ${percent(share)} of boosting's weight.`;
  return html`<${RankedRows} title="The hardest rows" ...${{ job, about, columns, rows }} />`;
}

/** The parts of an ensemble's error, beside those of its base learner. */
export function BiasVariance({ job }) {
  const { ensemble, base, rounds, test_rows: testRows } = job.result;
  const rows = base ? [ensemble, base] : [ensemble];
  const parts = ERROR_PARTS.filter((part) => ensemble[part] !== null);
  const columns = [
    { name: "Spec", cell: ({ spec }) => words(spec.kind) },
    ...parts.map((part) => numeric(words(part), (each) => number(each[part]))),
  ];
  const about = `Squared error over ${rounds} refits, on ${counted(testRows, "held-out row")}.`;
  return html`
    <${Card} title="Parts of the error" about=${about}>
      <${Table} label="Parts of the error" columns=${columns} rows=${rows} />
    <//>
  `;
}

/** How reliably each column helped. */
export function FeatureSelection({ job }) {
  const { selected, columns: rows, rounds } = job.result;
  const keep = html`<${Badge} tone="good">Keep<//>`;
  const byMethod = (method) => numeric(words(method), (row) => percent(row.by_method[method]));
  const columns = [
    { name: "Column", cell: ({ column }) => column },
    { name: "Verdict", cell: ({ column }) => selected.includes(column) && keep },
    numeric("Stability", ({ stability }) => percent(stability)),
    ...Object.keys(rows[0].by_method).map(byMethod),
  ];
  const about = `How often each column clearly helped, over ${rounds} resamples.`;
  return html`
    <${Card} title="Columns that help" about=${about}>
      <${Table} label="Columns that help" columns=${columns} rows=${rows} limit=${LISTED_ROWS} />
    <//>
  `;
}
