// The folded parts of a form that only a training job has.

import {
  Checkboxes,
  columnChoices,
  NumberField,
  SelectField,
  TextField,
} from "../../components/fields.js";
import { FIELDS } from "../../core/labels.js";
import { metricName } from "../../core/metrics.js";
import { html } from "../../core/preact.js";
import { Section } from "./controls.js";
import { ofType } from "./task-sections.js";

const COSTS = ["costs.false_negative", "costs.false_positive"];
const OBJECTIVE = ["metric", "min_precision", ...COSTS];
const REQUIREMENTS = ["monotone", "exposure", "quantiles"];
const PUBLISHING = ["promote", "description", "tags"];

/** The names of the controls in this file. */
export const TRAINING_FIELDS = [...OBJECTIVE, ...REQUIREMENTS, ...PUBLISHING];

/** What is optimised, and what sets the threshold between two classes. */
export function ObjectiveSection({ metrics, fields: { bind, values } }) {
  const choices = metrics.map((metric) => [metric, metricName(metric)]);
  const cost = (name) => html`<${NumberField} ...${bind(name)} min="0" placeholder="1" />`;
  return html`
    <${Section} title="Metric and threshold" names=${OBJECTIVE} values=${values}>
      <${SelectField} ...${bind("metric")} choices=${choices} blank="Automatic" />
      <${NumberField}
        ...${bind("min_precision")}
        min="0"
        max="1"
        hint="For two classes. It sets the threshold."
      />
      <fieldset class="wide" name="costs">
        <legend>${FIELDS.costs.label}</legend>
        <div class="fields">${COSTS.map(cost)}</div>
      </fieldset>
    <//>
  `;
}

/** What the predictions must keep to. */
export function RequirementsSection({ columns, fields: { bind, values } }) {
  return html`
    <${Section} title="Monotone, exposure and quantiles" names=${REQUIREMENTS} values=${values}>
      <${MonotoneField} ...${bind("monotone")} columns=${columns} />
      <${SelectField}
        ...${bind("exposure")}
        choices=${columnChoices(ofType(columns, "number"))}
        blank="None"
        hint="Predictions are proportional to it."
      />
      <${TextField} ...${bind("quantiles")} hint="Levels to predict, such as 0.1, 0.5, 0.9" />
    <//>
  `;
}

/** Each ordered column's direction. Its value is `{column: 1 or -1}`. */
function MonotoneField({ name, columns, value = {}, onChange }) {
  const choices = columnChoices(ofType(columns, "number", "boolean", "datetime"));
  const group = (label, direction) => {
    const chosen = Object.keys(value).filter((column) => value[column] === direction);
    const choose = (ticked) => {
      const opposite = Object.entries(value).filter(([, each]) => each !== direction);
      const all = [...opposite, ...ticked.map((column) => [column, direction])];
      onChange(all.length > 0 ? Object.fromEntries(all) : undefined);
    };
    return html`<${Checkboxes} ...${{ label, choices }} value=${chosen} onChange=${choose} />`;
  };
  return html`
    <fieldset class="wide stack" name=${name}>
      <legend>${FIELDS.monotone.label}</legend>
      ${group("The prediction only rises with", 1)}
      ${group("The prediction only falls with", -1)}
    </fieldset>
  `;
}

/** What becomes of the version. */
export function PublishingSection({ fields: { bind, values } }) {
  return html`
    <${Section} title="Publishing" names=${PUBLISHING} values=${values}>
      <${SelectField} ...${bind("promote")} blank="If it is the first version" />
      <${TextField} ...${bind("description")} label="Description" />
      <${TextField} ...${bind("tags")} label="Tags" hint="Separated by commas." />
    <//>
  `;
}
