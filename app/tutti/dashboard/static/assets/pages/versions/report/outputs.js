// The parts of a report that show a regression's or an anomaly detector's outputs.

import { Histogram, Plot } from "../../../components/charts.js";
import { Card } from "../../../components/layout.js";
import { counted } from "../../../core/format.js";
import { html } from "../../../core/preact.js";

/** Predicted against actual values, and the distribution of their differences. */
export function Residuals({ residuals }) {
  if (!residuals) return null;
  const { predicted, actual, histogram } = residuals;
  const ends = [Math.min(...predicted), Math.max(...predicted)];
  const about = `A sample of ${counted(actual.length, "held-out row")}.`;
  return html`
    <${Card} title="Predicted and actual" about=${about}>
      <${Plot}
        series=${[{ name: "Row", x: predicted, y: actual }]}
        x=${{ name: "Predicted" }}
        y=${{ name: "Actual" }}
        guide=${ends.map((end) => [end, end])}
        dots="only"
      />
    <//>
    <${Card} title="Residuals" about="All held-out rows.">
      <${Histogram} ...${histogram} name="Actual less predicted" />
    <//>
  `;
}

/** The distribution of the training rows' anomaly scores. */
export function AnomalyScores({ scores }) {
  if (!scores) return null;
  return html`
    <${Card} title="Anomaly scores" about="Higher is more unusual.">
      <${Histogram} ...${scores} name="Score" />
    <//>
  `;
}
