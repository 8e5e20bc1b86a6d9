import { get, idempotencyHeaders, path, post, put } from "../api.js";
import { fill, h } from "../dom.js";
import {
  count,
  duration,
  lowerIsBetter,
  metricName,
  metricsIn,
  dateTime,
  percent,
  words,
} from "../format.js";
import { checkboxes, field, form, select } from "../parts/forms.js";
import { badge, card, grid, heading, link, linkButton, tabs } from "../parts/layout.js";
import { confirmButton, empty, toast } from "../parts/notices.js";
import { bars, metricColumns, pagedTable, table } from "../parts/tables.js";
import { go, refresh } from "../router.js";
import { headlineScores } from "./jobs.js";

const COMPARED_VERSIONS = 12;

const liveOf = (model) => model.versions.find((v) => v.version === model.aliases.live?.version);

export async function modelsPage() {
  const live = (describe) => (model) => liveOf(model) && describe(liveOf(model));
  const columns = [
    { name: "Model", cell: (model) => link(path`models/${model.name}`, model.name) },
    { name: "Live", cell: live(({ version }) => badge(`v${version}`, "good")) },
    { name: "Ensemble", cell: live(({ kind }) => words(kind)) },
    { name: "Held-out score", cell: live(({ metrics }) => headlineScores(metrics)[0]?.join(" ")) },
    { name: "Versions", numeric: true, cell: (model) => count(model.versions.length) },
    { name: "Created", numeric: true, cell: (model) => dateTime(model.created_at) },
  ];
  const start = linkButton("datasets", "Choose a dataset", { primary: true });
  return [
    heading({ title: "Models", about: "A model is a name, with a version for each training." }),
    (await pagedTable("Models", columns, "models")) ??
      empty("No models yet", "Train one on a dataset, and it is served at once.", start),
  ];
}

export async function modelPage(_signal, name) {
  const [model, datasets] = await Promise.all([get(path`models/${name}`), get("datasets")]);
  const versions = model.versions.toSorted((a, b) => b.version - a.version);
  const recent = versions.slice(0, COMPARED_VERSIONS);
  if (versions.length === 0) {
    return [await modelHeading(model), empty("No versions are left", "Train one under this name.")];
  }
  return [
    await modelHeading(model),
    card(null, null, versionTable(model, versions)),
    grid(comparison(model, recent), evaluation(model, recent, datasets.items)),
  ];
}

export async function modelHeading(model) {
  const { live } = model.aliases;
  const route = path`models/${model.name}`;
  const earlier = live && (await get(`${route}/aliases/live/history?limit=1`)).rollback_to;
  return [
    heading({
      title: model.name,
      breadcrumbs: [["models", "Models"]],
      about: live ? `Version ${live.version} is live.` : "No version is live.",
      actions: earlier && rollbackButton(model.name, live.version, earlier),
    }),
    tabs([
      [route, "Versions"],
      [`${route}/traffic`, "Traffic and drift"],
    ]),
  ];
}

export function promoteButton(name, version, style) {
  return confirmButton({
    label: "Promote",
    style,
    question: `Make version ${version} live?`,
    consequence: "It takes all live traffic, ending any canary or shadow. You can roll back.",
    act: () => moveLive(put(path`models/${name}/aliases/live`, { version })),
  });
}

function rollbackButton(name, live, earlier) {
  const headers = idempotencyHeaders();
  return confirmButton({
    label: "Roll back",
    question: `Roll ${name} back to version ${earlier}?`,
    consequence: `Version ${earlier} takes all live traffic, with no canary or shadow.`,
    act: () => moveLive(post(path`models/${name}/rollback`, { from_version: live }, headers)),
  });
}

async function moveLive(request) {
  toast(`Version ${(await request).version} is live.`);
  refresh();
}

function roles(model, version) {
  return Object.values(model.aliases).map(({ alias, canary, shadow, version: main }) => [
    main === version && badge(alias, alias === "live" ? "good" : "plain"),
    canary?.version === version && badge(`canary ${percent(canary.share)}`, "warn"),
    shadow === version && badge("shadow"),
  ]);
}

function versionTable(model, versions) {
  const name = ({ version }) => [
    link(path`models/${model.name}/versions/${version}`, `Version ${version}`),
    roles(model, version),
  ];
  const action = (each) =>
    each !== liveOf(model) && promoteButton(model.name, each.version, ".small");
  const columns = [
    { name: "Version", cell: name },
    { name: "Ensemble", cell: ({ kind }) => words(kind) },
    ...metricColumns(versions, ({ metrics }) => metrics),
    { name: "One row", numeric: true, cell: (each) => duration(each.latency_us / 1e6) },
    { name: "Created", numeric: true, cell: (each) => dateTime(each.created_at) },
    { name: h("span.unseen", {}, "Action"), numeric: true, cell: action },
  ];
  return table("Versions", columns, versions);
}

function comparison(model, versions) {
  const metrics = metricsIn(versions.map((each) => each.metrics));
  if (versions.length < 2 || metrics.length === 0) return null;
  const picture = h("div");
  const draw = () => {
    const entry = (each) => ({
      label: `v${each.version} · ${words(each.kind)}${each === liveOf(model) ? " (live)" : ""}`,
      value: each.metrics[choice.value],
      tone: each === liveOf(model) ? "accent" : "soft",
    });
    fill(picture, bars(versions.map(entry)));
  };
  const label = (metric) =>
    `${metricName(metric)} (${lowerIsBetter(metric) ? "lower" : "higher"} is better)`;
  const choices = metrics.map((metric) => [metric, label(metric)]);
  const choice = select(choices, metrics.find(lowerIsBetter), { onchange: draw });
  draw();
  const about =
    "Held-out scores. They compare fairly where the dataset and validation are the same.";
  return card("Compare versions", about, field("Metric", choice), picture);
}

function evaluation(model, versions, datasets) {
  const labelled = versions.filter(({ task }) => task !== "anomaly");
  if (datasets.length === 0 || labelled.length === 0) return null;
  const dataset = select(datasets.map(({ id, name }) => [id, name]));
  const choices = labelled.map(({ version }) => [version, `v${version}`]);
  const picked = checkboxes(
    "Versions",
    choices,
    labelled.slice(0, 2).map((v) => v.version),
  );
  const submit = async () => {
    const request = {
      dataset: dataset.value,
      model: model.name,
      versions: picked.chosen().map(Number),
    };
    go(path`jobs/${(await post("analyses", { kind: "evaluation", ...request })).id}`);
  };
  const content = form({ label: "Evaluate", submit }, field("Dataset", dataset), picked.element);
  return card("Score on a dataset", "Compare versions on the same labelled rows.", content);
}
