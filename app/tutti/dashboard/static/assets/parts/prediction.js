// One row's prediction, the members' votes behind it, and its explanation.

import { h } from "../dom.js";
import { counted, number, percent, signedFormatter } from "../format.js";
import { card, sentences } from "./layout.js";
import { bars, table, weightColumn } from "./tables.js";

const MAX_BARS = 10;

export function predictionCards(version, response, row, coverage) {
  const display = (prediction) => displayed(version.task, prediction);
  const verdict = h("p.verdict", {}, display(response.predictions[0]));
  return [
    card("Prediction", null, verdict, uncertainty(response, coverage)),
    sentences("Warnings", response.warnings ?? []),
    explanation(version, response, row),
    response.members && votes(version.task, response.members, display),
  ];
}

function displayed(task, prediction) {
  if (prediction === null) return "No majority";
  if (task === "anomaly") return prediction ? "Anomaly" : "Ordinary";
  return task === "regression" ? number(prediction) : String(prediction);
}

const largest = (entries) =>
  entries.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value)).slice(0, MAX_BARS);
const total = (values) => values.reduce((sum, value) => sum + value, 0);

function uncertainty({ classes, probabilities, scores, intervals, sets }, coverage) {
  const classBars = probabilities?.[0].map((value, at) => ({ label: classes[at], value }));
  const lines = [
    scores && `Its anomaly score is ${number(scores[0])}; higher is more unusual.`,
    intervals && `${percent(coverage)} interval: ${intervals[0].map(number).join(" to ")}`,
    sets && `${percent(coverage)} label set: ${sets[0].join(", ")}`,
  ];
  return [
    classBars && bars(largest(classBars), { format: percent, top: 1 }),
    lines.map((line) => line && h("p.muted", {}, line)),
  ];
}

function explanation({ task, positive }, { explanations, predictions }, row) {
  const [{ base, contributions }] = explanations;
  const all = Object.entries(contributions).map(([column, value]) => ({
    label: `${column} = ${row[column] ?? "missing"}`,
    value,
  }));
  const shown = largest(all);
  const rest = all.filter((entry) => !shown.includes(entry)).map(({ value }) => value);
  if (rest.length > 0) {
    shown.push({ label: counted(rest.length, "other column"), value: total(rest), tone: "faint" });
  }
  const subject = {
    classification: `the probability of ${positive ?? predictions[0] ?? "the likeliest class"}`,
    regression: "the value",
    anomaly: "the anomaly score",
  }[task];
  const end = base + total(Object.values(contributions));
  const about = `How each column moves ${subject} from the usual ${number(base)} to ${number(end)}.`;
  const format = signedFormatter(shown.map(({ value }) => value));
  return card("Why", about, bars(shown, { format }));
}

function votes(task, members, display) {
  const title = "The members' votes";
  if (members.length <= MAX_BARS) {
    const columns = [
      { name: "Member", cell: ({ name }) => name },
      ...weightColumn(members),
      { name: "Prediction", numeric: true, cell: ({ predictions }) => display(predictions[0]) },
    ];
    return card(title, null, table(title, columns, members));
  }
  const groupOf = task === "regression" ? bands(members) : ({ predictions }) => display(predictions[0]);
  const ordered = members.toSorted((a, b) => a.predictions[0] - b.predictions[0]);
  const entries = [...Map.groupBy(ordered, groupOf)].map(([label, voters]) => ({
    label,
    value: total(voters.map(({ weight }) => weight ?? 1 / members.length)),
  }));
  const picture = bars(task === "regression" ? entries : largest(entries), { format: percent });
  return card(title, `Shares of the vote among ${counted(members.length, "member")}.`, picture);
}

/** Names the band of values that a member's prediction falls in. */
function bands(members) {
  const values = members.map(({ predictions }) => predictions[0]).sort((a, b) => a - b);
  const step = (values.at(-1) - values[0]) / MAX_BARS;
  return ({ predictions: [value] }) => {
    const from = values[0] + step * Math.min(MAX_BARS - 1, Math.floor((value - values[0]) / step));
    return step ? `${number(from)} to ${number(from + step)}` : number(value);
  };
}
