import { get, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import {
  counted,
  duration,
  metricName,
  metricsIn,
  dateTime,
  number,
  percent,
  words,
} from "../format.js";
import { badge, card, heading, link, linkButton, sentences, stats } from "../parts/layout.js";
import { confirmButton, empty, problem } from "../parts/notices.js";
import { results } from "../parts/results.js";
import { metricColumns, pagedTable, table, weightColumn } from "../parts/tables.js";
import { refresh } from "../router.js";

const POLL_MILLISECONDS = 400;
const LISTED_MEMBERS = 30;
const TONES = { queued: "plain", running: "accent", succeeded: "good", failed: "bad" };

const isActive = (job) => ["queued", "running"].includes(job.status);
const status = (job) => badge(words(job.status), TONES[job.status]);
const kindOf = (job) => job.result?.kind ?? job.kind;
const title = (job) => [words(kindOf(job)), job.model].filter(Boolean).join(" of ");
const seconds = ({ started_at: start, finished_at: end }) =>
  start && end && (new Date(end) - new Date(start)) / 1000;

export async function jobsPage() {
  const columns = [
    { name: "Job", cell: (job) => link(path`jobs/${job.id}`, title(job)) },
    { name: "Status", cell: status },
    { name: "Target", cell: (job) => job.target },
    { name: "Took", numeric: true, cell: (job) => duration(seconds(job)) },
    { name: "Submitted", numeric: true, cell: (job) => dateTime(job.created_at) },
  ];
  const start = linkButton("datasets", "Choose a dataset", { primary: true });
  const reload = h("button.button", { onclick: () => refresh() }, "Refresh");
  return [
    heading({ title: "Jobs", about: "Training, analyses and batches.", actions: reload }),
    (await pagedTable("Jobs", columns, "jobs")) ??
      empty("No jobs yet", "Training a model on a dataset starts one.", start),
  ];
}

export async function jobPage(signal, id) {
  const job = await get(path`jobs/${id}`);
  const facts = [
    job.task && words(job.task),
    job.target && `target ${job.target}`,
    job.rows_used && counted(job.rows_used, "row"),
    seconds(job) && `took ${duration(seconds(job))}`,
  ];
  return [
    heading({
      title: title(job),
      breadcrumbs: [["jobs", "Jobs"]],
      badges: [status(job), job.truncated && badge("Stopped at its time limit", "warn")],
      about: facts.filter(Boolean).join(" · "),
      actions: actions(job),
    }),
    isActive(job) ? watch(job, signal) : outcome(job),
    sentences("Notes", job.notes),
  ];
}

export function headlineScores(metrics) {
  const shown = metricsIn([metrics]).slice(0, 4);
  return shown.map((metric) => [metricName(metric), number(metrics[metric])]);
}

function actions(job) {
  if (isActive(job)) {
    return confirmButton({
      label: "Cancel the job",
      question: "Cancel this job?",
      consequence: "Its work so far is thrown away.",
      act: () => post(path`jobs/${job.id}/cancel`),
    });
  }
  if (job.kind !== "training" || job.status !== "succeeded") return null;
  const version = path`models/${job.model}/versions/${job.version}`;
  return [
    linkButton(`${version}/try`, "Try a row"),
    linkButton(version, "Read the report", { primary: true }),
  ];
}

/** Only the figures change while a job runs, so the keyboard's focus stays where it is. */
function watch(first, signal) {
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const [stage, board, errorBox] = [h("p.muted"), h("div"), h("div")];
  const show = (job) => {
    bar.value = job.progress;
    const doing = `${words(job.stage || "starting")} · ${percent(job.progress)}`;
    const waiting = `Waiting for a worker, number ${job.queue_position} in the queue…`;
    stage.textContent = job.status === "queued" ? waiting : doing;
    fill(board, leaderboard("Leaderboard", job.leaderboard));
    fill(errorBox);
  };
  const poll = async () => {
    if (signal.aborted) return;
    try {
      const job = await get(path`jobs/${first.id}`);
      if (job.status !== first.status && !signal.aborted) return refresh({ focus: false });
      show(job);
    } catch (error) {
      fill(errorBox, problem(error));
    }
    setTimeout(poll, POLL_MILLISECONDS);
  };
  show(first);
  setTimeout(poll, POLL_MILLISECONDS);
  return [errorBox, card(null, null, bar, stage), board];
}

function outcome(job) {
  if (job.status === "cancelled") return empty("This job was cancelled", "It left nothing behind.");
  if (job.error) return problem(job.error);
  if (job.result) return results(kindOf(job), job.result);
  // The leaderboard's weights are from part-way through, so only the members' own are shown.
  const leftOut = job.leaderboard
    .filter(({ name }) => !job.members.some((member) => member.name === name))
    .map((row) => ({ ...row, weight: null }));
  const standing = job.live ? "is live" : "is ready, and waits to be promoted";
  const published = link(path`models/${job.model}`, `Version ${job.version} of ${job.model}`);
  return [
    h("p.lead", {}, published, ` ${standing}. `, job.comparison?.reason),
    stats(headlineScores(job.metrics)),
    leaderboard("Members", job.members),
    leaderboard("Tried and left out", leftOut),
  ];
}

function leaderboard(name, members) {
  if (members.length === 0) return null;
  const rows = members.slice(0, LISTED_MEMBERS);
  const columns = [
    { name: "Member", cell: (row) => row.name },
    ...weightColumn(rows),
    ...metricColumns(rows, (row) => row.metrics),
  ];
  if (rows.some((row) => row.seconds !== null)) {
    columns.push({ name: "Fit", numeric: true, cell: (row) => duration(row.seconds) });
  }
  const cut = rows.length < members.length ? ` The first ${rows.length} are shown.` : "";
  return card(name, `Each member alone, on held-out rows.${cut}`, table(name, columns, rows));
}
