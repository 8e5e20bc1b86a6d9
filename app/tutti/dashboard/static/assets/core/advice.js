// Rewords the service's notes and errors, so that they name controls and not the API's fields.
//
// Columns and labels are quoted as fields are, and a column may be called 'weight'. So a name is
// taken for a field only in the phrases with which the service gives advice.

import { FIELDS } from "./labels.js";

/** "set 'task' to 'regression'", "Set 'positive'". */
const SETTING = /\b(set) '?([\w.]*\w)'?(?: to (?:'(\w+)'|(true|false)))?/gi;

/** "send header=false", "with decimal=. or decimal=,", "send encoding=". */
const VALUE = /(?<=decimal=)[.,]|(?<=types=)[^=]+?:[a-z]+|[\w+-]+(?:\.\d+)?/.source;
const PARAMETER = new RegExp(
  `\\b(send|upload with|with) (\\w+)=(${VALUE})?(?: or \\2=(${VALUE}))?`,
  "gi",
);

/** "Name some in 'features'", "Raise time_limit", "'monotone' needs", "validation.time". */
const LEADS = [
  "Use|Give|Raise|leave|cannot keep|Take it out of|add it to",
  "(?:analysis|again) with",
  "(?:some|others|it|column|for|predict) in",
].join("|");
const MENTIONS = [
  new RegExp(`(?<=\\b(?:${LEADS}) )(?:'(\\w+)'|(\\w+_\\w+))`, "g"),
  /^'(\w+)'(?= needs| lies| is dropped)/g,
  /'(force)'(?= if)|'?\b(validation\.\w+)'?/g,
];

/** Return the service's text with each field that it advises on called by its control's label. */
export function inFormWords(text) {
  const reworded = text.replace(SETTING, setting).replace(PARAMETER, parameter);
  return MENTIONS.reduce((result, pattern) => result.replace(pattern, mention), reworded);
}

const isField = (name) => Object.hasOwn(FIELDS, name);

function setting(whole, verb, name, quoted, bare) {
  return isField(name) ? `${verb} ${labelled(name, "to", [quoted ?? bare])}` : whole;
}

function parameter(whole, lead, name, value, alternative) {
  if (!isField(name)) return whole;
  if (lead === "with") return `with ${labelled(name, "set to", [value, alternative])}`;
  return `${/^[A-Z]/.test(lead) ? "Set" : "set"} ${labelled(name, "to", [value, alternative])}`;
}

function mention(whole, quoted, bare) {
  const name = quoted ?? bare;
  return isField(name) ? labelled(name) : whole;
}

/** Return a field's label, followed by the labels of those `values` that are given. */
function labelled(name, joiner, values = []) {
  const { label, choices = [] } = FIELDS[name];
  const labelOf = (value) => choices.find(([each]) => String(each) === value)?.[1] ?? value;
  const given = values.filter(Boolean).map((value) => `“${labelOf(value)}”`);
  return given.length > 0 ? `“${label}” ${joiner} ${given.join(" or ")}` : `“${label}”`;
}
