// The heading that a version's pages share, and the page of its details.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import {
  count,
  counted,
  duration,
  metricName,
  metricsIn,
  dateTime,
  number,
  words,
} from "../format.js";
import { badge, card, grid, heading, sentences, tabs } from "../parts/layout.js";
import { table } from "../parts/tables.js";
import { promoteButton } from "./models.js";

export const versionRoute = (name, version) => path`models/${name}/versions/${version}`;

export function versionHeading(version) {
  const route = versionRoute(version.model, version.version);
  const aim =
    version.task === "anomaly" ? "finds anomalies" : `predicts ${version.target ?? "its target"}`;
  const isLive = version.aliases.includes("live");
  return [
    heading({
      title: `${version.model} · version ${version.version}`,
      breadcrumbs: [
        ["models", "Models"],
        [path`models/${version.model}`, version.model],
      ],
      badges: version.aliases.map((alias) => badge(alias, alias === "live" ? "good" : "plain")),
      about: `${words(version.ensemble.kind)} · ${aim} · ${counted(version.rows_used, "row")}`,
      actions: !isLive && promoteButton(version.model, version.version, ".primary"),
    }),
    tabs([
      [route, "Report"],
      [`${route}/try`, "Try a row"],
      [`${route}/details`, "Details"],
    ]),
  ];
}

export async function detailsPage(_signal, name, numbered) {
  const version = await get(versionRoute(name, numbered));
  const scores = metricsIn([version.metrics]).map((metric) => [
    metricName(metric),
    number(version.metrics[metric]),
  ]);
  const facts = [
    ["Created", dateTime(version.created_at)],
    ["Positive class", version.positive?.toString()],
    ["Threshold", version.threshold?.toPrecision(3)],
    ["Time for one row", duration(version.latency_us / 1e6)],
    ["Size", `${count(Math.ceil(version.artifact_bytes / 1024))} KiB`],
    ["Seed", version.seed],
    ...Object.entries(version.libraries),
  ];
  const spec = h("pre", { tabindex: 0 }, JSON.stringify(version.ensemble, null, 2));
  return [
    versionHeading(version),
    grid(
      scores.length > 0 && pairs("Held-out scores", "Metric", scores),
      pairs("Facts", "Fact", facts),
    ),
    sentences("Notes", version.notes),
    card("Resolved spec", "With the same dataset and seed, it gives this model again.", spec),
  ];
}

function pairs(title, subject, rows) {
  const columns = [
    { name: subject, cell: ([name]) => name },
    { name: "Value", numeric: true, cell: ([, value]) => value },
  ];
  return card(
    title,
    null,
    table(
      title,
      columns,
      rows.filter(([, value]) => value != null),
    ),
  );
}
