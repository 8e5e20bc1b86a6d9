// The files that this tab has uploaded. They are sent in turn, whichever page is open meanwhile.

import { newIdempotencyKey, post } from "../../core/api.js";
import { stem } from "../../core/format.js";
import { refreshAll } from "../../core/resources.js";
import { Store } from "../../core/store.js";
import { withQuery } from "../../core/urls.js";

/** Each is `{file, idempotencyKey}`, with a `dataset` or an `error` once it has ended. */
export const uploads = new Store([]);

let queue = Promise.resolve();

/** Queue a file, in place of a failed one of its name, and return its upload once it has ended. */
export function upload(file, options) {
  const failed = uploads.value.find((each) => each.error && each.file.name === file.name);
  const query = withQuery("datasets", { ...options, name: stem(file) });
  // If only the reply was lost, the same key gets the dataset that was stored.
  const isRepeat = failed?.file === file && failed.query === query;
  const idempotencyKey = isRepeat ? failed.idempotencyKey : newIdempotencyKey();
  const started = { file, query, idempotencyKey };
  uploads.set([...uploads.value.filter((each) => each !== failed), started]);
  queue = queue.then(() => send(started));
  return queue;
}

async function send(started) {
  const { file, query, idempotencyKey } = started;
  const ended = await post(query, file, { idempotencyKey }).then(
    (dataset) => ({ ...started, dataset }),
    (error) => ({ ...started, error }),
  );
  uploads.set(uploads.value.map((each) => (each === started ? ended : each)));
  refreshAll();
  return ended;
}

/** Take an upload off the list. */
export const forget = (ended) => uploads.set(uploads.value.filter((each) => each !== ended));

/** Return the file that a dataset was read from, if this tab sent it. */
export const fileOf = ({ id }) => uploads.value.find(({ dataset }) => dataset?.id === id)?.file;
