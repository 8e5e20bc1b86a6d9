// Empty states, errors, toasts and confirmation dialogs.

import { h } from "../dom.js";

const TOAST_MILLISECONDS = 6000;

export function empty(title, advice, action) {
  return h("div.empty", {}, h("h2", {}, title), h("p.muted", {}, advice), action);
}

export function problem(error) {
  const title = h("strong", {}, error.title ?? "Something went wrong");
  return h("div.problem", { role: "alert" }, title, h("p", {}, error.detail ?? error.message));
}

export function toast(message, tone = "good") {
  const note = h(`div.toast.${tone}`, {}, message);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), TOAST_MILLISECONDS);
}

/** A button that asks first, then runs `act`. A failure is shown in the dialog. */
export function confirmButton({ label, question, consequence, act, style = "" }) {
  const ask = () => {
    const errorBox = h("div");
    const confirm = async () => {
      yes.disabled = true;
      try {
        await act();
        dialog.close();
      } catch (error) {
        errorBox.replaceChildren(problem(error));
        yes.disabled = false;
      }
    };
    const yes = h("button.button.primary", { onclick: confirm }, label);
    const no = h("button.button", { onclick: () => dialog.close() }, "Go back");
    const dialog = h(
      "dialog",
      { "aria-label": question, onclose: () => dialog.remove() },
      h("h2", {}, question),
      h("p.muted", {}, consequence),
      errorBox,
      h("div.actions", {}, no, yes),
    );
    document.body.appendChild(dialog).showModal();
  };
  return h(`button.button${style}`, { type: "button", onclick: ask }, label);
}
