// The parts of a report that say what combining members gains.

import { Bars, HeatMap } from "../../../components/bars.js";
import { Plot } from "../../../components/charts.js";
import { Card } from "../../../components/layout.js";
import { Table, weightColumn } from "../../../components/tables.js";
import { count, number, percent, signedFormatter } from "../../../core/format.js";
import { metricName } from "../../../core/metrics.js";
import { html } from "../../../core/preact.js";

const LISTED = 10;

/** The model's error beside a constant guess's and its members'. With `quantiles`, the median's. */
export function Gain({ report: { gain, members, measure }, quantiles }) {
  if (!gain) return null;
  const alone = members.map(({ name, scores }) => ({
    label: name,
    value: scores[measure],
    tone: "soft",
  }));
  const entries = [
    { label: "Constant guess", value: gain.constant[measure], tone: "faint" },
    { label: "This model", value: gain.ensemble[measure] },
    ...alone.toSorted((a, b) => a.value - b.value),
  ];
  const scored = quantiles ? " of the median" : "";
  const about = `${metricName(measure)}${scored} on held-out rows. Shorter is better.`;
  return html`
    <${Card} title="Does it earn its cost?" about=${about}>
      <${Bars} entries=${entries} limit=${LISTED} />
    <//>
  `;
}

/** Training and held-out error as members are added. */
export function Growth({ report: { growth, measure } }) {
  if (growth.length < 2) return null;
  const x = growth.map((stage) => stage.members);
  const line = (name, side) => ({ name, x, y: growth.map((stage) => stage[side][measure]) });
  return html`
    <${Card} title="Error as members are added" about="The gap between the lines is overfitting.">
      <${Plot}
        series=${[line("Held out", "held_out"), line("Training", "training")]}
        x=${{ name: "Members", format: count, min: 1, max: x.at(-1), ticks: { precision: 0 } }}
        y=${{ name: metricName(measure), beginAtZero: true }}
        dots="also"
      />
    <//>
  `;
}

/** The correlation of each two members' errors. */
export function Diversity({ report: { diversity, measure } }) {
  if (!diversity) return null;
  const { members, vote_error: actual, independent_error: ideal } = diversity;
  const [combined, format] =
    measure === "brier" ? ["An equal vote errs on", percent] : ["Their mean's RMSE is", number];
  const about =
    `Correlation of errors. ${combined} ${format(actual)}, ` +
    `against ${format(ideal)} for independent members.`;
  const correlation = (value) =>
    value?.toLocaleString("en", { maximumFractionDigits: 2, signDisplay: "negative" }) ?? "–";
  return html`
    <${Card} title="Do members make the same mistakes?" about=${about}>
      <${HeatMap}
        label="Error correlation"
        rows=${members.map((name, index) => `${index + 1}. ${name}`)}
        columns=${members.map((_, index) => index + 1)}
        values=${diversity.error_correlation}
        heat=${(value) => Math.max(0, value)}
        format=${correlation}
      />
    <//>
  `;
}

/** How much worse the ensemble is without each member. */
export function Contributions({ report: { members, measure } }) {
  if (members.length === 0) return null;
  const signed = signedFormatter(members.map(({ contribution }) => contribution));
  const columns = [
    { name: "Member", cell: ({ name }) => name },
    weightColumn(members),
    { name: metricName(measure), numeric: true, cell: ({ scores }) => number(scores[measure]) },
    { name: "Contribution", numeric: true, cell: ({ contribution }) => signed(contribution) },
  ];
  const about = `A contribution is how much the ${metricName(measure)} rises without that member.`;
  return html`
    <${Card} title="What each member adds" about=${about}>
      <${Table} label="Members" columns=${columns} rows=${members} limit=${LISTED} />
    <//>
  `;
}
