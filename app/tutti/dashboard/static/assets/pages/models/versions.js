// Questions about a model, as `GET models/{name}` gives it, that several of its pages ask.

import { words } from "../../core/format.js";

/** Return the summary of the version with this number, if it still exists. */
export const findVersion = (model, number) => model.versions.find((v) => v.version === number);

/** Return the summary of the live version, if there is one. */
export const liveVersion = (model) => findVersion(model, model.aliases.live?.version);

/** Whether any alias has the version, be it as a canary or a shadow. */
export function isInUse(model, number) {
  const uses = ({ version, canary, shadow }) => [version, canary?.version, shadow].includes(number);
  return Object.values(model.aliases).some(uses);
}

/** Sort items that have a `version`: live, others in use, then newest. A cut then spares live. */
export function inUseFirst(model, items = model.versions) {
  const live = model.aliases.live?.version;
  const rank = ({ version }) => Number(version === live) + Number(isInUse(model, version));
  return items.toSorted((a, b) => rank(b) - rank(a) || b.version - a.version);
}

/** Say what a version predicts. */
export function predicted({ task, target }) {
  return task === "anomaly" ? "Anomalies" : [target, words(task)].filter(Boolean).join(" · ");
}

/** Return the choices of a field that picks among `versions`, newest first. */
export function versionChoices(versions) {
  const newestFirst = versions.toSorted((a, b) => b.version - a.version);
  return newestFirst.map(({ version, kind }) => [version, `v${version} · ${words(kind)}`]);
}
