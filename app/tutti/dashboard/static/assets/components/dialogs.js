// Modal dialogs. Each is part of its page, so it closes when the page is left.

import { html, useLayoutEffect, useRef, useState } from "../core/preact.js";
import { Form } from "./forms.js";

/** A dialog that is open for as long as it is rendered. */
function Dialog({ title, about, wide, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close(); // This returns the focus to where it was.
  }, []);
  return html`
    <dialog ref=${dialog} class=${wide ? "wide" : ""} aria-label=${title} onClose=${onClose}>
      <h2>${title}</h2>
      ${about && html`<p class="muted">${about}</p>`}
      ${children}
    </dialog>
  `;
}

/** A dialog around a `Form`, which gets the other properties. It closes after a success. */
export function FormDialog({ title, about, wide, onClose, onDone, ...form }) {
  const finish = (result) => {
    onClose();
    onDone?.(result);
  };
  return html`
    <${Dialog} ...${{ title, about, wide, onClose }}>
      <${Form} onCancel=${onClose} onDone=${finish} ...${form} />
    <//>
  `;
}

/**
 * A button that opens the component `dialog`, whose state starts afresh each time. The dialog gets
 * `onClose`, the button's `label` and the other properties.
 */
export function DialogButton({ dialog, class: look = "", ...properties }) {
  const [isOpen, setOpen] = useState(false);
  return html`
    <button type="button" class="button ${look}" onClick=${() => setOpen(true)}>
      ${properties.label}
    </button>
    ${isOpen && html`<${dialog} ...${properties} onClose=${() => setOpen(false)} />`}
  `;
}
