// The parts of a report that say how the columns bear on the predictions.

import { Bars } from "../../../components/bars.js";
import { Plot } from "../../../components/charts.js";
import { Card } from "../../../components/layout.js";
import { cellText, number, percent } from "../../../core/format.js";
import { html } from "../../../core/preact.js";

const LISTED_COLUMNS = 10;
const OF_ERROR =
  "The error that shuffling a column adds, as a share of a constant guess's. " +
  "Pale bars may be chance.";
const OF_SCORES = "How far shuffling a column moves the scores of the oddest rows.";

/** Permutation importances, of the error or else `ofScores` of anomalies. */
export function Importances({ title, rows, ofScores }) {
  if (rows.length === 0) return null;
  const entries = rows.map(({ column, importance, standard_error: error }) => ({
    label: column,
    value: importance,
    tone: importance > 2 * error ? "accent" : "soft",
  }));
  return html`
    <${Card} title=${title} about=${ofScores ? OF_SCORES : OF_ERROR}>
      <${Bars} entries=${entries} format=${ofScores ? number : percent} limit=${LISTED_COLUMNS} />
    <//>
  `;
}

/** Partial dependence on one column: of the prediction, or of the probability of `label`. */
export function Dependence({ curve: { column, numeric, values, classes, average }, label }) {
  const index = Math.max(0, classes.indexOf(label));
  const means = average[index];
  const [what, format] =
    classes.length > 0
      ? [`probability of ${cellText(classes[index])}`, percent]
      : ["prediction", undefined];
  const entries = values.map((value, at) => ({ label: cellText(value), value: means[at] }));
  const line = html`
    <${Plot}
      series=${[{ name: what, x: values, y: means }]}
      x=${{ name: column, format: cellText }}
      y=${{ name: `Mean ${what}`, format }}
      dots="also"
    />
  `;
  return html`
    <${Card} title="Dependence on ${column}" about="The mean ${what} if every row had this value.">
      ${numeric ? line : html`<${Bars} entries=${entries} format=${format} />`}
    <//>
  `;
}
