// The result of an analysis or a batch.

import { path } from "../api.js";
import { count, counted, number, percent, words } from "../format.js";
import { badge, card, link, linkButton, sentences } from "./layout.js";
import { empty } from "./notices.js";
import { metricColumns, table } from "./tables.js";

const numeric = (name, cell) => ({ name, numeric: true, cell });
const ROW = { name: "Row", cell: ({ row }) => String(row) };

const VIEWS = {
  bias_variance: biasVariance,
  outliers,
  feature_selection: selection,
  hard_rows: hardRows,
  evaluation,
  batch,
};

export function results(kind, result) {
  return [
    sentences("Findings", result.findings ?? []),
    VIEWS[kind](result),
    sentences("About this result", result.notes ?? []),
  ];
}

const listing = (title, about, columns, rows) => card(title, about, table(title, columns, rows));

function biasVariance({ ensemble, base, rounds, test_rows: rows }) {
  const parts = ["bias", "variance", "noise", "error"];
  const columns = [
    { name: "Spec", cell: ({ spec }) => words(spec.kind) },
    ...parts.map((part) => numeric(words(part), (each) => number(each[part]))),
  ];
  const about = `Squared error over ${rounds} refits, on ${counted(rows, "held-out row")}.`;
  return listing("Bias and variance", about, columns, [ensemble, base].filter(Boolean));
}

function outliers(result) {
  const nearest = (each) => each.nearest.map(({ row, label }) => `${row} (${label})`).join(", ");
  const columns = [
    ROW,
    { name: "Class", cell: ({ label }) => String(label) },
    { name: "Nearest rows", cell: nearest },
    numeric("Score", ({ score }) => number(score)),
  ];
  const about = "A score of 1 means never near its own class. Rows count from 0.";
  return listing("Outliers", about, columns, result.outliers);
}

function selection({ selected, columns: rows, rounds }) {
  const methods = Object.keys(rows[0].by_method);
  const columns = [
    { name: "Column", cell: ({ column }) => column },
    { name: "Verdict", cell: ({ column }) => selected.includes(column) && badge("Keep", "good") },
    numeric("Stability", ({ stability }) => percent(stability)),
    ...methods.map((name) => numeric(words(name), (row) => percent(row.by_method[name]))),
  ];
  const about = `How often each column clearly helped, over ${rounds} resamples.`;
  return listing("Feature selection", about, columns, rows);
}

function hardRows({ hardest, weight_share: share }) {
  const columns = [
    ROW,
    { name: "Target", cell: ({ target }) => String(target) },
    numeric("Times the usual weight", ({ weight }) => number(weight)),
    numeric("Missed", ({ missed }) => percent(missed)),
  ];
  const about = `These rows drew ${percent(share)} of boosting's weight. Rows count from 0.`;
  return listing("The hardest rows", about, columns, hardest);
}

function evaluation({ versions, unseen_rows: unseen }) {
  const name = {
    name: "Version",
    cell: ({ model, version }) =>
      link(path`models/${model}/versions/${version}`, `${model} v${version}`),
  };
  const fitted = numeric("Rows it was fitted on", (each) => count(each.rows_fitted));
  const scores = (field) => metricColumns(versions, (each) => each[field], 6);
  const fair = `${counted(unseen, "row")} that none of these versions was fitted on.`;
  const whole = `${counted(versions[0].rows, "row")}. Those it was fitted on flatter a version.`;
  return [
    unseen > 0 && listing("On new rows", fair, [name, ...scores("unseen_metrics")], versions),
    versions.some((each) => each.rows_fitted > 0) &&
      listing("On all rows", whole, [name, fitted, ...scores("metrics")], versions),
  ];
}

function batch({ dataset }) {
  const open = linkButton(path`datasets/${dataset}`, "Open the predictions", { primary: true });
  return empty("Every row is predicted", "The predictions are stored as a new dataset.", open);
}
