import { get } from "../api.js";
import { count, duration, metricName, number, percent, signedFormatter } from "../format.js";
import { histogram, plot } from "../parts/charts.js";
import { card, grid, sentences, stats } from "../parts/layout.js";
import { bars, heatMap, metricColumns, table, weightColumn } from "../parts/tables.js";
import { headlineScores } from "./jobs.js";
import { versionHeading, versionRoute } from "./version.js";

const LISTED_COLUMNS = 10;
const DIAGONAL = [
  [0, 0],
  [1, 1],
];
const share = (name) => ({ name, min: 0, max: 1 });

export async function reportPage(_signal, name, numbered) {
  const route = versionRoute(name, numbered);
  const [version, report] = await Promise.all([get(route), get(`${route}/report`)]);
  const speed = ["One row takes", duration(version.latency_us / 1e6)];
  const views = [gain, growth, importances, diversity, members, confusion, roc, precisionRecall];
  views.push(reliability, residuals, anomalyScores, partialDependence);
  return [
    versionHeading(version),
    stats([...headlineScores(version.metrics), speed]),
    sentences("Findings", report.findings),
    grid(views.map((view) => view(report))),
    sentences("How this was measured", report.notes),
  ];
}

function gain({ gain, members, measure }) {
  if (!gain) return null;
  const entries = [
    { label: "This model", value: gain.ensemble[measure] },
    ...members
      .map(({ name, scores }) => ({ label: name, value: scores[measure], tone: "soft" }))
      .sort((a, b) => a.value - b.value)
      .slice(0, LISTED_COLUMNS - 2),
    { label: "Constant guess", value: gain.constant[measure], tone: "faint" },
  ];
  const about = `${metricName(measure)} on held-out rows. Shorter is better.`;
  return card("Does it earn its cost?", about, bars(entries));
}

function growth({ growth, measure }) {
  if (growth.length < 2) return null;
  const x = growth.map((stage) => stage.members);
  const line = (name, side) => ({ name, x, y: growth.map((stage) => stage[side][measure]) });
  const chart = plot({
    series: [line("Held out", "held_out"), line("Training", "training")],
    x: { name: "Members", min: 1, max: x.at(-1), ticks: { precision: 0, maxTicksLimit: 6 } },
    y: { name: metricName(measure), beginAtZero: true },
    dots: "too",
  });
  return card("Error as members are added", "The gap between the lines is overfitting.", chart);
}

function importances({ importances, measure }) {
  if (importances.length === 0) return null;
  const entries = importances
    .slice(0, LISTED_COLUMNS)
    .map(({ column, importance, standard_error: error }) => ({
      label: column,
      value: importance,
      tone: importance > 2 * error ? "accent" : "soft",
    }));
  const about = measure
    ? "The error that shuffling a column adds, as a share of a constant guess's. Pale bars may be chance."
    : "How far shuffling a column moves the scores of the oddest rows.";
  return card("Columns that matter", about, bars(entries, { format: measure ? percent : number }));
}

function partialDependence({ partial_dependence: all }) {
  return all.map(({ column, numeric, values, classes, average }) => {
    const names = classes.length ? classes.map((each) => `probability of ${each}`) : ["prediction"];
    const what = numeric && names.length > 1 ? "probability" : names[0];
    const series = average.map((y, at) => ({ name: names[at], x: values, y }));
    const view = numeric
      ? plot({ series, x: { name: column }, y: { name: `Mean ${what}` }, dots: "too" })
      : bars(values.map((value, at) => ({ label: String(value), value: average[0][at] })));
    return card(`Dependence on ${column}`, `The mean ${what} if every row had this value.`, view);
  });
}

function diversity({ diversity, measure }) {
  if (!diversity) return null;
  const { members, vote_error: real, independent_error: ideal } = diversity;
  const map = heatMap("Error correlation", {
    rows: members.map((name, at) => `${at + 1}. ${name}`),
    columns: members.map((_, at) => at + 1),
    values: diversity.error_correlation,
    heat: (value) => Math.max(0, value),
    format: (value) => value?.toFixed(2) ?? "–",
  });
  const errors =
    measure === "brier"
      ? `An equal vote errs on ${percent(real)} of rows; independent members would err on ${percent(ideal)}.`
      : `Their mean has an RMSE of ${number(real)}; independent members' would be ${number(ideal)}.`;
  return card("Do members make the same mistakes?", `Correlation of errors. ${errors}`, map);
}

function members({ members, measure }) {
  if (members.length === 0) return null;
  const signed = signedFormatter(members.map(({ contribution }) => contribution));
  const columns = [
    { name: "Member", cell: ({ name }) => name },
    ...weightColumn(members),
    ...metricColumns(members, ({ scores }) => scores, 1),
    { name: "Contribution", numeric: true, cell: ({ contribution }) => signed(contribution) },
  ];
  const about = `A contribution is how much the ${metricName(measure)} rises without that member.`;
  return card("What each member adds", about, table("Members", columns, members));
}

function confusion({ confusion }) {
  if (!confusion) return null;
  const { classes, counts } = confusion;
  const extras = ["other", "abstained"].filter((name) => confusion[name].some(Boolean));
  const values = counts.map((row, at) => [...row, ...extras.map((name) => confusion[name][at])]);
  const totals = values.map((row) => row.reduce((sum, value) => sum + value));
  const map = heatMap("Confusion", {
    rows: classes,
    columns: [...classes, ...extras.map((name) => `(${name})`)],
    values,
    heat: (value, row) => value / totals[row],
    format: count,
  });
  return card("Confusion", "True classes down the side, predicted ones along the top.", map);
}

const subject = (curves) =>
  curves.length === 1
    ? `The positive class is ${curves[0].label}.`
    : "Each class against the rest.";

function roc({ curves }) {
  if (curves.length === 0) return null;
  const series = curves.map(({ label, false_positive_rate: x, recall: y }) => ({
    name: String(label),
    x: [0, ...x],
    y: [0, ...y],
  }));
  const axes = { x: share("False positive rate"), y: share("Recall") };
  return card("ROC curve", subject(curves), plot({ series, ...axes, guide: DIAGONAL }));
}

function precisionRecall({ curves }) {
  if (curves.length === 0) return null;
  const series = curves.map(({ label, recall: x, precision: y }) => ({
    name: String(label),
    x: [0, ...x],
    y: [y[0], ...y],
  }));
  const chart = plot({ series, x: share("Recall"), y: share("Precision") });
  return card("Precision and recall", subject(curves), chart);
}

function reliability({ reliability }) {
  if (!reliability) return null;
  const chart = plot({
    series: [{ name: "Observed", x: reliability.predicted, y: reliability.observed }],
    x: share("Predicted probability"),
    y: share("Observed share"),
    guide: DIAGONAL,
    dots: "too",
  });
  return card("Reliability", "On the dashed line, a probability means what it says.", chart);
}

function residuals({ residuals }) {
  if (!residuals) return null;
  const { predicted, actual } = residuals;
  const chart = plot({
    series: [{ name: "Row", x: predicted, y: actual }],
    x: { name: "Predicted" },
    y: { name: "Actual" },
    guide: [Math.min(...predicted), Math.max(...predicted)].map((end) => [end, end]),
    dots: "only",
  });
  return [
    card("Predicted and actual", "A sample of held-out rows.", chart),
    card(
      "Residuals",
      "All held-out rows.",
      histogram(residuals.histogram, "Actual less predicted"),
    ),
  ];
}

function anomalyScores({ anomaly_scores: scores }) {
  return scores && card("Anomaly scores", "Higher is more unusual.", histogram(scores, "Score"));
}
