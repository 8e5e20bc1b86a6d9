// Short messages that outlive the page which caused them.

import { inFormWords } from "./advice.js";
import { Store } from "./store.js";

const SHOWN_MILLISECONDS = 6000;

export const toasts = new Store([]);

/** Say that something was done. */
export function toast(message) {
  const shown = { message, tone: "good" };
  toasts.set([...toasts.value, shown]);
  setTimeout(() => dismiss(shown), SHOWN_MILLISECONDS);
}

/** Say that something failed. It stays until it is dismissed. */
export function toastProblem(error) {
  const detail = inFormWords(error.detail ?? error.message);
  const message = error.title ? `${error.title}. ${detail}` : detail;
  toasts.set([...toasts.value, { message, tone: "bad" }]);
}

/** Take a toast away. */
export const dismiss = (shown) => toasts.set(toasts.value.filter((each) => each !== shown));
