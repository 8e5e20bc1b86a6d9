// The address after "#/" names the page, and its query holds what the page shows.

import { Store, useStore } from "./store.js";
import { withQuery } from "./urls.js";

const address = new Store(currentAddress());
const follow = () => address.set(currentAddress());
addEventListener("hashchange", follow);

function currentAddress() {
  const [path, ...query] = location.hash.slice("#/".length).split("?");
  return { path, query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** Return the current `{path, query}`. */
export const useAddress = () => useStore(address);

/** Return the `href` of a page. */
export const href = (route) => `#/${route}`;

/** Open a page. */
export function go(route) {
  location.hash = href(route);
  follow(); // The event comes later, and until then the old page would go on loading.
}

/** Like `useState` for a string in the query, so that links, Back and reloading keep it. */
export function useQuery(name, fallback = "") {
  const set = (value) => {
    const { path, query } = address.value;
    const changed = { ...query, [name]: value === fallback ? null : value };
    history.replaceState(null, "", href(withQuery(path, changed)));
    follow();
  };
  return [useAddress().query[name] ?? fallback, set];
}

/** Return the route whose pattern, such as "jobs/:id", fits the path, with its `parameters`. */
export function match(routes, path) {
  for (const route of routes) {
    const pattern = route.path.replace(/:(\w+)/g, "(?<$1>[^/]+)");
    const found = new RegExp(`^${pattern}$`).exec(path);
    if (!found) continue;
    const parts = Object.entries(found.groups ?? {}).map(([name, part]) => [name, decoded(part)]);
    return { ...route, parameters: Object.fromEntries(parts) };
  }
  return null;
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // A mistyped escape, which then names nothing.
  }
}
