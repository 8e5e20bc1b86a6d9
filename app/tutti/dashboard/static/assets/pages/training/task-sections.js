// The folded parts of a form that say what is learned from which rows. Analyses have them too.

import {
  Checkboxes,
  columnChoices,
  NumberField,
  SelectField,
  TextField,
} from "../../components/fields.js";
import { FIELDS } from "../../core/labels.js";
import { html } from "../../core/preact.js";
import { Section } from "./controls.js";

const COLUMNS = ["exclude", "features", "weight"];
const TASK = ["task", "positive", "seed"];
const ROW_STRUCTURE = ["validation.group", "validation.time"];
const SPLITS = ["validation.method", "validation.folds", "validation.fraction"];

/** The names of the controls in this file. */
export const TASK_FIELDS = [...COLUMNS, ...TASK, ...ROW_STRUCTURE, ...SPLITS];

/** Return a table's columns of these types. */
export const ofType = (columns, ...types) => columns.filter(({ type }) => types.includes(type));

/** Which columns are features, and which weights the rows. */
export function ColumnsSection({ columns, fields: { bind, values } }) {
  const choices = columnChoices(columns);
  const numbers = columnChoices(ofType(columns, "number"));
  return html`
    <${Section} title="Columns" names=${COLUMNS} values=${values}>
      <${Checkboxes} ...${bind("exclude")} choices=${choices} />
      <${Checkboxes}
        ...${bind("features")}
        choices=${choices}
        hint="With none ticked, all columns but identifiers are used."
      />
      <${SelectField} ...${bind("weight")} choices=${numbers} blank="None" />
    <//>
  `;
}

/** How the target is read. */
export function TaskSection({ fields: { bind, values, set } }) {
  const tasks = FIELDS.task.choices.filter(([task]) => task !== "anomaly");
  return html`
    <${Section} title="Task and seed" names=${TASK} values=${values}>
      <${SelectField}
        ...${bind("task")}
        choices=${tasks}
        blank="From the target"
        onChange=${(task) => set({ task, metric: undefined })}
      />
      <${TextField} ...${bind("positive")} placeholder="1, true or yes; else the rarer" />
      <${NumberField} ...${bind("seed")} min="0" step="1" placeholder="0" />
    <//>
  `;
}

/** How rows are held out. An analysis makes its own splits, so it goes without `splits`. */
export function ValidationSection({ columns, splits, fields: { bind, values } }) {
  const methods = FIELDS["validation.method"].choices.filter(([method]) => method !== "auto");
  const times = columnChoices(ofType(columns, "datetime", "number"));
  const time = values["validation.time"];
  if (Array.isArray(time)) times.push([time, time.join(" and ")]); // From an earlier job.
  return html`
    <${Section} title="Held-out rows" names=${[...SPLITS, ...ROW_STRUCTURE]} values=${values}>
      ${splits && html`
        <${SelectField} ...${bind("validation.method")} choices=${methods} blank="Automatic" />
        <${NumberField} ...${bind("validation.folds")} min="2" step="1" placeholder="Automatic" />
        <${NumberField} ...${bind("validation.fraction")} min="0" max="1" hint="For a holdout." />
      `}
      <${SelectField}
        ...${bind("validation.group")}
        choices=${columnChoices(columns)}
        blank="None"
        hint="A group's rows are held out together."
      />
      <${SelectField}
        ...${bind("validation.time")}
        choices=${times}
        blank=${splits ? "Detect" : "None"}
        hint="Only later rows are held out."
      />
    <//>
  `;
}
