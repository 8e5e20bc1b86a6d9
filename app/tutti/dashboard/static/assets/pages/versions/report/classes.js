// The parts of a report that only a classification has.

import { HeatMap } from "../../../components/bars.js";
import { Plot } from "../../../components/charts.js";
import { SelectField } from "../../../components/fields.js";
import { Card } from "../../../components/layout.js";
import { cellText, count, percent } from "../../../core/format.js";
import { html } from "../../../core/preact.js";

const DIAGONAL = [
  [0, 0],
  [1, 1],
];

const shareAxis = (name) => ({ name, min: 0, max: 1, format: percent });

/** Say so if the report holds only some of the model's classes. */
function cutOf(held, classes) {
  if (held.length >= classes.length) return "";
  const share = `${held.length} of ${count(classes.length)} classes`;
  return `The report holds ${share}: the commonest among its held-out rows.`;
}

/** Held-out rows by true and predicted class. */
export function Confusion({ confusion, classes }) {
  if (!confusion) return null;
  const extras = ["other", "abstained"].filter((name) => confusion[name].some(Boolean));
  const withExtras = (row, index) => [...row, ...extras.map((name) => confusion[name][index])];
  const values = confusion.counts.map(withExtras);
  const totals = values.map((row) => row.reduce((sum, value) => sum + value));
  const names = confusion.classes.map((label) => cellText(label));
  const about = "True classes down the side, predicted ones along the top.";
  return html`
    <${Card} title="Confusion" about="${about} ${cutOf(names, classes)}">
      <${HeatMap}
        label="Confusion"
        rows=${names}
        columns=${[...names, ...extras.map((name) => `(${name})`)]}
        values=${values}
        heat=${(value, row) => value / totals[row]}
        format=${count}
      />
    <//>
  `;
}

/** Chooses which of more than two classes the curves are drawn for, among `labels`. */
export function ClassChooser({ classes, labels, label, choose }) {
  if (labels.length === 0 || classes.length <= 2) return null;
  const held = classes.filter((each) => labels.includes(each));
  return html`
    <div class="fields">
      <${SelectField}
        label="Class of the curves below"
        choices=${held.map((each) => [String(each), cellText(each)])}
        value=${String(label)}
        onChange=${choose}
        hint=${cutOf(held, classes)}
      />
    </div>
  `;
}

/** One class's ROC curve, and its precision against its recall. */
export function ClassCurves({ curve }) {
  if (!curve) return null;
  const { false_positive_rate: falseRate, recall, precision } = curve;
  const name = cellText(curve.label);
  const about = `The class ${name} against the rest.`;
  return html`
    <${Card} title="ROC curve" about=${about}>
      <${Plot}
        series=${[{ name, x: [0, ...falseRate], y: [0, ...recall] }]}
        x=${shareAxis("False positive rate")}
        y=${shareAxis("Recall")}
        guide=${DIAGONAL}
      />
    <//>
    <${Card} title="Precision and recall" about=${about}>
      <${Plot}
        series=${[{ name, x: [0, ...recall], y: [precision[0], ...precision] }]}
        x=${shareAxis("Recall")}
        y=${shareAxis("Precision")}
      />
    <//>
  `;
}

/** Predicted probabilities against observed shares. */
export function Reliability({ bins, positive }) {
  if (!bins) return null;
  const subject = positive === null ? "the likeliest class" : cellText(positive);
  const about = "On the dashed line a probability means what it says. Larger dots hold more rows.";
  return html`
    <${Card} title="Reliability" about=${about}>
      <${Plot}
        series=${[{ name: "Observed", x: bins.predicted, y: bins.observed, counts: bins.rows }]}
        x=${shareAxis(`Probability of ${subject}`)}
        y=${shareAxis("Observed share")}
        guide=${DIAGONAL}
        dots="only"
      />
    <//>
  `;
}
