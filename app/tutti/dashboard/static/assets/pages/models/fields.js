// The controls that a model's pages and dialogs share.

import { Checkbox, datasetChoices, SelectField } from "../../components/fields.js";
import { Loaded } from "../../components/notices.js";
import { lowerIsBetter, metricName, metricsIn } from "../../core/metrics.js";
import { html, useState } from "../../core/preact.js";
import { getList, useResource } from "../../core/resources.js";

/** Allows a change that the service would refuse for the callers' sake. */
export function ForceField(field) {
  const hint = "Allow another task, target, classes, quantiles or exposure than callers get now.";
  return html`<${Checkbox} hint=${hint} ...${field} />`;
}

/** One of the stored datasets. */
export function DatasetField(field) {
  return html`
    <${Loaded} of=${useResource("datasets", { load: getList })}>
      ${({ items }) => html`<${SelectField} choices=${datasetChoices(items)} ...${field} />`}
    <//>
  `;
}

/** Return the properties of a `MetricField` among the metrics of `scores`, at first `preferred`. */
export function useMetric(scores, preferred) {
  const [chosen, onChange] = useState();
  const metrics = metricsIn(scores);
  const value = [chosen, preferred].find((each) => metrics.includes(each)) ?? metrics[0];
  return { metrics, value, onChange };
}

/** One of `metrics`, each with the way in which it is better. */
export function MetricField({ metrics, ...field }) {
  const choice = (metric) => [
    metric,
    `${metricName(metric)} (${lowerIsBetter(metric) ? "lower" : "higher"} is better)`,
  ];
  return html`<${SelectField} name="metric" choices=${metrics.map(choice)} ...${field} />`;
}
