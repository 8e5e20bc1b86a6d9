// Tables. Long text wraps, a wide table scrolls beside its first column, and every cut is stated.

import { cellText, count, number, percent } from "../core/format.js";
import { lowerIsBetter, metricName, metricsIn } from "../core/metrics.js";
import { html, useState } from "../core/preact.js";
import { useList } from "../core/resources.js";
import { Card } from "./layout.js";
import { Loaded } from "./notices.js";

/** Return the first `limit` items, and a line that says so and offers the rest. */
export function useCut(items, limit = Infinity, noun = "") {
  const [showsAll, setShowsAll] = useState(false);
  if (items.length <= limit) return [items, null];
  const shown = showsAll ? items : items.slice(0, limit);
  const notice = html`
    <p class="cut">
      <span>Showing ${count(shown.length)} of ${count(items.length)} ${noun}</span>
      <button type="button" class="button small" onClick=${() => setShowsAll(!showsAll)}>
        ${showsAll ? "Show fewer" : "Show all"}
      </button>
    </p>
  `;
  return [shown, notice];
}

/** A region that scrolls sideways, by touch or by the arrow keys. */
export function Scroller({ label, children }) {
  return html`
    <div class="scroller" role="region" aria-label=${label} tabindex="0">${children}</div>
  `;
}

/** A cell whose text wraps once it is long. With a `scope` it is a header. */
export function Cell({ scope, numeric, children }) {
  return html`
    <${scope ? "th" : "td"} scope=${scope} class=${numeric ? "numeric" : null}>
      <div class="cell">${children}</div>
    <//>
  `;
}

/**
 * A column is `{name, cell(row, index), numeric}`; false ones are skipped. `limit` cuts the rows.
 * Give `rowKey(row)` where rows hold dialogs, so that a refresh cannot hand one to another row.
 */
export function Table({ label, columns, rows, limit, rowKey }) {
  const [shown, cut] = useCut(rows, limit);
  const present = columns.filter(Boolean);
  const header = ({ name, numeric }) => html`<${Cell} scope="col" numeric=${numeric}>${name}<//>`;
  const line = (row, index) => {
    const body = ({ cell, numeric }) => html`<${Cell} numeric=${numeric}>${cell(row, index)}<//>`;
    return html`<tr key=${rowKey?.(row)}>${present.map(body)}</tr>`;
  };
  return html`
    <${Scroller} label=${label}>
      <table>
        <thead><tr>${present.map(header)}</tr></thead>
        <tbody>${shown.map(line)}</tbody>
      </table>
    <//>
    ${cut}
  `;
}

/** One of the service's lists in a card, a page at a time. `empty` stands in if it has nothing. */
export function PagedTable({ route, every, empty, ...table }) {
  const list = useList(route, { every });
  const card = ({ items, next }) => html`
    <${Card}>
      <${Table} rows=${items} ...${table} />
      ${next && html`
        <p class="cut">
          <span>Showing the first ${count(items.length)}</span>
          <button class="button small" onClick=${list.more}>Show more</button>
        </p>
      `}
    <//>
  `;
  return html`<${Loaded} of=${list}>${(page) => (page.items.length > 0 ? card(page) : empty)}<//>`;
}

/** Return the table column that shows one of a dataset's columns, from rows that are objects. */
export function dataColumn(column) {
  const cell = ({ [column.name]: value }) =>
    value == null ? html`<i class="faint">missing</i>` : cellText(value, column);
  return { name: column.name, numeric: column.type === "number", cell };
}

/** Return columns for the first `most` metrics of `rows`. If `ranked`, the best are marked. */
export function metricColumns(rows, scoresOf, { most = 4, ranked = true } = {}) {
  const scores = rows.map(scoresOf);
  const column = (metric) => {
    const values = scores.map((each) => each?.[metric]).filter((value) => value != null);
    const best = lowerIsBetter(metric) ? Math.min(...values) : Math.max(...values);
    const cell = (row) => {
      const value = scoresOf(row)?.[metric];
      const leads = ranked && value === best && values.some((other) => other !== best);
      if (!leads) return number(value);
      return html`<strong class="best" title="The best here">${number(value)}</strong>`;
    };
    return { name: metricName(metric), numeric: true, cell };
  };
  return metricsIn(scores).slice(0, most).map(column);
}

/** Return the column of members' weights, or false for a stack, whose members have none. */
export function weightColumn(members) {
  const column = { name: "Weight", numeric: true, cell: ({ weight }) => percent(weight) };
  return members.some(({ weight }) => weight != null) && column;
}
