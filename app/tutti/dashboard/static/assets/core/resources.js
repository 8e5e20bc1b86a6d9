// Reading from the service. A reply counts only while the page still asks for it.

import { get } from "./api.js";
import { useLayoutEffect, useState } from "./preact.js";
import { Store, useStore } from "./store.js";
import { withQuery } from "./urls.js";

/** Seconds between refreshes, for a page whose figures change by themselves. */
export const REFRESH_SECONDS = 5;
const PAGE_SIZE = 50;

const changes = new Store(0);

/** Load everything on the page again, because something has changed. */
export const refreshAll = () => changes.set(changes.value + 1);

/**
 * Load a route, and return `{data, error, loading, reload}`. A null route loads nothing.
 *
 * `every` is the seconds between refreshes, or a function of the data that gives them or null.
 * `keep` shows the last route's data until this one's arrives. `load(route, {signal})` replaces
 * the plain GET; the route must still name all that it depends on. A failed refresh leaves `data`.
 */
export function useResource(route, { every, keep = false, load = get } = {}) {
  const [state, setState] = useState({});
  const [reloads, setReloads] = useState(0);
  const changeCount = useStore(changes);

  useLayoutEffect(() => {
    if (!route) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    let data = state.route === route ? state.data : undefined;
    let timer;

    const refresh = async () => {
      let error;
      try {
        data = await load(route, { signal });
      } catch (failure) {
        error = failure;
      }
      if (signal.aborted) return;
      setState({ route, data, error });
      if (data !== undefined) schedule();
    };
    // A tab that nobody looks at asks for nothing.
    const schedule = () => {
      const seconds = typeof every === "function" ? every(data) : every;
      if (!seconds) return;
      timer = setTimeout(() => (document.hidden ? schedule() : refresh()), seconds * 1000);
    };
    refresh();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [route, reloads, changeCount]);

  const reload = () => {
    setState({ ...state, error: undefined });
    setReloads(reloads + 1);
  };
  if (state.route !== route) {
    return { data: keep && route ? state.data : undefined, loading: Boolean(route), reload };
  }
  const { data, error } = state;
  return { data, error, loading: data === undefined && !error, reload };
}

/** Load one of the service's lists. `data` is its `{items, next}`, and `more` adds a page. */
export function useList(route, { every } = {}) {
  const [wanted, setWanted] = useState({ route, pages: 1 });
  const pages = wanted.route === route ? wanted.pages : 1;
  const load = (_, options) => getList(route, { ...options, pages, limit: PAGE_SIZE });
  const key = route && `${pages} pages of ${route}`;
  const resource = useResource(key, { every, load, keep: pages > 1 });
  return { ...resource, more: () => setWanted({ route, pages: pages + 1 }) };
}

/** Return a list's first `pages` as one `{items, next}`. As a `load`, it gives the whole list. */
export async function getList(route, { signal, pages = Infinity, limit = 1000 } = {}) {
  const list = { items: [], next: null };
  do {
    const page = await get(withQuery(route, { limit, cursor: list.next }), { signal });
    list.items.push(...page.items);
    list.next = page.next;
  } while (list.next && --pages > 0);
  return list;
}
