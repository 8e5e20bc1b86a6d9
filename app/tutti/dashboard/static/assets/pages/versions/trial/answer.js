// One row's prediction. Each extra is a request of its own, so a slow or refused one hides nothing.

import { Bars } from "../../../components/bars.js";
import { Card, Facts } from "../../../components/layout.js";
import { Loaded, Notes } from "../../../components/notices.js";
import { inFormWords } from "../../../core/advice.js";
import { post } from "../../../core/api.js";
import { cellText, number, percent, range } from "../../../core/format.js";
import { html, useEffect, useRef } from "../../../core/preact.js";
import { useResource } from "../../../core/resources.js";
import { modelRoute, withQuery } from "../../../core/urls.js";
import { thresholdOf } from "../scores.js";
import { Explanation } from "./explanation.js";
import { Votes } from "./votes.js";

const LISTED_CLASSES = 6;
const REFUSALS = [413, 422];

/** Load a version's answer for a row, outside its traffic. */
function usePrediction({ model, version }, row, query) {
  const route = withQuery(`${modelRoute(model)}/predict`, { ...query, version, monitor: false });
  const load = (_, { signal }) => post(route, { rows: [row] }, { signal });
  return useResource(`${route}#${JSON.stringify(row)}`, { load });
}

/** Shows `children(response)` for the extra in `query`, or why the version cannot give it. */
function Extra({ version, row, query, children }) {
  const prediction = usePrediction(version, row, query);
  const { error } = prediction;
  if (REFUSALS.includes(error?.status)) {
    return html`<p class="muted">${inFormWords(error.detail)}</p>`;
  }
  return html`<${Loaded} of=${prediction}>${children}<//>`;
}

/** The prediction for `row`, how sure it is, why, and what the members said. */
export function Answer({ version, row, interval, threshold }) {
  const extra = (query, view) => html`<${Extra} ...${{ version, row, query }}>${view}<//>`;
  const cutOff = threshold ?? thresholdOf(version);
  const aboutVotes = cutOff !== null && cutOff !== 0.5 && "Members do not use the threshold.";
  const coverage = (response) => html`<${Coverage} level=${interval} response=${response} />`;
  const why = (response) => html`<${Explanation} ...${{ version, row, response }} />`;
  const votes = ({ members }) => html`
    <${Votes} task=${version.task} members=${members} written=${writer(version.task)} />
  `;
  const cards = (response) => html`
    <${Card} title="Prediction">
      <${Verdict} ...${{ version, response }} threshold=${cutOff} />
      ${interval !== undefined && extra({ interval }, coverage)}
    <//>
    <${Notes} title="Warnings" notes=${response.warnings} />
    <${Card} title="Why">${extra({ explain: true }, why)}<//>
    ${version.members.length > 0 && html`
      <${Card} title="The members' votes" about=${aboutVotes}>${extra({ members: true }, votes)}<//>
    `}
  `;
  return html`<${Loaded} of=${usePrediction(version, row, { threshold })}>${cards}<//>`;
}

/** Return the function that writes a prediction of this task. */
function writer(task) {
  if (task === "regression") return number;
  if (task === "anomaly") return (flagged) => (flagged ? "Anomaly" : "Ordinary");
  return (label) => (label === null ? "No majority" : cellText(label));
}

/** The prediction, the figures behind it, and the rule that leads from them to it. */
function Verdict({ version, response, threshold }) {
  const { predictions, classes, probabilities, scores, quantiles = {} } = response;
  const verdict = useRef();
  // On a phone it is below the form.
  useEffect(() => void verdict.current.scrollIntoView({ block: "nearest" }), []);
  const entries = probabilities?.[0]
    .map((value, index) => ({
      label: cellText(classes[index]),
      value,
      tone: classes[index] === predictions[0] ? "accent" : "soft",
    }))
    .toSorted((a, b) => b.value - a.value);
  const facts = [
    scores && ["Anomaly score", number(scores[0])],
    ...Object.entries(quantiles).map(([level, [value]]) => [`Quantile ${level}`, number(value)]),
  ];
  const rule = ruleOf(version, threshold, entries);
  return html`
    <p class="verdict" ref=${verdict}>${writer(version.task)(predictions[0])}</p>
    ${rule && html`<p class="muted">${rule}</p>`}
    ${entries && html`
      <${Bars} entries=${entries} format=${percent} top=${1} limit=${LISTED_CLASSES} />
    `}
    <${Facts} facts=${facts} />
  `;
}

function ruleOf({ positive }, threshold, entries) {
  if (threshold !== null) {
    return `The threshold for “${cellText(positive)}” is a probability of ${percent(threshold)}.`;
  }
  const chosen = entries?.find(({ tone }) => tone === "accent");
  const isLikeliest = !chosen || chosen.value === entries[0].value;
  return isLikeliest ? null : "This is not the likeliest class: the model weights its classes.";
}

/** The conformal interval or label set. */
function Coverage({ level, response: { intervals, sets } }) {
  const fact = intervals
    ? [`${percent(level)} interval`, range(...intervals[0])]
    : [`${percent(level)} label set`, sets[0].map((label) => cellText(label)).join(", ")];
  return html`<${Facts} facts=${[fact]} />`;
}
