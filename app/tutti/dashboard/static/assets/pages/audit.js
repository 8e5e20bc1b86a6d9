// The audit log: who changed what, and why.

import { SelectField } from "../components/fields.js";
import { Heading, Link } from "../components/layout.js";
import { Empty } from "../components/notices.js";
import { PagedTable } from "../components/tables.js";
import { dateTime } from "../core/format.js";
import { html } from "../core/preact.js";
import { getList, REFRESH_SECONDS, useResource } from "../core/resources.js";
import { useQuery } from "../core/router.js";
import { jobRoute, modelRoute, withQuery } from "../core/urls.js";
import { DatasetLink, ModelVersionLink } from "./versions/provenance.js";

const ACTIONS = {
  "dataset.create": "Stored a dataset",
  "dataset.delete": "Deleted a dataset",
  "job.submit": "Started a job",
  "job.cancel": "Cancelled a job",
  "version.create": "Added a version",
  "version.delete": "Deleted a version",
  "model.delete": "Deleted a model",
  "alias.set": "Set an alias",
  "alias.rollback": "Rolled back",
  "alias.delete": "Removed an alias",
  "logging.set": "Set the prediction log",
  "logging.delete": "Erased the prediction log",
  "outcomes.add": "Added outcomes",
  "key.create": "Made a key",
  "key.revoke": "Revoked a key",
};

const COLUMNS = [
  { name: "Change", cell: ({ action }) => ACTIONS[action] ?? action },
  { name: "When", cell: ({ at }) => dateTime(at) },
  { name: "By", cell: ({ actor }) => actor },
  { name: "Model", cell: modelLink },
  { name: "Subject", cell: subjectLink },
  { name: "Reason", cell: ({ reason }) => reason },
];

/** The page of all changes, or of those to the `model` in its query. */
export function AuditPage() {
  const [model, setModel] = useQuery("model");
  const models = useResource("models", { load: getList }).data?.items ?? [];
  // The log outlives a model, so the address may name one that is not listed.
  const names = new Set([...models.map(({ name }) => name), model].filter(Boolean));
  return html`
    <${Heading} title="Audit log" about="Who changed what and why, newest first.">
      <${SelectField}
        label="Model"
        blank="All changes"
        choices=${[...names].map((name) => [name, name])}
        value=${model}
        onChange=${setModel}
      />
    <//>
    <${PagedTable}
      label="Changes"
      route=${withQuery("audit", { model })}
      columns=${COLUMNS}
      rowKey=${({ at, action, subject }) => [at, action, subject].join()}
      every=${REFRESH_SECONDS}
      empty=${html`<${Empty} title="No changes yet" about="Each upload and job is recorded." />`}
    />
  `;
}

function modelLink({ model, version }) {
  if (version) return html`<${ModelVersionLink} ...${{ model, version }} />`;
  return model && html`<${Link} to=${modelRoute(model)}>${model}<//>`;
}

function subjectLink({ action, subject }) {
  if (action.startsWith("dataset.")) return html`<${DatasetLink} id=${subject} />`;
  const isJob = subject && (action.startsWith("job.") || action === "version.create");
  return isJob ? html`<${Link} to=${jobRoute(subject)}>The job<//>` : subject;
}
