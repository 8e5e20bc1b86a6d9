// How a model's logged predictions have scored against their outcomes.

import { Plot } from "../../components/charts.js";
import { SelectField } from "../../components/fields.js";
import { Badge, Card } from "../../components/layout.js";
import { Empty, Loaded } from "../../components/notices.js";
import { Table } from "../../components/tables.js";
import { getOrNull } from "../../core/api.js";
import { count, counted, number, range } from "../../core/format.js";
import { metricName, metricsIn } from "../../core/metrics.js";
import { html } from "../../core/preact.js";
import { REFRESH_SECONDS, useResource } from "../../core/resources.js";
import { useQuery } from "../../core/router.js";
import { logRoute, modelRoute, withQuery } from "../../core/urls.js";
import { VersionName } from "./badges.js";
import { MetricField, useMetric } from "./fields.js";
import { modelPage } from "./frame.js";
import { LogCard, LogIsOff } from "./prediction-log.js";
import { findVersion, inUseFirst } from "./versions.js";

const PERIODS = [
  ["", "The whole log"],
  ["1", "The last day"],
  ["7", "The last week"],
  ["30", "The last 30 days"],
];
/** Scoring reads the whole log, so it is repeated less often than other pages' figures. */
const SCORING_SECONDS = 60;
const DAY_MILLISECONDS = 24 * 3600 * 1000;
const VERDICTS = {
  better: ["good", "Better than"],
  worse: ["bad", "Worse than"],
  undecided: ["plain", "Undecided against"],
};

/** The prediction log, and the scores that its outcomes give. */
export const AccuracyPage = modelPage(({ model }) => {
  const content = (log) =>
    log
      ? html`<${LogCard} log=${log} /><${LiveScores} model=${model} />`
      : html`<${LogIsOff} name=${model.name} />`;
  const log = useResource(logRoute(model.name), { every: REFRESH_SECONDS, load: getOrNull });
  return html`<${Loaded} of=${log}>${content}<//>`;
});

/** The scores of each version that has outcomes in the chosen period. */
function LiveScores({ model }) {
  const [days, setDays] = useQuery("days");
  const route = withQuery(`${modelRoute(model.name)}/accuracy`, { days });
  const accuracy = useResource(route, { every: SCORING_SECONDS });
  const sections = ({ versions }) => {
    const scored = inUseFirst(model, versions).filter(({ rows }) => rows > 0);
    const about = "Scores appear once logged predictions have their outcomes.";
    if (scored.length === 0) return html`<${Empty} title="No scores yet" about=${about} />`;
    return scored.map(
      (each) => html`<${VersionScores} key=${each.version} model=${model} ...${each} />`,
    );
  };
  return html`
    <div class="fields">
      <${SelectField} label="Predictions of" choices=${PERIODS} value=${days} onChange=${setDays} />
    </div>
    <${Loaded} of=${accuracy}>${sections}<//>
  `;
}

/** A version's live scores beside those that training promised, and their course by day. */
function VersionScores({ model, version, metrics, expected_metrics: expected, ...accuracy }) {
  const { rows, scored_rows: scored, days, comparison } = accuracy;
  const columns = [
    { name: "Metric", cell: metricName },
    { name: "Live", numeric: true, cell: (metric) => number(metrics[metric]) },
    { name: "Held out", numeric: true, cell: (metric) => number(expected[metric]) },
  ];
  const sample = scored < rows ? `a sample of ${count(scored)} from ` : "";
  const about = `On ${sample}${counted(rows, "outcome")}, and on held-out rows in training.`;
  const preferred = findVersion(model, version)?.metric;
  return html`
    <h2 class="section"><${VersionName} ...${{ model, version }} /></h2>
    ${comparison && html`<${AgainstLive} ...${comparison} />`}
    <div class="grid">
      <${Card} title="Scores" about=${about}>
        <${Table} label="Scores" columns=${columns} rows=${metricsIn([metrics])} />
      <//>
      ${days.length > 1 && html`<${ByDay} ...${{ days, expected, preferred }} />`}
    </div>
  `;
}

/** The service's verdict on a canary or a shadow, with the figures behind it. */
function AgainstLive({ verdict, live_version: version, metric, paired, rows, ...scores }) {
  const [tone, relation] = VERDICTS[verdict];
  const basis = paired
    ? `the same ${counted(rows, "row")}`
    : `${count(rows)} and ${count(scores.live_rows)} rows of the same period`;
  const interval = range(scores.improvement_low, scores.improvement_high);
  const sentences = [
    `${metricName(metric)} is ${number(scores.candidate)} against ${number(scores.live)},`,
    `on ${basis}.`,
    `With 95% confidence the improvement is ${interval}.`,
  ];
  return html`
    <p><${Badge} tone=${tone}>${relation} version ${version}<//> ${sentences.join(" ")}</p>
  `;
}

/** One metric by the day of the prediction. The dashed line is its held-out value. */
function ByDay({ days, expected, preferred }) {
  const metric = useMetric(days.map(({ metrics }) => metrics), preferred);
  const known = days.filter(({ metrics }) => metrics[metric.value] != null);
  const series = {
    x: known.map(({ day }) => Date.parse(day) / DAY_MILLISECONDS),
    y: known.map(({ metrics }) => metrics[metric.value]),
    counts: known.map(({ rows }) => rows),
  };
  const promised = expected[metric.value];
  const guide = promised != null && [series.x[0], series.x.at(-1)].map((day) => [day, promised]);
  const x = { name: "Day (UTC)", format: dayName, bounds: "data", ticks: { precision: 0 } };
  return html`
    <${Card} title="By day" about=${guide && "The dashed line is the held-out score in training."}>
      <${MetricField} ...${metric} />
      <${Plot} series=${[series]} y=${{ name: metricName(metric.value) }} ...${{ x, guide }} />
    <//>
  `;
}

function dayName(day) {
  const style = { day: "numeric", month: "short", timeZone: "UTC" };
  return new Date(day * DAY_MILLISECONDS).toLocaleDateString(undefined, style);
}
