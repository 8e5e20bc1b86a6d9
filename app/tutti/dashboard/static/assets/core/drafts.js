// What the user has entered, kept while they visit other pages.

import { useMemo } from "./preact.js";
import { Store, useStore } from "./store.js";

const drafts = new Map();

/** Like `useState`, but kept under `name` until the tab is reloaded. A null name keeps nothing. */
export function useDraft(name, initial) {
  const store = useMemo(() => drafts.get(name) ?? new Store(undefined), [name]);
  if (name) drafts.set(name, store);
  const set = (next) => store.set(typeof next === "function" ? next(store.value ?? initial) : next);
  return [useStore(store) ?? initial, set];
}

/**
 * Hold a form's values as a draft, and return `{values, set, reset, bind}`.
 *
 * `bind(field)` gives a control its `name`, `value` and `onChange`. A field that the user has not
 * touched follows `defaults`.
 */
export function useFields(name, defaults = {}) {
  const [entered, setEntered] = useDraft(name, {});
  const values = { ...defaults, ...entered };
  const set = (changes) => setEntered((before) => ({ ...before, ...changes }));
  const bind = (field) => ({
    name: field,
    value: values[field],
    onChange: (value) => set({ [field]: value }),
  });
  return { values, set, bind, reset: () => setEntered({}) };
}
