// Try a row: a form made from the version's columns, and its prediction beside it.

import { get, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { predictionCards } from "../parts/prediction.js";
import { entered, field, fields, form, numberInput, uniqueId } from "../parts/forms.js";
import { card } from "../parts/layout.js";
import { empty, toast } from "../parts/notices.js";
import { versionHeading, versionRoute } from "./version.js";

const COVERAGE = 0.9;
const ROWS_FOR_INTERVALS = 100;

export async function predictPage(_signal, name, numbered) {
  const version = await get(versionRoute(name, numbered));
  // The dataset only supplies example rows, and may have been deleted since.
  const dataset =
    version.dataset && (await get(path`datasets/${version.dataset}`).catch(() => null));
  const inputs = version.columns.map(input);
  const outlet = h("div.stack", { "aria-live": "polite" });
  fill(
    outlet,
    empty("No prediction yet", "Fill in a row and predict. A blank is a missing value."),
  );

  const submit = async () => {
    const row = Object.fromEntries(inputs.map(({ column, read }) => [column.name, read()]));
    const route = `${path`models/${name}`}/predict?monitor=false&${query(version)}`;
    const response = await post(route, { rows: [row] });
    fill(outlet, predictionCards(version, response, row, COVERAGE));
    outlet.firstChild.scrollIntoView({ block: "nearest" });
  };
  const loadRow = async (offset) => {
    const { rows } = await get(path`datasets/${dataset.id}/rows?limit=1&offset=${offset}`);
    for (const { column, control } of inputs) control.value = rows[0][column.name] ?? "";
  };
  const loadRandomRow = () =>
    loadRow(Math.floor(Math.random() * dataset.rows)).then(
      () => rowForm.requestSubmit(),
      (error) => toast(error.message, "bad"),
    );

  if (dataset) await loadRow(0);
  const also = dataset && h("button.button", { type: "button", onclick: loadRandomRow }, "Random row");
  const rowForm = form({ label: "Predict", submit, also }, fields(inputs.map((i) => i.element)));
  return [versionHeading(version), h("div.grid.top", {}, card("Row", null, rowForm), outlet)];
}

function query({ version, members, metrics, rows_used: rows }) {
  const parameters = new URLSearchParams({ version, explain: true });
  if (members.length > 0) parameters.set("members", true);
  if (Object.keys(metrics).length > 0 && rows >= ROWS_FOR_INTERVALS)
    parameters.set("interval", COVERAGE);
  return parameters;
}

function input(column) {
  const levels = column.levels ?? (column.type === "boolean" ? [true, false] : []);
  const list = h(
    "datalist",
    { id: uniqueId() },
    levels.map((level) => h("option", {}, `${level}`)),
  );
  const control =
    column.type === "number"
      ? numberInput({ step: "any", placeholder: "missing" })
      : h("input", { list: list.id, placeholder: "missing", autocomplete: "off" });
  const read = () =>
    levels.find((level) => `${level}` === control.value) ?? entered(control) ?? null;
  return { column, control, read, element: [field(column.name, control), list] };
}
