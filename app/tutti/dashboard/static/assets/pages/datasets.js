import { get, path, remove } from "../api.js";
import { h } from "../dom.js";
import { count, counted, dateTime, percent } from "../format.js";
import { badge, card, heading, link, linkButton, sentences } from "../parts/layout.js";
import { confirmButton, empty, toast } from "../parts/notices.js";
import { pagedTable, table } from "../parts/tables.js";
import { uploader } from "../parts/upload.js";
import { go } from "../router.js";

const PREVIEW_ROWS = 10;
const PREVIEW_COLUMNS = 100;

export async function datasetsPage() {
  const columns = [
    { name: "Name", cell: (dataset) => link(path`datasets/${dataset.id}`, dataset.name) },
    { name: "Rows", numeric: true, cell: (dataset) => count(dataset.rows) },
    { name: "Columns", numeric: true, cell: (dataset) => count(dataset.columns.length) },
    { name: "Uploaded", numeric: true, cell: (dataset) => dateTime(dataset.created_at) },
  ];
  return [
    heading({ title: "Datasets", about: "Upload a table, then train an ensemble on it." }),
    uploader(),
    (await pagedTable("Datasets", columns, "datasets")) ??
      empty("No datasets yet", "A table needs a row for each example, and a column to predict."),
  ];
}

export async function datasetPage(_signal, id) {
  const [dataset, { rows }] = await Promise.all([
    get(path`datasets/${id}`),
    get(path`datasets/${id}/rows?limit=${PREVIEW_ROWS}`),
  ]);
  return [
    heading({
      title: dataset.name,
      breadcrumbs: [["datasets", "Datasets"]],
      about: `${counted(dataset.rows, "row")} · ${counted(dataset.columns.length, "column")}`,
      actions: [
        deleteButton(dataset),
        linkButton(path`datasets/${id}/analyse`, "Analyse"),
        linkButton(path`datasets/${id}/train`, "Train a model", { primary: true }),
      ],
    }),
    sentences("How the file was read", dataset.notes),
    card("Columns", null, columnTable(dataset)),
    preview(dataset, rows),
  ];
}

export const datasetBreadcrumbs = (dataset) => [
  ["datasets", "Datasets"],
  [path`datasets/${dataset.id}`, dataset.name],
];

export const columnChoices = (dataset) => dataset.columns.map(({ name }) => [name, name]);

function columnTable(dataset) {
  const missing = (column) =>
    column.missing ? `${count(column.missing)} (${percent(column.missing / dataset.rows)})` : "0";
  const columns = [
    { name: "Name", cell: (column) => column.name },
    { name: "Type", cell: (column) => badge(column.type) },
    { name: "Missing", numeric: true, cell: missing },
    { name: "Distinct", numeric: true, cell: (column) => count(column.distinct) },
  ];
  return table("Columns", columns, dataset.columns);
}

function preview(dataset, rows) {
  const columns = dataset.columns.slice(0, PREVIEW_COLUMNS).map(({ name, type }) => ({
    name,
    numeric: type === "number",
    cell: (row) => (row[name] === null ? h("i.faint", {}, "missing") : String(row[name])),
  }));
  const narrowed = columns.length < dataset.columns.length ? ` and ${columns.length} columns` : "";
  const about = `The first ${counted(rows.length, "row")}${narrowed}.`;
  return card("Preview", about, table("Preview", columns, rows));
}

function deleteButton(dataset) {
  return confirmButton({
    label: "Delete",
    style: ".quiet",
    question: `Delete ${dataset.name}?`,
    consequence: "This cannot be undone. Models that were trained on it keep working.",
    act: async () => {
      await remove(path`datasets/${dataset.id}`);
      toast(`Deleted ${dataset.name}.`);
      go("datasets");
    },
  });
}
