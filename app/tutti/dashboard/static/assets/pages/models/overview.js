// A model's versions. Those of different targets are kept apart, since their scores do not compare.

import { Card } from "../../components/layout.js";
import { Empty } from "../../components/notices.js";
import { metricColumns, Table } from "../../components/tables.js";
import { dateTime, words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { VersionName } from "./badges.js";
import { Comparison } from "./comparison.js";
import { modelPage } from "./frame.js";
import { ImportButton } from "./import.js";
import { PromoteButton } from "./rollout-buttons.js";
import { inUseFirst, predicted } from "./versions.js";

const SHOWN_VERSIONS = 10;
const SHOWN_METRICS = 3;

/** For each target, a table of its versions and a comparison of them. */
export const ModelPage = modelPage(({ model }) => {
  const importButton = html`<${ImportButton} name=${model.name} />`;
  if (model.versions.length === 0) {
    const about = "Train or import one under this name.";
    return html`<${Empty} title="No versions are left" about=${about}>${importButton}<//>`;
  }
  const group = ([title, versions], index) => html`
    <div class="stack" key=${title}>
      <${Card}
        title=${title}
        about="The versions in use, then the newest, with their held-out scores."
        actions=${index === 0 && importButton}
      >
        <${VersionTable} ...${{ model, versions }} />
      <//>
      <${Comparison} limit=${SHOWN_VERSIONS} ...${{ model, versions }} />
    </div>
  `;
  return [...byTarget(inUseFirst(model))].map(group);
});

/** Group versions by what they predict. An import that names no target joins one of its task. */
function byTarget(versions) {
  const likeliest = (task) => versions.find((each) => each.task === task && each.target)?.target;
  const title = ({ task, target }) => predicted({ task, target: target ?? likeliest(task) });
  return Map.groupBy(versions, title);
}

/** Versions of one target, with their best scores marked. */
function VersionTable({ model, versions }) {
  const columns = [
    { name: "Version", cell: ({ version }) => html`<${VersionName} ...${{ model, version }} />` },
    { name: "Ensemble", cell: ({ kind }) => words(kind) },
    ...metricColumns(versions, ({ metrics }) => metrics, { most: SHOWN_METRICS }),
    { name: "Created", numeric: true, cell: (each) => dateTime(each.created_at) },
    can("train") && {
      name: html`<span class="unseen">Action</span>`,
      numeric: true,
      cell: ({ version }) => html`<${PromoteButton} class="small" ...${{ model, version }} />`,
    },
  ];
  return html`
    <${Table}
      label="Versions"
      columns=${columns}
      rows=${versions}
      rowKey=${({ version }) => version}
      limit=${SHOWN_VERSIONS}
    />
  `;
}
