// Forms and buttons that act once, and show the service's answer when it refuses.

import { useAction } from "../core/actions.js";
import { html, useEffect, useLayoutEffect, useRef } from "../core/preact.js";
import { toastProblem } from "../core/toasts.js";
import { ErrorNotice } from "./notices.js";

/**
 * A form whose button, named `label`, runs `submit`. `onDone` and `refresh` are `useAction`'s.
 * `also` stands beside the button, and `onCancel` adds a way out.
 */
export function Form({ label, submit, onDone, refresh, onCancel, also, danger, children }) {
  const { run, busy, error } = useAction(submit, { onDone, refresh });
  const form = useRef();
  useEffect(() => error && showFault(form.current, error), [error]);

  const onSubmit = (event) => {
    event.preventDefault();
    event.stopPropagation();
    run();
  };
  const cancel = html`<button type="button" class="button" onClick=${onCancel}>Go back</button>`;
  // The button is never `disabled`, which would drop the keyboard's focus.
  return html`
    <form
      class="stack"
      ref=${form}
      onSubmit=${onSubmit}
      onInvalidCapture=${(event) => unfold(event.target)}
    >
      ${children}
      <${ErrorNotice} error=${error} />
      <div class="actions">
        ${onCancel && cancel}
        <button class="button ${danger ? "danger" : "primary"}" aria-disabled=${busy}>
          ${label}
        </button>
        ${also}
      </div>
    </form>
  `;
}

/** Open the folded sections around a control. The browser cannot point at a hidden one. */
function unfold(control) {
  for (let parent = control.parentElement; parent; parent = parent.parentElement) {
    if (parent instanceof HTMLDetailsElement) parent.open = true;
  }
}

/** Mark and reveal the controls that a problem points at. Return a function that unmarks them. */
function showFault(form, error) {
  const names = (error.errors ?? []).map(({ pointer }) => pointer.slice(1).replaceAll("/", "."));
  const isNamed = ({ name }) => name && names.some((each) => `${each}.`.startsWith(`${name}.`));
  const controls = [...form.elements].filter(isNamed);
  for (const control of controls) {
    unfold(control);
    control.ariaInvalid = "true";
  }
  form.querySelector(":scope > .problem")?.scrollIntoView({ block: "nearest" });
  return () => controls.forEach((control) => (control.ariaInvalid = null));
}

/** A section that is folded away until it is needed. `open` unfolds it; only the user folds it. */
export function Folded({ title, open, children, ...attributes }) {
  const details = useRef();
  useLayoutEffect(() => {
    if (open) details.current.open = true;
  }, [open]);
  return html`
    <details ref=${details} ...${attributes}>
      <summary>${title}</summary>
      <div class="stack">${children}</div>
    </details>
  `;
}

/** A button that runs `act` without asking. A failure is shown as a toast. */
export function ActionButton({ act, onDone, refresh, class: look = "", children }) {
  const { run, busy, error } = useAction(act, { onDone, refresh });
  useEffect(() => {
    if (error) toastProblem(error);
  }, [error]);
  return html`
    <button type="button" class="button ${look}" aria-disabled=${busy} onClick=${() => run()}>
      ${children}
    </button>
  `;
}
