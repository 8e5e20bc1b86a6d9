// The two charts that are plain HTML, and so need no table beside them: bars and heat maps.

import { number } from "../core/format.js";
import { html } from "../core/preact.js";
import { Cell, Scroller, useCut } from "./tables.js";

/** Bars from a shared zero. An entry is `{label, value, tone}`, and the scale reaches `top`. */
export function Bars({ entries, format = number, top = 0, limit }) {
  const [shown, cut] = useCut(entries, limit);
  const values = shown.map(({ value }) => value ?? 0);
  const low = Math.min(0, ...values);
  const span = Math.max(top, ...values) - low || 1;
  const bar = ({ label, value, tone = value < 0 ? "against" : "accent" }, index) => {
    const style = {
      "--start": String((Math.min(0, values[index]) - low) / span),
      "--size": String(Math.abs(values[index]) / span),
    };
    return html`
      <li>
        <span>${label}</span>
        <span class="track"><span class=${tone} style=${style} /></span>
        <span class="numeric">${format(value)}</span>
      </li>
    `;
  };
  return html`<ul class="bars">${shown.map(bar)}</ul>${cut}`;
}

/** A matrix of `values`. `heat(value, rowIndex)` is a cell's depth of colour, from 0 to 1. */
export function HeatMap({ label, rows, columns, values, heat, format = number }) {
  const line = (name, index) => {
    const cell = (value) => html`
      <td style=${{ "--heat": String(heat(value, index) || 0) }}>${format(value)}</td>
    `;
    return html`<tr><${Cell} scope="row">${String(name)}<//>${values[index].map(cell)}</tr>`;
  };
  const headers = columns.map((name) => html`<${Cell} scope="col">${String(name)}<//>`);
  return html`
    <${Scroller} label=${label}>
      <table class="heat">
        <thead><tr><td />${headers}</tr></thead>
        <tbody>${rows.map(line)}</tbody>
      </table>
    <//>
  `;
}
