// Charts drawn by Chart.js in the colours of the current theme. Each can be read as a table.

import { count, number, range } from "../core/format.js";
import { html, useEffect, useRef, useState } from "../core/preact.js";
import { useStore } from "../core/store.js";
import { colour, theme } from "../core/theme.js";
import { Table } from "./tables.js";

const SERIES_COLOURS = ["accent", "against", "good", "rose", "muted", "warn"];
const TABLE_ROWS = 25;
const DOT_RADIUS = 2.5;

/**
 * Lines or dots. A series is `{name, x, y, counts}`, where `counts`, the rows behind each point,
 * size its dots. An axis is a Chart.js scale with a `name`, and a `format` for its values.
 * `dots` is "none", "also" or "only". `guide` is a dashed line through a list of [x, y].
 */
export function Plot({ series, x, y, guide, dots = "none" }) {
  const configure = () => {
    const datasets = series.map((each, index) => curve(each, index, dots));
    if (guide) datasets.push(dashed(guide));
    return { type: "scatter", data: { datasets }, options: options(x, y, series.length > 1) };
  };
  const rows = series.flatMap((each) =>
    each.x.map((value, index) => [each.name, value, each.y[index], each.counts?.[index]]),
  );
  const columns = [
    series.length > 1 && { name: "Series", cell: (row) => row[0] },
    { name: x.name, numeric: true, cell: (row) => (x.format ?? number)(row[1]) },
    { name: y.name, numeric: true, cell: (row) => (y.format ?? number)(row[2]) },
    series.some((each) => each.counts) && {
      name: "Rows",
      numeric: true,
      cell: (row) => count(row[3]),
    },
  ];
  return html`<${Figure} label="${y.name} against ${x.name}" ...${{ configure, columns, rows }} />`;
}

/** The `counts` of `unit` between the `edges` of what `name` measures. */
export function Histogram({ edges, counts, name, unit = "Rows" }) {
  const configure = () => {
    const data = counts.map((y, index) => ({ x: edges[index] / 2 + edges[index + 1] / 2, y }));
    const bars = { data, backgroundColor: colour("accent"), categoryPercentage: 1 };
    const grid = { display: false, offset: false };
    const ticks = { includeBounds: false, maxRotation: 0 };
    const span = { min: edges[0], max: edges.at(-1), offset: false };
    const x = { name, type: "linear", grid, ticks, ...span };
    return { type: "bar", data: { datasets: [bars] }, options: options(x, { name: unit }) };
  };
  const rows = counts.map((each, index) => [range(edges[index], edges[index + 1]), count(each)]);
  const columns = [
    { name, cell: (row) => row[0] },
    { name: unit, numeric: true, cell: (row) => row[1] },
  ];
  return html`<${Figure} label="Histogram of ${name}" ...${{ configure, columns, rows }} />`;
}

/** A chart, with a button that swaps it for the table of its points. */
function Figure({ label, configure, columns, rows }) {
  const [asTable, setAsTable] = useState(false);
  const content = asTable
    ? html`<${Table} label=${label} columns=${columns} rows=${rows} limit=${TABLE_ROWS} />`
    : html`<${Canvas} label=${label} configure=${configure} points=${JSON.stringify(rows)} />`;
  return html`
    <figure>
      ${content}
      <button type="button" class="button quiet small" onClick=${() => setAsTable(!asTable)}>
        ${asTable ? "Show as a chart" : "Show as a table"}
      </button>
    </figure>
  `;
}

/** Draws `configure()`, and draws it again only when the points or the theme change. */
function Canvas({ label, configure, points }) {
  const canvas = useRef();
  useEffect(() => {
    const { Chart } = globalThis;
    Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line") });
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const chart = new Chart(canvas.current, configure());
    return () => chart.destroy();
  }, [label, points, useStore(theme)]);
  return html`<div class="chart"><canvas ref=${canvas} role="img" aria-label=${label} /></div>`;
}

function curve({ name, x, y, counts }, index, dots) {
  const tone = SERIES_COLOURS[index % SERIES_COLOURS.length];
  const most = counts && Math.max(...counts);
  const radii = counts?.map((rows) => 1 + 2 * DOT_RADIUS * Math.sqrt(rows / most));
  return {
    label: name,
    data: x.map((value, point) => ({ x: value, y: y[point] })),
    showLine: dots !== "only",
    borderWidth: dots === "only" ? 0 : 2,
    pointRadius: radii ?? (dots === "none" ? 0 : DOT_RADIUS),
    borderColor: colour(tone),
    backgroundColor: colour(dots === "only" && index === 0 ? "dots" : tone),
    clip: 8,
  };
}

function dashed(points) {
  return {
    data: points.map(([x, y]) => ({ x, y })),
    showLine: true,
    borderColor: colour("muted"),
    borderDash: [4, 4],
    borderWidth: 1,
    pointRadius: 0,
  };
}

function axis({ name, format, ticks, ...scale }) {
  const written = format && { callback: (value) => format(value) };
  return {
    title: { display: true, text: name },
    border: { display: false },
    grid: { color: colour("line") },
    ticks: { maxTicksLimit: 6, ...written, ...ticks },
    ...scale,
  };
}

function options(x, y, showLegend = false) {
  const labels = { usePointStyle: true, boxHeight: 7, filter: (item) => item.text !== undefined };
  return {
    animation: false,
    locale: "en",
    maintainAspectRatio: false,
    interaction: { mode: "nearest", intersect: false },
    plugins: { legend: { display: showLegend, align: "end", labels } },
    scales: { x: axis(x), y: axis(y) },
  };
}
