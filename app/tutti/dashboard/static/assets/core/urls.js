// Building the routes of the API and of the dashboard's own pages.

/** A template tag that escapes each value as one part of a URL. */
function path(strings, ...values) {
  return String.raw({ raw: strings }, ...values.map(encodeURIComponent));
}

// Where a thing has a page, the page's route is the same as the API's.
export const datasetRoute = (id) => path`datasets/${id}`;
export const jobRoute = (id) => path`jobs/${id}`;
export const modelRoute = (name) => path`models/${name}`;
export const versionRoute = (name, version) => path`models/${name}/versions/${version}`;
export const aliasRoute = (name, alias) => path`models/${name}/aliases/${alias}`;
export const logRoute = (name) => path`models/${name}/logging`;

/** Add query parameters to a route. Blank ones are left out, and a list repeats its name. */
export function withQuery(route, parameters) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) {
      if (value != null && value !== "") query.append(name, value);
    }
  }
  if (query.size === 0) return route;
  return `${route}${route.includes("?") ? "&" : "?"}${query}`;
}
