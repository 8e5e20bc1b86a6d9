// A dataset's first page: how its file was read, and the columns that came of it.

import { Badge, Card, Link } from "../../components/layout.js";
import { Notes } from "../../components/notices.js";
import { Table } from "../../components/tables.js";
import { count, percent } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { datasetRoute } from "../../core/urls.js";
import { datasetPage } from "./frame.js";
import { Preview } from "./rows.js";

const MAX_LISTED = 50;

/** The page of a dataset's columns. */
export const DatasetPage = datasetPage(Overview);

/** The notes, the columns and the first rows. */
function Overview({ dataset }) {
  const missing = (column) =>
    column.missing ? `${count(column.missing)} (${percent(column.missing / dataset.rows)})` : "0";
  const type = (column) => html`
    <${Badge}>${column.type}<//>
    ${column.identifier && html`<${Badge} tone="accent">identifier<//>`}
  `;
  const columns = [
    { name: "Name", cell: (column) => column.name },
    { name: "Type", cell: type },
    { name: "Missing", numeric: true, cell: missing },
    { name: "Distinct", numeric: true, cell: (column) => count(column.distinct) },
  ];
  const correct = html`
    <${Link} to="${datasetRoute(dataset.id)}/correct" class="button">Read it differently<//>
  `;
  return html`
    <${Notes} title="How the file was read" notes=${dataset.notes} actions=${correct} />
    <${Card} title="Columns">
      <${Table} label="Columns" columns=${columns} rows=${dataset.columns} limit=${MAX_LISTED} />
    <//>
    <${Preview} dataset=${dataset} />
  `;
}
