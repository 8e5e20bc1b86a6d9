// Where a version or a job came from: its dataset, its target and its validation.

import { Link } from "../../components/layout.js";
import { getOrNull } from "../../core/api.js";
import { cellText, count, percent, words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { can } from "../../core/session.js";
import { datasetRoute, versionRoute, withQuery } from "../../core/urls.js";

const METHODS = { auto: "Automatic splits", kfold: "K-fold", holdout: "Holdout" };

/** A link to a version, which also names its model. */
export function ModelVersionLink({ model, version }) {
  return html`<${Link} to=${versionRoute(model, version)}>${model} v${version}<//>`;
}

/** Load a dataset that may be gone, in which case it is null, if the role may see it. */
export function useDataset(id) {
  return useResource(id && can("train") ? datasetRoute(id) : null, { load: getOrNull });
}

/** A dataset's name as a link, or its id where it cannot be opened. */
export function DatasetLink({ id }) {
  const { data: dataset } = useDataset(id);
  if (dataset) return html`<${Link} to=${datasetRoute(id)}>${dataset.name}<//>`;
  return dataset === null ? `${id} (deleted)` : id;
}

/** Say how a job's or a version's rows were held out, or return null if that is not known. */
export function validationText({ validation }) {
  if (!validation) return null;
  const { method, folds, fraction, group, time } = validation;
  if (method === "none") return "No rows held out";
  let splits = METHODS[method];
  if (folds) splits = `${folds} folds`;
  if (fraction) splits = `${percent(fraction)} held out`;
  const order = time && `forward in time by ${[time].flat().join(" and ")}`;
  return [splits, order, group && `grouped by ${group}`].filter(Boolean).join(", ");
}

/** A link to the training form, filled in as it was for `job`. An import has none. */
export function TrainAgainLink({ dataset, job }) {
  const route = withQuery(`${datasetRoute(dataset)}/train`, { like: job });
  return job && html`<${Link} to=${route} class="button">Train again<//>`;
}

/** Return the facts that a job and a version have in common, for `Facts`. */
export function learningFacts(subject) {
  const { task, target, positive, rows_used: rows, description, tags } = subject;
  const pairs = (object) => Object.entries(object).map((pair) => pair.join("="));
  return [
    ["Target", target],
    task && ["Task", words(task)],
    task === "classification" && positive !== null && ["Positive class", cellText(positive)],
    task !== "anomaly" && ["Validation", validationText(subject)],
    rows > 0 && ["Rows used", count(rows)],
    ["Description", description],
    tags && ["Tags", (Array.isArray(tags) ? tags : pairs(tags)).join(", ")],
  ];
}
