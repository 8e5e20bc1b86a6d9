// Labelled controls. Each takes `value` and `onChange(value)`, and a blank one gives undefined.
// `name` is the API's name for the field, which finds its label and choices in labels.js.

import { counted, dateTime } from "../core/format.js";
import { FIELDS, labelOf } from "../core/labels.js";
import { html, useId, useState } from "../core/preact.js";

/** A label and a hint around the control `tag`, which gets the other attributes. */
function Field({ tag, name, label = labelOf(name), hint, wide, children, ...attributes }) {
  const id = useId();
  const hintId = hint ? `${id}-hint` : null;
  return html`
    <div class="field ${wide ? "wide" : ""}">
      <label for=${id}>${label}</label>
      <${tag} id=${id} name=${name} aria-describedby=${hintId} ...${attributes}>${children}<//>
      ${hint && html`<small id=${hintId} class="muted">${hint}</small>`}
    </div>
  `;
}

/** Text, with line breaks if `multiline`. `suggestions` are offered, but not enforced. */
export function TextField({ value, onChange, multiline, suggestions, ...field }) {
  const listId = useId();
  const options = suggestions?.map((each) => html`<option value=${each} />`);
  return html`
    <${Field}
      tag=${multiline ? "textarea" : "input"}
      value=${value ?? ""}
      list=${options && listId}
      autocomplete="off"
      onInput=${({ target }) => onChange(target.value || undefined)}
      ...${field}
    />
    ${options && html`<datalist id=${listId}>${options}</datalist>`}
  `;
}

const parsed = (text) => (text === "" ? undefined : Number(text));

/** A number. Give `step="1"` for a whole one. */
export function NumberField({ value, onChange, ...field }) {
  // "1.0" is 1, but must stay as typed on the way to "1.05".
  const [typed, setTyped] = useState("");
  const onInput = ({ target }) => {
    setTyped(target.value);
    onChange(parsed(target.value));
  };
  const text = parsed(typed) === value ? typed : String(value ?? "");
  return html`
    <${Field} tag="input" type="number" step="any" value=${text} onInput=${onInput} ...${field} />
  `;
}

/** One of `choices`, a list of [value, label] with values of any type. `blank` labels "none". */
export function SelectField({ value, onChange, choices, blank, ...field }) {
  const listed = choices ?? FIELDS[field.name].choices;
  const all = blank ? [[undefined, blank], ...listed] : listed;
  const choose = ({ target }) => onChange(all[target.selectedIndex][0]);
  return html`
    <${Field} tag="select" value=${String(value ?? "")} onChange=${choose} ...${field}>
      ${all.map(([each, label]) => html`<option value=${String(each ?? "")}>${label}</option>`)}
    <//>
  `;
}

/** Yes or no. */
export function Checkbox({ name, label = labelOf(name), hint, value, onChange }) {
  const toggle = ({ target }) => onChange(target.checked);
  return html`
    <label class="check wide">
      <input type="checkbox" name=${name} checked=${Boolean(value)} onChange=${toggle} />
      <span>${label} ${hint && html`<small class="muted">${hint}</small>`}</span>
    </label>
  `;
}

/** Any number of `choices`, a list of [value, label]. Its value is a list, in their order. */
export function Checkboxes({ name, label = labelOf(name), hint, choices, value = [], onChange }) {
  const toggle = (toggled) => {
    const all = choices.map(([each]) => each);
    onChange(all.filter((each) => value.includes(each) !== (each === toggled)));
  };
  const chip = ([each, text]) => html`
    <label class="chip">
      <input type="checkbox" checked=${value.includes(each)} onChange=${() => toggle(each)} />
      ${text}
    </label>
  `;
  return html`
    <fieldset class="wide" name=${name}>
      <legend>${label}</legend>
      <div class="chips">${choices.map(chip)}</div>
      ${hint && html`<small class="muted">${hint}</small>`}
    </fieldset>
  `;
}

/** The name of a model or an alias. It becomes part of a URL, so it is checked before sending. */
export function NameField(field) {
  const title = "Latin letters, digits, dots, dashes and underscores.";
  return html`<${TextField} pattern="[A-Za-z0-9][\\w.\\-]*" title=${title} ...${field} />`;
}

/** Why a change is made. */
export function ReasonField(field) {
  return html`<${TextField} hint="Optional. The audit log keeps it." wide ...${field} />`;
}

/** Return the choices for stored datasets. Their values are ids, since uploads may share a name. */
export function datasetChoices(datasets) {
  return datasets.map(({ id, name, rows, created_at: created }) => [
    id,
    `${name} · ${counted(rows, "row")} · ${dateTime(created)}`,
  ]);
}

/** Return the choices for a table's columns. */
export const columnChoices = (columns) => columns.map(({ name }) => [name, name]);
