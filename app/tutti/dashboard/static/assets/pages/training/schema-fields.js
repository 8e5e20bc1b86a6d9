// Controls that are made from a field's JSON schema.

import {
  Checkboxes,
  columnChoices,
  NumberField,
  SelectField,
  TextField,
} from "../../components/fields.js";
import { words } from "../../core/format.js";
import { labelOf } from "../../core/labels.js";
import { html } from "../../core/preact.js";
import { described, formsOf, wordsOf } from "./schema.js";
import { plainValue, typedText, typedValue } from "./values.js";

const COLUMN_FIELDS = ["time", "truth"];
const YES_OR_NO = [
  [true, "Yes"],
  [false, "No"],
];

const named = (names) => names.map((name) => [name, words(name)]);

function plain(control, attributes) {
  const write = (value) => plainValue(value) ?? undefined;
  return { control, attributes, read: (value) => value, write };
}

/**
 * Return the settings of a schema, by which a form shows its fields and reads them.
 *
 * A setting has the API's `field`, and the `name` of its control, which starts with `prefix`.
 * `read` turns the control's value into the field's. `write` is its inverse, and gives undefined
 * for what the control cannot hold. `context` has the dataset's `columns`, and the `learners` that
 * may be nested.
 */
export function settingsOf(schema, prefix, context) {
  const fields = Object.entries(schema.properties).filter(([field]) => field !== "kind");
  return fields.map(([field, property]) => ({
    field,
    name: prefix + field,
    required: schema.required.includes(field),
    hint: described(property).about,
    ...controlFor(field, property, context),
  }));
}

function controlFor(field, property, { columns, learners }) {
  const forms = formsOf(property);
  const [first] = forms;
  const { defaultText } = described(property);
  const blank = defaultText ? `Default: ${defaultText.replaceAll('"', "")}` : "Default";

  if (first.items?.discriminator) return membersControl(learners, JSON.parse(defaultText));
  if (first.discriminator) return learnerControl(learners, JSON.parse(defaultText ?? "null"));
  if (COLUMN_FIELDS.includes(field)) {
    return plain(SelectField, { choices: columnChoices(columns), blank: "None" });
  }
  if (forms.length === 1) {
    if (first.enum) return plain(SelectField, { choices: named(first.enum), blank });
    if (first.type === "boolean") {
      const usual = defaultText === "true" ? "yes" : "no";
      return plain(SelectField, { choices: YES_OR_NO, blank: `Default: ${usual}` });
    }
    if (["integer", "number"].includes(first.type)) {
      const step = first.type === "integer" ? 1 : "any";
      const min = first.minimum ?? first.exclusiveMinimum;
      return plain(NumberField, { step, min, max: first.maximum, placeholder: blank });
    }
    if (first.items?.enum) return wordsControl(first.items.enum);
  }
  const placeholder = first.type === "array" && !defaultText ? "A list, such as [2, 1, 1]" : blank;
  const attributes = { suggestions: wordsOf(property), placeholder };
  return { control: TextField, attributes, read: typedValue, write: typedText };
}

function wordsControl(names) {
  const read = (ticked) => (ticked.length > 0 ? ticked : undefined);
  const hint = "With none ticked, the default ones are used.";
  return { ...plain(Checkboxes, { choices: named(names) }), read, hint };
}

/** Return the kind of a learner that has no settings of its own. */
function bareKind(spec, learners) {
  return learners.includes(spec?.kind) && Object.keys(spec).length === 1 ? spec.kind : undefined;
}

function learnerControl(learners, usual) {
  const blank = usual ? `Default: ${words(usual.kind).toLowerCase()}` : "Default";
  const read = (kind) => (learners.includes(kind) ? { kind } : undefined);
  const write = (spec) => bareKind(spec, learners);
  return { control: SelectField, attributes: { choices: named(learners), blank }, read, write };
}

function membersControl(learners, usual) {
  const read = (kinds) => kinds.filter((kind) => learners.includes(kind)).map((kind) => ({ kind }));
  const write = (specs) => {
    const kinds = specs.map((spec) => bareKind(spec, learners));
    return new Set(kinds.filter(Boolean)).size === specs.length ? kinds : undefined;
  };
  const initial = usual.map(({ kind }) => kind);
  return { control: Checkboxes, attributes: { choices: named(learners) }, initial, read, write };
}

/** The control of one setting. `fields` is the form's `useFields`. */
export function SettingField({ setting, fields: { bind, values } }) {
  const { field, name, required, hint, control, attributes, initial } = setting;
  return html`
    <${control}
      ...${{ ...bind(name), ...attributes, required, hint }}
      label=${labelOf(field)}
      value=${values[name] ?? initial}
    />
  `;
}

/** Return the part of a request that these settings hold. */
export function readSettings(settings, values) {
  const entry = ({ field, name, initial, read }) => {
    const value = values[name] ?? initial;
    return [field, value === undefined ? undefined : read(value)];
  };
  return Object.fromEntries(settings.map(entry));
}
