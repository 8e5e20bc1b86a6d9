// Calls to the service. A route is relative to /v1, and a failure is thrown as a `Problem`.

import { session } from "./session.js";

const READ_SECONDS = 20;
const WRITE_SECONDS = 60;
const FILE_SECONDS = 1800;

/** An error with the fields of the service's problem body. With no `status`, no reply came. */
export class Problem extends Error {
  constructor({ status, code, title, detail, errors }) {
    super(detail);
    Object.assign(this, { status, code, title, detail, errors });
  }
}

/** Return a route's JSON. The options are `signal`, and `seconds` to wait. */
export const get = (route, options) => send("GET", route, { seconds: READ_SECONDS, ...options });

/** Like `get`, but give null for something that is not there. */
export async function getOrNull(route, options) {
  try {
    return await get(route, options);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

/** Send JSON or a `File`. For an answer that is not JSON, give `accept` and `read(response)`. */
export const post = (route, body, options) => write("POST", route, { body, ...options });

/** Send JSON that replaces what is at the route. */
export const put = (route, body) => write("PUT", route, { body });

/** Delete something. If it is gone already, as after a lost reply, that counts as done. */
export async function remove(route) {
  try {
    await write("DELETE", route, {});
  } catch (error) {
    if (error.status !== 404) throw error;
  }
}

/** Save a route's file. A plain link would not carry the key. */
export async function download(route, filename) {
  const read = (response) => response.blob();
  save(await get(route, { accept: "*/*", read, seconds: FILE_SECONDS }), filename);
}

/** Hand a blob to the browser's downloads. */
export function save(blob, filename) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}

/** Return a new value for the Idempotency-Key header. `randomUUID` would need HTTPS. */
export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

let unanswered = null;

/** Send a change. Repeating the last one while its outcome is unknown reuses its key. */
async function write(method, route, { body, ...options }) {
  const isFile = body instanceof Blob;
  const content = isFile ? [body.name, body.size, body.lastModified] : body;
  const request = JSON.stringify([method, route, content]);
  if (unanswered?.request !== request) unanswered = { request, key: newIdempotencyKey() };
  const attempt = unanswered;
  const answer = await send(method, route, {
    body: isFile ? body : JSON.stringify(body),
    seconds: isFile ? FILE_SECONDS : WRITE_SECONDS,
    idempotencyKey: attempt.key,
    ...options,
  });
  if (unanswered === attempt) unanswered = null;
  return answer;
}

async function send(method, route, { body, seconds, signal, read = asJson, ...options }) {
  const { key } = session.value;
  const headers = new Headers({ Accept: options.accept ?? "application/json" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  if (options.idempotencyKey) headers.set("Idempotency-Key", options.idempotencyKey);
  if (typeof body === "string") headers.set("Content-Type", "application/json");

  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), seconds * 1000);
  const either = AbortSignal.any([timeout.signal, signal].filter(Boolean));
  try {
    const response = await fetch(`v1/${route}`, { method, headers, body, signal: either });
    if (response.ok) return await read(response);
    if (response.status === 401 && key === session.value.key) session.set({ key, refused: true });
    throw await refusal(response);
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw timeout.signal.aborted ? timedOut(seconds) : await notSent(body);
  } finally {
    clearTimeout(timer);
  }
}

const asJson = (response) => (response.status === 204 ? null : response.json());

async function refusal(response) {
  const fromProxy = {
    status: response.status,
    title: `The answer was ${response.status}`,
    detail: "Something between this page and the service refused the request.",
  };
  return new Problem({ ...fromProxy, ...(await response.json().catch(() => null)) });
}

function timedOut(seconds) {
  const detail = `No reply came in ${seconds} seconds. It is safe to try again.`;
  return new Problem({ title: "The service does not answer", detail });
}

/** A browser reports a file that changed after it was chosen as a failure of the network. */
async function notSent(body) {
  try {
    if (body instanceof Blob) await body.slice(0, 1).arrayBuffer();
  } catch {
    const detail = `${body.name} was changed or moved after it was chosen. Choose it again.`;
    return new Problem({ code: "file_changed", title: "The file has changed", detail });
  }
  const detail = "Check that it is running. It is safe to try again.";
  return new Problem({ title: "The service cannot be reached", detail });
}
