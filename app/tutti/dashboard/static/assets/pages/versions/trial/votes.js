// What an ensemble's members predict for one row.

import { Bars } from "../../../components/bars.js";
import { Table, weightColumn } from "../../../components/tables.js";
import { counted, percent, range } from "../../../core/format.js";
import { html } from "../../../core/preact.js";

const LISTED = 10;

const voteOf = ({ predictions }) => predictions[0];

/** A few members are listed, and many are summed up. `written` writes a prediction. */
export function Votes({ task, members, written }) {
  if (members.length <= LISTED) {
    const columns = [
      { name: "Member", cell: ({ name }) => name },
      weightColumn(members),
      { name: "Prediction", numeric: true, cell: (member) => written(voteOf(member)) },
    ];
    return html`<${Table} label="Votes" columns=${columns} rows=${members} />`;
  }
  const entries =
    task === "regression"
      ? shares(members.toSorted((a, b) => voteOf(a) - voteOf(b)), binner(members.map(voteOf)))
      : shares(members, written).toSorted((a, b) => b.value - a.value);
  return html`
    <p class="muted">Shares of the vote among ${counted(members.length, "member")}.</p>
    <${Bars} entries=${entries} format=${percent} limit=${LISTED} />
  `;
}

/** Return the members' total weight for each name that `nameOf` gives to their votes. */
function shares(members, nameOf) {
  const groups = Map.groupBy(members, (member) => nameOf(voteOf(member)));
  return [...groups].map(([label, voters]) => ({
    label,
    value: voters.reduce((sum, { weight }) => sum + (weight ?? 1 / members.length), 0),
  }));
}

/** Return a function that names the bin, among equal ones over `values`, in which a value lies. */
function binner(values) {
  const low = values.reduce((least, value) => Math.min(least, value));
  const width = (values.reduce((most, value) => Math.max(most, value)) - low) / LISTED;
  return (value) => {
    const bin = width > 0 ? Math.min(LISTED - 1, Math.floor((value - low) / width)) : 0;
    return range(low + bin * width, low + (bin + 1) * width);
  };
}
