// One row's Shapley values.

import { Bars } from "../../../components/bars.js";
import { cellText, number, percent, signedFormatter } from "../../../core/format.js";
import { html } from "../../../core/preact.js";

const LISTED_COLUMNS = 10;
const SHOWN_CHARACTERS = 40;

/** How far each column moves the prediction for `row`, the largest move first. */
export function Explanation({ version, row, response: { explanations, predictions } }) {
  const [{ base, contributions }] = explanations;
  const entries = version.columns
    .map((column) => ({
      label: `${column.name} = ${shortened(row[column.name], column)}`,
      value: contributions[column.name],
    }))
    .toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const moves = entries.map(({ value }) => value);
  const end = moves.reduce((sum, move) => sum + move, base);
  const explained = version.positive ?? predictions[0];
  const named = explained === null ? "the likeliest class" : `“${cellText(explained)}”`;
  const [subject, format] = {
    classification: [`the probability of ${named}`, percent],
    regression: ["the prediction", number],
    anomaly: ["the anomaly score", number],
  }[version.task];
  const isShare = version.task === "classification";
  const scale = isShare ? 100 : 1;
  const signed = signedFormatter(moves.map((move) => scale * move));
  const written = (move) => `${signed(scale * move)}${isShare ? "\u00a0points" : ""}`;
  return html`
    <p class="muted">
      How each column moves ${subject} from the usual ${format(base)} to ${format(end)}.
    </p>
    <${Bars} entries=${entries} format=${written} limit=${LISTED_COLUMNS} />
  `;
}

function shortened(value, column) {
  const text = value === null ? "missing" : cellText(value, column);
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
}
