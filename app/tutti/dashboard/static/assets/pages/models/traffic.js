// What a model's versions have been asked lately: volume, latency, drift and shadows' agreement.

import { SelectField } from "../../components/fields.js";
import { Badge, Card, Stats } from "../../components/layout.js";
import { Empty, Loaded, Notes } from "../../components/notices.js";
import { Table } from "../../components/tables.js";
import { count, counted, duration, number, percent } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { REFRESH_SECONDS, useResource } from "../../core/resources.js";
import { useQuery } from "../../core/router.js";
import { modelRoute, withQuery } from "../../core/urls.js";
import { VersionName } from "./badges.js";
import { modelPage } from "./frame.js";
import { inUseFirst } from "./versions.js";

const WINDOWS = [
  ["1", "The last hour"],
  ["6", "The last 6 hours"],
  ["24", "The last 24 hours"],
  ["72", "The last 3 days"],
  ["168", "The last week"],
];
const SHOWN_COLUMNS = 10;

/** The traffic of each version that had any in the chosen window. */
export const TrafficPage = modelPage(({ model }) => {
  const [hours, setHours] = useQuery("hours", "24");
  const route = modelRoute(model.name);
  const traffic = useResource(withQuery(`${route}/traffic`, { hours }), { every: REFRESH_SECONDS });
  const section = (each) => html`
    <${VersionTraffic} key=${each.version} model=${model} ...${each} />
  `;
  const sections = (report) => {
    const busy = report.versions.filter((each) => each.requests > 0 || each.shadow.length > 0);
    if (busy.length > 0) return inUseFirst(model, busy).map(section);
    return html`
      <${Empty}
        title="No predictions in the last ${counted(report.hours, "hour")}"
        about="Rows posted to /v1/${route}/predict count. Those tried in the dashboard do not."
      />
    `;
  };
  return html`
    <div class="fields">
      <${SelectField} label="Window" choices=${WINDOWS} value=${hours} onChange=${setHours} />
    </div>
    <${Loaded} of=${traffic}>${sections}<//>
  `;
});

/** One version's figures. A version that was only a shadow answered no requests. */
function VersionTraffic({ model, version, requests, rows, latency_ms: latency, ...traffic }) {
  const { columns, predictions, shadow } = traffic;
  const figures = [
    ["Requests", count(requests)],
    ["Rows", count(rows)],
    latency && ["Median latency", duration(latency.p50 / 1000)],
    latency && ["99th percentile", duration(latency.p99 / 1000)],
    ["Drifted columns", count(columns.filter(({ drifted }) => drifted).length)],
  ];
  return html`
    <h2 class="section"><${VersionName} ...${{ model, version }} /></h2>
    ${requests > 0 && html`<${Stats} figures=${figures} />`}
    <${Notes} title="As a shadow" notes=${shadow.map(shadowSummary)} />
    ${rows > 0 && html`<${Drift} ...${{ columns, predictions }} />`}
  `;
}

function shadowSummary({ against, rows, disagreement, mean_difference: mean, failures }) {
  const verdict =
    mean === null
      ? `it disagreed on ${percent(disagreement)}`
      : `the mean difference was ${number(mean)}`;
  const compared = rows > 0 && `Beside version ${against} on ${counted(rows, "row")}, ${verdict}.`;
  const unread =
    failures > 0 && `It could not read ${counted(failures, "request")} to version ${against}.`;
  return [compared, unread].filter(Boolean).join(" ");
}

/** The drift of the predictions, then of each column, the drifted ones first. */
function Drift({ columns, predictions }) {
  const rate = (name, key) => ({ name, numeric: true, cell: (row) => percent(row[key]) });
  const shown = [
    { name: "Column", cell: ({ name }) => name ?? html`<i>The predictions</i>` },
    { name: "Status", cell: (row) => html`<${DriftBadge} ...${row} />` },
    { name: "Drift", numeric: true, cell: ({ drift }) => number(drift) },
    { name: "Latest rows", numeric: true, cell: (row) => number(row.recent_drift) },
    rate("Missing", "missing_rate"),
    rate("Missing in training", "training_missing_rate"),
    rate("Unseen levels", "unseen_rate"),
    rate("Far out of range", "out_of_range_rate"),
  ];
  const ranked = columns.toSorted((a, b) => b.drifted - a.drifted || b.drift - a.drift);
  const rows = predictions.drift === null ? ranked : [predictions, ...ranked];
  const about = "The population stability index against training. Clearly above 0.2 is drift.";
  return html`
    <${Card} title="Drift" about=${about}>
      <${Table} label="Drift" columns=${shown} rows=${rows} limit=${SHOWN_COLUMNS} />
    <//>
  `;
}

/** Whether something has drifted, or why that is not known. */
function DriftBadge({ drift, drifted, training_missing_rate: baseline }) {
  if (drifted) return html`<${Badge} tone="bad">Drifted<//>`;
  if (baseline === null) return html`<${Badge}>No baseline<//>`;
  return drift === null ? html`<${Badge}>Too few rows<//>` : html`<${Badge} tone="good">Steady<//>`;
}
