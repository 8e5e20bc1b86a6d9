// Tables, and the two charts that are drawn as HTML: bars and heat maps.

import { get } from "../api.js";
import { h } from "../dom.js";
import { lowerIsBetter, metricName, metricsIn, number, percent } from "../format.js";
import { toast } from "./notices.js";

const PAGE_SIZE = 50;

/** A column is `{name, cell: (row) => content, numeric}`. */
export function table(label, columns, rows) {
  const head = columns.map((column) => h(`th${align(column)}`, { scope: "col" }, column.name));
  const body = h("tbody", {}, lines(columns, rows));
  return scroller(label, h("table", {}, h("thead", {}, h("tr", {}, head)), body));
}

const align = (column) => (column.numeric ? ".numeric" : "");

function lines(columns, rows) {
  const cells = (row) => columns.map((column) => h(`td${align(column)}`, {}, column.cell(row)));
  return rows.map((row) => h("tr", {}, cells(row)));
}

function scroller(label, content) {
  return h("div.scroller", { role: "region", "aria-label": label, tabindex: 0 }, content);
}

/** One of the service's lists, a page at a time. Null if it is empty. */
export async function pagedTable(label, columns, route) {
  let page = await get(`${route}?limit=${PAGE_SIZE}`);
  if (page.items.length === 0) return null;
  const shown = table(label, columns, page.items);
  const showMore = async () => {
    more.disabled = true;
    try {
      page = await get(`${route}?limit=${PAGE_SIZE}&cursor=${encodeURIComponent(page.next)}`);
      shown.querySelector("tbody").append(...lines(columns, page.items));
    } catch (error) {
      toast(error.message, "bad");
    }
    Object.assign(more, { disabled: false, hidden: !page.next });
  };
  const more = h("button.button", { hidden: !page.next, onclick: showMore }, "Show more");
  return h("section.card", {}, shown, more);
}

/** A column for each of the first `most` metrics that `rows` have, the best value marked. */
export function metricColumns(rows, scoresOf, most = 4) {
  const scores = rows.map(scoresOf);
  return metricsIn(scores)
    .slice(0, most)
    .map((metric) => {
      const values = scores.map((each) => each?.[metric]).filter((value) => value != null);
      const best = (lowerIsBetter(metric) ? Math.min : Math.max)(...values);
      const cell = (row) => {
        const value = scoresOf(row)?.[metric];
        const leads = value === best && values.some((other) => other !== best);
        return leads ? h("strong.best", { title: "The best here" }, number(value)) : number(value);
      };
      return { name: metricName(metric), numeric: true, cell };
    });
}

/** None for a stack, whose members have no weights. */
export function weightColumn(members) {
  const column = { name: "Weight", numeric: true, cell: ({ weight }) => percent(weight) };
  return members.some(({ weight }) => weight !== null) ? [column] : [];
}

/** Horizontal bars from a shared zero. An entry is `{label, value, tone}`. */
export function bars(entries, { format = number, top = 0 } = {}) {
  const values = entries.map((entry) => entry.value ?? 0);
  const low = Math.min(0, ...values);
  const span = Math.max(top, ...values) - low || 1;
  const bar = ({ label, value, tone }, at) => {
    const start = (Math.min(0, values[at]) - low) / span;
    const variables = { start, size: Math.abs(values[at]) / span };
    const fill = h(`span.${tone ?? (value < 0 ? "against" : "accent")}`, { variables });
    return h(
      "li",
      {},
      h("span.label", { title: String(label) }, String(label)),
      h("span.track", {}, fill),
      h("span.numeric", {}, format(value)),
    );
  };
  return h("ul.bars", {}, entries.map(bar));
}

/** `heat(value, row)` is a cell's depth of colour, from 0 to 1. */
export function heatMap(label, { rows, columns, values, heat, format }) {
  const header = (scope) => (name) => h("th", { scope, title: String(name) }, String(name));
  const cell = (row) => (value) =>
    h("td", { variables: { heat: heat(value, row) || 0 } }, format(value));
  const body = rows.map((name, at) => h("tr", {}, header("row")(name), values[at].map(cell(at))));
  const head = h("tr", {}, h("td"), columns.map(header("col")));
  return scroller(label, h("table.heat", {}, h("thead", {}, head), h("tbody", {}, body)));
}
