// What a training job or a batch has made, as that stands now.

import { Card, Link, Stats } from "../../components/layout.js";
import { Empty, Loaded } from "../../components/notices.js";
import { metricColumns, Table, weightColumn } from "../../components/tables.js";
import { inFormWords } from "../../core/advice.js";
import { getOrNull } from "../../core/api.js";
import { count, counted, duration } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { REFRESH_SECONDS, useResource } from "../../core/resources.js";
import { datasetRoute, modelRoute, versionRoute } from "../../core/urls.js";
import { DownloadButtons } from "../datasets/rows.js";
import { headlineScores, ValidationChecks } from "../versions/scores.js";

const LISTED_MEMBERS = 10;

/** The version that a training job published, and its scores. */
export function TrainingOutcome({ job }) {
  const route = versionRoute(job.model, job.version);
  const version = useResource(route, { load: getOrNull, every: REFRESH_SECONDS });
  // The leaderboard's weights are from part-way through, so only the members' own are shown.
  const leftOut = job.leaderboard
    .filter(({ name }) => !job.members.some((member) => member.name === name))
    .map((member) => ({ ...member, weight: null }));
  return html`
    <${Loaded} of=${version}>${(found) => html`<${Standing} job=${job} version=${found} />`}<//>
    <${Stats} figures=${headlineScores(job.metrics)} />
    <${ValidationChecks} checks=${job.validation_checks} />
    <${Leaderboard} title="Members" members=${job.members} />
    <${Leaderboard} title="Tried and left out" members=${leftOut} />
  `;
}

/** Says whether the job's version is live now, which `job.live` does not. */
function Standing({ job, version }) {
  const name = `Version ${job.version} of ${job.model}`;
  // After a model is deleted, a new one of its name may have a version with this number.
  if (version?.job !== job.id) return html`<p class="lead">${name} has been deleted.</p>`;
  let standing = job.live ? "is no longer live" : "is not live";
  if (version.aliases.includes("live")) standing = "is live";
  const route = versionRoute(job.model, job.version);
  return html`
    <div class="heading">
      <div>
        <p class="lead"><${Link} to=${modelRoute(job.model)}>${name}<//> ${standing}.</p>
        ${job.comparison && html`
          <p class="muted">When it was published: ${inFormWords(job.comparison.reason)}</p>
        `}
      </div>
      <div class="actions">
        <${Link} to="${route}/try" class="button">Try a row<//>
        <${Link} to=${route} class="button primary">Read the report<//>
      </div>
    </div>
  `;
}

/** Members' own scores, or nothing if there are none. */
export function Leaderboard({ title, members }) {
  if (members.length === 0) return null;
  const timed = members.some(({ seconds }) => seconds !== null);
  const columns = [
    { name: "Member", cell: ({ name }) => name },
    weightColumn(members),
    ...metricColumns(members, ({ metrics }) => metrics),
    timed && { name: "Fit", numeric: true, cell: ({ seconds }) => duration(seconds) },
  ];
  return html`
    <${Card} title=${title} about="Each member alone, on held-out rows.">
      <${Table} label=${title} columns=${columns} rows=${members} limit=${LISTED_MEMBERS} />
    <//>
  `;
}

/** The dataset of predictions that a batch stored. */
export function BatchOutcome({ job }) {
  const route = datasetRoute(job.result.dataset);
  const content = (dataset) => {
    if (!dataset) return html`<p class="lead">Its predictions have been deleted.</p>`;
    return html`
      <${Empty}
        title="Predicted ${count(job.rows_used)} of ${counted(dataset.rows, "row")}"
        about="The predictions are stored as a new dataset."
      >
        <div class="actions">
          <${Link} to=${route} class="button primary">Open the predictions<//>
          <${DownloadButtons} dataset=${dataset} />
        </div>
      <//>
    `;
  };
  return html`<${Loaded} of=${useResource(route, { load: getOrNull })}>${content}<//>`;
}
