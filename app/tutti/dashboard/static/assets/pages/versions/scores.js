// Held-out scores, and the checks of whether they hold for later rows and new entities.

import { Card } from "../../components/layout.js";
import { Table } from "../../components/tables.js";
import { number } from "../../core/format.js";
import { metricName, metricsIn } from "../../core/metrics.js";
import { html } from "../../core/preact.js";

const HEADLINE_METRICS = 4;
const CHECKED_ROWS = { time: "Later rows by", group: "New values of" };

/** Return all scores as [name, figure], the most informative first. */
export function namedScores(metrics) {
  return metricsIn([metrics]).map((metric) => [metricName(metric), number(metrics[metric])]);
}

/** Return a job's or a version's threshold, or null. An anomaly model's is not its cutoff. */
export const thresholdOf = ({ task, threshold }) => (task === "classification" ? threshold : null);

/** Return the first few of `namedScores`. */
export const headlineScores = (metrics) => namedScores(metrics).slice(0, HEADLINE_METRICS);

/** A job's or a version's validation checks, or nothing if it has none. */
export function ValidationChecks({ checks }) {
  if (checks.length === 0) return null;
  const columns = [
    { name: "Held out", cell: ({ kind, column }) => `${CHECKED_ROWS[kind]} ${column}` },
    { name: "Error", numeric: true, cell: (check) => `${check.error_ratio.toFixed(2)} times` },
  ];
  const about = "A small forest's error on these rows, against its error under random folds.";
  return html`
    <${Card} title="Validation checks" about=${about}>
      <${Table} label="Validation checks" columns=${columns} rows=${checks} />
    <//>
  `;
}
