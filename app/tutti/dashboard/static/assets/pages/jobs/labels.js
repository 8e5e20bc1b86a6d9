// How a job is named and reached.

import { Badge } from "../../components/layout.js";
import { words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { go } from "../../core/router.js";
import { jobRoute } from "../../core/urls.js";

/** A badge's tone, by the status of its job. */
export const STATUS_TONES = {
  queued: "plain",
  running: "accent",
  succeeded: "good",
  failed: "bad",
  cancelled: "plain",
};

/** Open a job's page. */
export const openJob = ({ id }) => go(jobRoute(id));

/** Whether a job has yet to end. */
export const isActive = ({ status }) => ["queued", "running"].includes(status);

/** Return "training", "batch" or the kind of an analysis, which 0.1.0 kept only in its result. */
export const kindOf = (job) => job.analysis ?? job.result?.kind ?? job.kind;

/** Return a job's name for people. */
export const jobTitle = (job) => [words(kindOf(job)), job.model].filter(Boolean).join(" of ");

/** Return the seconds that a job ran for, once it has ended. */
export function secondsTaken({ started_at: start, finished_at: end }) {
  return start && end ? (new Date(end) - new Date(start)) / 1000 : null;
}

/** A job's status. */
export function StatusBadge({ job: { status } }) {
  return html`<${Badge} tone=${STATUS_TONES[status]}>${words(status)}<//>`;
}
