// The two controls that the forms for training and for analyses add to the shared ones.

import { Folded } from "../../components/forms.js";
import { words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { isEntered } from "./values.js";

/** A choice among `kinds`, with the chosen one's description. */
export function KindField({ name, label, kinds, value, onChange }) {
  const chip = ({ kind }) => html`
    <label class="chip" key=${kind}>
      <input type="radio" name=${name} checked=${kind === value} onChange=${() => onChange(kind)} />
      ${words(kind)}
    </label>
  `;
  return html`
    <fieldset class="kinds">
      <legend>${label}</legend>
      <div class="chips">${kinds.map(chip)}</div>
      <p class="muted">${kinds.find(({ kind }) => kind === value).description}</p>
    </fieldset>
  `;
}

/** Folded controls. The title counts those of `names` that are set, so none acts unseen. */
export function Section({ title, names, values, children }) {
  const entered = names.filter((name) => isEntered(values[name])).length;
  return html`
    <${Folded} title=${entered ? `${title} (${entered} set)` : title}>
      <div class="fields">${children}</div>
    <//>
  `;
}
