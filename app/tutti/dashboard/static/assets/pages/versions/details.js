// All that a version's card says of it.

import { Card, Facts, Link } from "../../components/layout.js";
import { Loaded, Notes } from "../../components/notices.js";
import { Table } from "../../components/tables.js";
import { bytes, dateTime, duration, number, words } from "../../core/format.js";
import { metricName } from "../../core/metrics.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { can } from "../../core/session.js";
import { jobRoute, versionRoute } from "../../core/urls.js";
import { getExactly } from "../training/values.js";
import { DatasetLink, learningFacts } from "./provenance.js";
import { namedScores, thresholdOf, ValidationChecks } from "./scores.js";

const LISTED_COLUMNS = 10;

/** The details tab. */
export function Details({ version }) {
  const scores = namedScores(version.metrics);
  return html`
    <div class="grid">
      <${Training} version=${version} />
      ${scores.length > 0 && html`
        <${Card} title="Held-out scores"><${Facts} facts=${scores} /><//>
      `}
      <${Serving} version=${version} />
      <${InputColumns} version=${version} />
    </div>
    <${ValidationChecks} checks=${version.validation_checks} />
    <${Notes} title="Notes" notes=${version.notes} />
    ${version.ensemble.kind !== "imported" && html`<${ResolvedSpec} version=${version} />`}
  `;
}

/** How a version was made. */
function Training({ version }) {
  const { dataset, job, metric, ensemble } = version;
  const facts = [
    ensemble.library && ["Imported from", `${ensemble.library} (${ensemble.method})`],
    dataset && ["Dataset", html`<${DatasetLink} id=${dataset} />`],
    job && can("train") && ["Job", html`<${Link} to=${jobRoute(job)}>${job}<//>`],
    ...learningFacts(version),
    metric && ["Metric", metricName(metric)],
    ["Seed", version.seed],
    version.truncated && ["Time limit", "Reached"],
    ["Created", dateTime(version.created_at)],
  ];
  return html`<${Card} title="Training"><${Facts} facts=${facts} /><//>`;
}

/** What a version answers with, and at what cost. */
function Serving({ version }) {
  const facts = [
    thresholdOf(version) !== null && ["Threshold", number(version.threshold)],
    ["Exposure column", version.exposure],
    ["Quantiles", version.quantiles?.join(", ")],
    ["One row takes", duration(version.latency_us / 1e6)],
    ["Size", bytes(version.artifact_bytes)],
    ...Object.entries(version.libraries),
  ];
  return html`<${Card} title="Predicting"><${Facts} facts=${facts} /><//>`;
}

/** The columns that a request must have. */
function InputColumns({ version: { columns: rows, monotone } }) {
  const direction = ({ name }) => ({ 1: "Only rises", "-1": "Only falls" })[monotone[name]];
  const columns = [
    { name: "Column", cell: ({ name }) => name },
    { name: "Type", cell: ({ type }) => words(type) },
    monotone && { name: "With it, the prediction", cell: direction },
  ];
  return html`
    <${Card} title="Input columns">
      <${Table} label="Input columns" columns=${columns} rows=${rows} limit=${LISTED_COLUMNS} />
    <//>
  `;
}

/** The spec as the service wrote it, since a copy with 1 for 1.0 would mean another. */
function ResolvedSpec({ version }) {
  const exact = useResource(versionRoute(version.model, version.version), { load: getExactly });
  const about = "As a custom spec on the same dataset, validation and seed, it gives this model.";
  return html`
    <${Card} title="Resolved spec" about=${about}>
      <${Loaded} of=${exact}>
        ${({ ensemble }) => html`<pre tabindex="0">${JSON.stringify(ensemble, null, 2)}</pre>`}
      <//>
    <//>
  `;
}
