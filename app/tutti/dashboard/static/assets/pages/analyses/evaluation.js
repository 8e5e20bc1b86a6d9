// The result of an evaluation: each version's scores, in all and by segment.

import { Card } from "../../components/layout.js";
import { metricColumns, Table } from "../../components/tables.js";
import { count, counted } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { ModelVersionLink } from "../versions/provenance.js";
import { Importances } from "../versions/report/columns.js";

const MOST_METRICS = 6;
const LISTED_SEGMENTS = 20;

const nameOf = ({ model, version }) => `${model} v${version}`;

/** Shows the rows that are new to every version first, since only those compare fairly. */
export function Evaluation({ job }) {
  const { versions, unseen_rows: unseen, by } = job.result;
  const someWereFitted = versions.some((each) => each.rows_fitted > 0);
  const fair = `${counted(unseen, "row")} that none of these versions was fitted on.`;
  const flattering = "The rows that a version was fitted on flatter it.";
  const details = (each) => html`
    ${each.segments && html`<${Segments} version=${each} by=${by} onlyUnseen=${unseen > 0} />`}
    ${each.importances && html`
      <${Importances} title="Columns that matter to ${nameOf(each)}" rows=${each.importances} />
    `}
  `;
  return html`
    ${unseen > 0 && html`
      <${Scores} title="On unseen rows" about=${fair} versions=${versions} field="unseen_metrics" />
    `}
    ${someWereFitted && html`
      <${Scores} title="On all rows" about=${flattering} versions=${versions} field="metrics" />
    `}
    ${versions.map(details)}
  `;
}

/** The scores that each version has in `field`. */
function Scores({ title, about, versions, field }) {
  const link = ({ model, version }) => html`<${ModelVersionLink} ...${{ model, version }} />`;
  const fitted = (each) => `${count(each.rows_fitted)} of ${count(each.rows)}`;
  // Scores compare only for one target, and on rows that no version has learned from.
  const ranked = field === "unseen_metrics" && new Set(versions.map((v) => v.target)).size === 1;
  const columns = [
    { name: "Version", cell: link },
    { name: "Target", cell: ({ target }) => target },
    field === "metrics" && { name: "Rows fitted", numeric: true, cell: fitted },
    ...metricColumns(versions, (each) => each[field], { most: MOST_METRICS, ranked }),
  ];
  return html`
    <${Card} title=${title} about=${about}>
      <${Table} label=${title} columns=${columns} rows=${versions} />
    <//>
  `;
}

/** One version's scores for each segment of the column `by`. */
function Segments({ version, by, onlyUnseen }) {
  const { segments } = version;
  const [rows, metrics] = onlyUnseen ? ["unseen_rows", "unseen_metrics"] : ["rows", "metrics"];
  const columns = [
    { name: by, cell: ({ name }) => name },
    { name: "Rows", numeric: true, cell: (segment) => count(segment[rows]) },
    ...metricColumns(segments, (each) => each[metrics], { most: MOST_METRICS, ranked: false }),
  ];
  const title = `${nameOf(version)} by ${by}`;
  return html`
    <${Card} title=${title} about=${onlyUnseen ? "On the unseen rows." : "On all rows."}>
      <${Table} label=${title} columns=${columns} rows=${segments} limit=${LISTED_SEGMENTS} />
    <//>
  `;
}
