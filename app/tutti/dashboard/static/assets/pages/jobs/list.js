// The list of jobs, which keeps itself up to date.

import { SelectField } from "../../components/fields.js";
import { Heading, Link } from "../../components/layout.js";
import { Empty } from "../../components/notices.js";
import { PagedTable } from "../../components/tables.js";
import { dateTime, duration, words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { REFRESH_SECONDS } from "../../core/resources.js";
import { useAddress, useQuery } from "../../core/router.js";
import { jobRoute, withQuery } from "../../core/urls.js";
import { jobTitle, secondsTaken, STATUS_TONES, StatusBadge } from "./labels.js";

const COLUMNS = [
  { name: "Job", cell: (job) => html`<${Link} to=${jobRoute(job.id)}>${jobTitle(job)}<//>` },
  { name: "Status", cell: (job) => html`<${StatusBadge} job=${job} />` },
  { name: "Target", cell: (job) => job.target },
  { name: "Took", numeric: true, cell: (job) => duration(secondsTaken(job)) },
  { name: "Submitted", numeric: true, cell: (job) => dateTime(job.created_at) },
];

/** The page at jobs. Its query may hold a `kind`, a `status` and a `model`. */
export function JobsPage() {
  const { kind, status, model } = useAddress().query;
  const route = withQuery("jobs", { kind, status, model });
  const empty = html`
    <${Empty}
      title=${route === "jobs" ? "No jobs yet" : "No such jobs"}
      about="Training a model on a dataset starts one."
    >
      <${Link} to="datasets" class="button primary">Choose a dataset<//>
    <//>
  `;
  const title = model ? `Jobs of ${model}` : "Jobs";
  return html`
    <${Heading} title=${title} about="Training, analyses and batches.">
      <${Filter} name="kind" values=${["training", "analysis", "batch"]} />
      <${Filter} name="status" values=${Object.keys(STATUS_TONES)} />
    <//>
    <${PagedTable}
      label="Jobs"
      every=${REFRESH_SECONDS}
      columns=${COLUMNS}
      rowKey=${(job) => job.id}
      ...${{ route, empty }}
    />
  `;
}

/** Chooses one of `values` for the query parameter `name`. */
function Filter({ name, values }) {
  const [value, onChange] = useQuery(name);
  const choices = values.map((each) => [each, words(each)]);
  return html`<${SelectField} blank="Any" ...${{ name, choices, value, onChange }} />`;
}
