// A job's page: its progress while it runs, and then its outcome.

import { DialogButton, FormDialog } from "../../components/dialogs.js";
import { Badge, Card, Facts, Heading, Link } from "../../components/layout.js";
import { Empty, ErrorNotice, Loaded, Notes } from "../../components/notices.js";
import { post } from "../../core/api.js";
import { count, dateTime, duration, number, percent, words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { datasetRoute, jobRoute, withQuery } from "../../core/urls.js";
import { Evaluation } from "../analyses/evaluation.js";
import { BiasVariance, FeatureSelection, HardRows, Outliers } from "../analyses/studies.js";
import {
  DatasetLink,
  learningFacts,
  ModelVersionLink,
  TrainAgainLink,
} from "../versions/provenance.js";
import { thresholdOf } from "../versions/scores.js";
import { isActive, jobTitle, kindOf, secondsTaken, StatusBadge } from "./labels.js";
import { BatchOutcome, Leaderboard, TrainingOutcome } from "./outcomes.js";

const POLL_SECONDS = 0.5;
const OUTCOMES = {
  training: TrainingOutcome,
  batch: BatchOutcome,
  bias_variance: BiasVariance,
  outliers: Outliers,
  feature_selection: FeatureSelection,
  hard_rows: HardRows,
  evaluation: Evaluation,
};

/** The page at jobs/:id. */
export function JobPage({ id }) {
  const resource = useResource(jobRoute(id), { every: (job) => isActive(job) && POLL_SECONDS });
  const content = (job) => html`
    <${JobHeading} job=${job} />
    <${isActive(job) ? Progress : Outcome} job=${job} />
    <${Notes} title="Notes" notes=${[...job.notes, ...(job.result?.notes ?? [])]} />
    <${About} job=${job} />
  `;
  return html`<${Loaded} of=${resource}>${content}<//>`;
}

/** A job's name and status, and what can be done with it. */
function JobHeading({ job }) {
  const badges = html`
    <${StatusBadge} job=${job} />
    ${job.truncated && html`<${Badge} tone="warn">Stopped at its time limit<//>`}
  `;
  return html`
    <${Heading} title=${jobTitle(job)} breadcrumbs=${[["jobs", "Jobs"]]} badges=${badges}>
      <${isActive(job) ? CancelButton : FormLink} job=${job} />
    <//>
  `;
}

/** Cancels a job, after asking. */
function CancelButton({ job }) {
  return html`
    <${DialogButton}
      dialog=${FormDialog}
      label="Cancel the job"
      title="Cancel this job?"
      about="Its work so far is thrown away."
      danger
      submit=${() => post(`${jobRoute(job.id)}/cancel`)}
    />
  `;
}

/** Leads back to a job's form, where the advice in its notes can be followed. */
function FormLink({ job }) {
  if (job.kind === "batch") return null;
  if (job.kind === "training") {
    return html`<${TrainAgainLink} dataset=${job.dataset} job=${job.id} />`;
  }
  const route = withQuery(`${datasetRoute(job.dataset)}/analyse`, { kind: kindOf(job) });
  return html`<${Link} to=${route} class="button">Analyse again<//>`;
}

/** How far a job is. */
function Progress({ job }) {
  const stage =
    job.status === "queued"
      ? `Waiting for a worker, number ${job.queue_position} in the queue…`
      : `${words(job.stage || "starting")} · ${percent(job.progress)}`;
  return html`
    <${Card}>
      <progress max="1" value=${job.progress} aria-label="Progress" />
      <p class="muted">${stage}</p>
    <//>
    <${Leaderboard} title="Leaderboard" members=${job.leaderboard} />
  `;
}

/** What came of a job that has ended. */
function Outcome({ job }) {
  if (job.status === "cancelled") {
    return html`<${Empty} title="This job was cancelled" about="It left nothing behind." />`;
  }
  if (job.error) return html`<${ErrorNotice} error=${job.error} />`;
  return html`
    <${Notes} title="Findings" notes=${job.result?.findings} />
    <${OUTCOMES[kindOf(job)]} job=${job} />
  `;
}

/** What a job was run on. */
function About({ job }) {
  const { model, version } = job;
  const facts = [
    ["Dataset", html`<${DatasetLink} id=${job.dataset} />`],
    job.kind === "batch" && ["Version", html`<${ModelVersionLink} ...${{ model, version }} />`],
    ...learningFacts(job),
    thresholdOf(job) !== null && ["Threshold", number(job.threshold)],
    job.features.length > 0 && ["Columns used", count(job.features.length)],
    ["Submitted", dateTime(job.created_at)],
    job.finished_at && job.started_at && ["Took", duration(secondsTaken(job))],
  ];
  return html`<${Card} title="About this job"><${Facts} facts=${facts} /><//>`;
}
