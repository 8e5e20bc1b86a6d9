// Charts drawn by Chart.js, in the colours of the current theme.

import { h } from "../dom.js";
import { number } from "../format.js";
import { colour } from "../theme.js";

const { Chart } = globalThis;
const SERIES = ["accent", "against", "good", "rose"];

/** Draws when it joins the page, redraws when the theme changes, and cleans up when it leaves. */
class ChartView extends HTMLElement {
  #chart;

  #draw = () => {
    this.#chart?.destroy();
    Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line") });
    Chart.defaults.font.family = getComputedStyle(this).fontFamily;
    this.#chart = new Chart(this.firstChild, this.configure());
  };

  connectedCallback() {
    this.#draw();
    addEventListener("themechange", this.#draw);
  }

  disconnectedCallback() {
    removeEventListener("themechange", this.#draw);
    this.#chart.destroy();
    this.#chart = undefined;
  }
}
customElements.define("chart-view", ChartView);

/**
 * A series is `{name, x, y}`, drawn as a line unless `dots` is "only". Axes are Chart.js scales
 * with a `name`. `guide` is a dashed line through a list of [x, y].
 */
export function plot({ series, x, y, guide, dots = "none" }) {
  return chart(`${y.name} against ${x.name}`, () => {
    const datasets = series.map((each, at) => ({
      label: each.name,
      data: each.x.map((value, point) => ({ x: value, y: each.y[point] })),
      showLine: dots !== "only",
      borderWidth: dots === "only" ? 0 : 2,
      pointRadius: dots === "none" ? 0 : 2.5,
      borderColor: colour(SERIES[at % SERIES.length]),
      backgroundColor: colour(dots === "only" ? "dots" : SERIES[at % SERIES.length]),
      clip: 6,
    }));
    if (guide) datasets.push(dashed(guide));
    return { type: "scatter", data: { datasets }, options: options(x, y, series.length > 1) };
  });
}

export function histogram({ edges, counts }, name, unit = "Rows") {
  const labels = counts.map((_, at) => number(edges[at] / 2 + edges[at + 1] / 2));
  const x = { name, grid: { display: false }, ticks: { maxTicksLimit: 7, maxRotation: 0 } };
  return chart(`Histogram of ${name}`, () => {
    const dataset = { data: counts, backgroundColor: colour("accent"), categoryPercentage: 1 };
    const data = { labels, datasets: [dataset] };
    return { type: "bar", data, options: options(x, { name: unit }, false) };
  });
}

function chart(description, configure) {
  const canvas = h("canvas", { role: "img", "aria-label": description });
  return Object.assign(h("chart-view", {}, canvas), { configure });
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

function options(x, y, showLegend) {
  const axis = ({ name, ...scale }) => ({
    title: { display: true, text: name },
    border: { display: false },
    grid: { color: colour("line") },
    ticks: { maxTicksLimit: 6 },
    ...scale,
  });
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
