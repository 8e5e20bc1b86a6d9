// Labelled controls, and a form that shows the service's answer when it refuses.

import { fill, h } from "../dom.js";
import { problem } from "./notices.js";

let made = 0;
export const uniqueId = () => `control-${++made}`;

export function field(label, control, hint) {
  control.id = uniqueId();
  const note = hint && h("small.muted", { id: uniqueId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", {}, h("label", { for: control.id }, label), control, note);
}

/** `choices` is a list of [value, label]. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

export const numberInput = (attributes) => h("input", { type: "number", ...attributes });

/** What a control holds, or undefined when it is blank, which JSON then leaves out. */
export function entered(control) {
  if (control.value === "") return undefined;
  return control.type === "number" ? control.valueAsNumber : control.value;
}

export function checkboxes(legend, choices, chosen = []) {
  const boxes = choices.map(([value]) =>
    h("input", { type: "checkbox", value, checked: chosen.includes(value) }),
  );
  const labels = boxes.map((box, at) => h("label.chip", {}, box, choices[at][1]));
  return {
    element: h("fieldset.wide", {}, h("legend", {}, legend), h("div.chips", {}, labels)),
    chosen: () => boxes.filter((box) => box.checked).map((box) => box.value),
  };
}

export const fields = (...content) => h("div.fields", {}, content);

export function form({ label, submit, also }, ...content) {
  const errorBox = h("div");
  const button = h("button.button.primary", { type: "submit" }, label);
  // A disabled button would drop the keyboard's focus.
  const onsubmit = async (event) => {
    event.preventDefault();
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    try {
      await submit();
      fill(errorBox);
    } catch (error) {
      fill(errorBox, problem(error)).scrollIntoView({ block: "nearest" });
    }
    button.ariaDisabled = "false";
  };
  return h("form.stack", { onsubmit }, content, errorBox, h("div.actions", {}, button, also));
}
