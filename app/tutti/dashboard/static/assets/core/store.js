// State that outlives a page.

import { useLayoutEffect, useState } from "./preact.js";

/** Holds one value. The components that read it through `useStore` follow its changes. */
export class Store {
  listeners = new Set();

  constructor(value) {
    this.value = value;
  }

  set(value) {
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

/** Return a store's value, and render again when it changes. */
export function useStore(store) {
  const [, setRendered] = useState(store.value);
  useLayoutEffect(() => {
    const listener = () => setRendered(() => store.value);
    listener(); // It may have changed since the render.
    store.listeners.add(listener);
    return () => store.listeners.delete(listener);
  }, [store]);
  return store.value;
}
