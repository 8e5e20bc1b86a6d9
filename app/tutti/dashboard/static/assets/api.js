// Calls to the service. The key is kept for this tab only.

const KEY = "tutti.key";

export const session = {
  key: () => sessionStorage.getItem(KEY),
  signIn: (key) => sessionStorage.setItem(KEY, key),
  signOut: () => sessionStorage.removeItem(KEY),
};

/** An error with the fields of the service's problem body. */
export class Problem extends Error {
  constructor({ status, title, detail }) {
    super(detail);
    Object.assign(this, { status, title, detail });
  }
}

/** A template tag that escapes each value as one part of a URL. */
export function path(strings, ...values) {
  return String.raw({ raw: strings }, ...values.map(encodeURIComponent));
}

export const get = (route) => send("GET", route);
export const post = (route, body, headers) => send("POST", route, body, headers);
export const put = (route, body) => send("PUT", route, body);
export const remove = (route) => send("DELETE", route);

/** Headers under which a request takes effect once, however often it is sent. */
export function idempotencyHeaders() {
  return { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
}

async function send(method, route, body, extraHeaders) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = new Headers({ Accept: "application/json", ...extraHeaders });
  if (isJson) headers.set("Content-Type", "application/json");
  if (session.key()) headers.set("Authorization", `Bearer ${session.key()}`);
  const request = { method, headers, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(`v1/${route}`, request).catch(() => {
    throw new Problem({
      title: "The service cannot be reached",
      detail: "Check that it is running, then try again.",
    });
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const unexplained = {
    status: response.status,
    title: `The answer was ${response.status}`,
    detail: "Something between this page and the service refused the request.",
  };
  throw new Problem(await response.json().catch(() => unexplained));
}
