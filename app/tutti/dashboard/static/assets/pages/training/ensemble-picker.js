// Choosing a kind of spec and its settings, or writing any spec as JSON.

import { TextField } from "../../components/fields.js";
import { Problem } from "../../core/api.js";
import { words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { KindField, Section } from "./controls.js";
import { readSettings, SettingField, settingsOf } from "./schema-fields.js";
import { withoutDefaults } from "./schema.js";
import { parseExactly } from "./values.js";

const CUSTOM = { kind: "custom", description: "Any spec as JSON, nested as deep as you like." };
const EXAMPLE = JSON.stringify({ kind: "bagging", base: { kind: "knn" }, n_estimators: 20 });
/** These say what an ensemble is made of, so they are never folded away. */
const MAIN_FIELDS = ["members", "base", "meta", "time", "n_estimators", "contamination"];

/** Searches come first, then ensembles of one learner, other ensembles and single learners. */
function rank({ role, properties }) {
  if (role === "search") return 0;
  if (properties.n_estimators) return 1;
  return role === "meta" ? 2 : 3;
}

/**
 * Return the state of a picker: the `kinds` on offer, the `chosen` one, its `settings`, and
 * `spec()`. Kinds share the entries for a field, so changing the kind loses none.
 */
export function ensembleChoice(available, columns, values) {
  const kinds = [...available.toSorted((a, b) => rank(a) - rank(b)), CUSTOM];
  const chosen = kinds.find(({ kind }) => kind === values["ensemble.kind"]) ?? kinds[0];
  if (chosen === CUSTOM) return { kinds, chosen, spec: () => written(values.ensemble ?? EXAMPLE) };

  const learners = kinds.filter(({ role }) => role === "learner").map(({ kind }) => kind);
  const all = settingsOf(chosen, "ensemble.", { columns, learners });
  const settings = all.filter(({ field }) => field !== "name"); // Only a member needs one.
  const spec = () => ({ kind: chosen.kind, ...readSettings(settings, values) });
  return { kinds, chosen, settings, spec };
}

/** Return the values with which a picker gives `spec`: its controls' if they can, or else JSON. */
export function ensembleEntries(spec, available, columns) {
  const brief = withoutDefaults(spec, available);
  const { kind, ...fields } = brief;
  const { chosen, settings } = ensembleChoice(available, columns, { "ensemble.kind": kind });
  const entries = Object.entries(fields).map(([field, value]) => {
    const setting = settings.find((each) => each.field === field);
    return [setting?.name, setting?.write(value)];
  });
  const fits = chosen.kind === kind && entries.every(([, value]) => value !== undefined);
  return {
    ...(fits && Object.fromEntries(entries)),
    "ensemble.kind": fits ? kind : CUSTOM.kind,
    ensemble: JSON.stringify(brief, null, 2),
  };
}

function written(text) {
  try {
    return parseExactly(text);
  } catch (error) {
    const errors = [{ pointer: "/ensemble" }];
    throw new Problem({ title: "The spec cannot be read", detail: error.message, errors });
  }
}

/** The controls for `choice`, which comes from `ensembleChoice`. */
export function EnsemblePicker({ choice: { kinds, chosen, settings }, fields }) {
  const kind = { ...fields.bind("ensemble.kind"), value: chosen.kind };
  const controls = settings
    ? html`<${Settings} kind=${chosen.kind} settings=${settings} fields=${fields} />`
    : html`<${SpecText} fields=${fields} />`;
  return html`<${KindField} label="Ensemble" kinds=${kinds} ...${kind} />${controls}`;
}

/** A kind's main settings, and the rest in a fold. */
function Settings({ kind, settings, fields }) {
  const isMain = ({ field, required }) => required || MAIN_FIELDS.includes(field);
  const main = settings.filter(isMain);
  const rest = settings.filter((setting) => !isMain(setting));
  const control = (setting) => html`
    <${SettingField} key=${setting.name} setting=${setting} fields=${fields} />
  `;
  const names = rest.map(({ name }) => name);
  return html`
    ${main.length > 0 && html`<div class="fields">${main.map(control)}</div>`}
    ${rest.length > 0 && html`
      <${Section} title="${words(kind)} settings" names=${names} values=${fields.values}>
        ${rest.map(control)}
      <//>
    `}
  `;
}

/** The JSON of a custom spec. */
function SpecText({ fields: { values, set } }) {
  return html`
    <${TextField}
      name="ensemble"
      label="Spec"
      multiline
      rows="7"
      spellcheck=${false}
      value=${values.ensemble ?? EXAMPLE}
      onChange=${(text) => set({ ensemble: text ?? "" })}
    />
  `;
}
