import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, counted, duration, number, percent } from "../format.js";
import { badge, card, linkButton, sentences, stats } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { modelHeading } from "./models.js";

export async function trafficPage(_signal, name) {
  const route = path`models/${name}`;
  const [model, traffic] = await Promise.all([get(route), get(`${route}/traffic`)]);
  const busy = traffic.versions.filter(({ requests, shadow }) => requests > 0 || shadow.length > 0);
  const live = model.aliases.live?.version;
  const silence = empty(
    `No predictions in the last ${counted(traffic.hours, "hour")}`,
    `Volume, latency and drift appear here once rows are posted to /v1/${route}/predict.`,
    live && linkButton(`${route}/versions/${live}/try`, "Try a row", { primary: true }),
  );
  const sections = busy
    .sort((a, b) => b.requests - a.requests)
    .map((v) => section(v, traffic.hours));
  return [await modelHeading(model), sections.length > 0 ? sections : silence];
}

function section({ version, requests, rows, latency_ms: latency, columns, shadow }, hours) {
  const time = (milliseconds) => duration(latency && milliseconds / 1000);
  return [
    h(
      "h2.section",
      {},
      `Version ${version}`,
      h("span.muted", {}, ` · last ${counted(hours, "hour")}`),
    ),
    stats([
      ["Requests", count(requests)],
      ["Rows", count(rows)],
      ["Median latency", time(latency?.p50)],
      ["99th percentile", time(latency?.p99)],
      ["Drifted columns", count(columns.filter((column) => column.drifted).length)],
    ]),
    sentences("As a shadow", shadow.map(shadowSummary)),
    rows > 0 && drift(columns),
  ];
}

function shadowSummary({ against, rows, disagreement, mean_difference: mean, failures }) {
  const verdict =
    mean === null ? `it disagreed on ${percent(disagreement)}` : `the mean difference was ${number(mean)}`;
  const unread = failures > 0 ? ` It could not read ${counted(failures, "request")}.` : "";
  return `Beside version ${against} on ${counted(rows, "row")}, ${verdict}.${unread}`;
}

function drift(rows) {
  const verdict = (column) => {
    if (column.training_missing_rate === null) return badge("No baseline");
    if (column.drift === null) return badge("Too few rows");
    return column.drifted ? badge("Drifted", "bad") : badge("Steady", "good");
  };
  const rate = (name, key) => ({ name, numeric: true, cell: (column) => percent(column[key]) });
  const columns = [
    { name: "Column", cell: (column) => column.name },
    { name: "Status", cell: verdict },
    { name: "Drift", numeric: true, cell: (column) => number(column.drift) },
    { name: "Latest rows", numeric: true, cell: (column) => number(column.recent_drift) },
    rate("Missing", "missing_rate"),
    rate("Missing in training", "training_missing_rate"),
    rate("Unseen levels", "unseen_rate"),
    rate("Far out of range", "out_of_range_rate"),
  ];
  const about = "The population stability index of each column, against the training data.";
  return card(
    "Drift",
    about,
    table(
      "Drift",
      columns,
      rows.toSorted((a, b) => b.drift - a.drift),
    ),
  );
}
