// Rewords the service's notes and errors, so that they name controls and not the API's fields.
//
// Columns and labels are quoted as fields are, and a column may be called 'weight'. So a name is
// taken for a field only in the phrases with which the service gives advice.

import { FIELDS, labelOf } from "./labels.js";

/** "set 'task' to 'regression'", "Set 'positive'". */
const SETTING = /\b(set) '?([\w.]*\w)'?(?: to (?:'(\w+)'|(true|false)))?/gi;

/** "send header=false", "with decimal=. or decimal=,", "sheet= chooses another". */
const VALUE = /(?<=decimal=)[.,]|(?<=types=)[^=]+?:[a-z]+|[\w+-]+(?:\.\d+)?/.source;
const PARAMETER = new RegExp(
  `(?:\\b(send) |(?<=^|\\. |\\b(?:with|or|as|but|in) ))` +
    `(\\w+)=(${VALUE})?(?: or \\2=(${VALUE}))?`,
  "gi",
);

/** "'features'", "'quantiles[0]'", "'dataset' and 'target'", "'weight' in place of 'costs'". */
const NAME = /'([a-z][\w.]*)(?:\[\d+\])?'/g;
const NAMES = `${NAME.source}(?:(?:,| and| or| in place of)(?: an?| the)? ${NAME.source})*`;

/** Whatever is quoted after these words is a field, or a kind of spec or analysis. */
const LEADS = [
  "[Uu]se|Give|Make|[Ll]eave(?: out)?|cannot keep|Take it out of|add it to|the kind",
  "(?:Leave|Lower|Set) its|a small|the job's|Change the spec, the|query parameter",
  "(?:analysis|again|[Ii]mport it) with|calibrated without|' needs|: both",
  "(?:some|others|it|column|is for|predict) in",
].join("|");
const ADVISED = new RegExp(`(?<=(?:${LEADS}) )${NAMES}`, "g");

/** Before these words stands a field, if its name is one: "'monotone' needs". */
const PREDICATES = [
  "needs|lies|picks|starts from|belongs to|do(?:es)? not apply",
  "is (?:dropped:|required|not valid)|is \\S+ (?:Input|String|List) should",
].join("|");
const SUBJECT = new RegExp(`(?<=^|\\. |, so )${NAMES}(?= (?:${PREDICATES}))`, "g");

/** Names in phrases of their own. */
const PHRASES = [
  /'(force)'(?= if)/g,
  /'?\b(validation\.\w+)'?/g,
  /(?<=^The )'(time)'(?= of a )/g,
  /(?<=\bA )'(truth)'(?= column)/g,
  /(?<=\b(?:Raise|its|at a) )(time_limit|learning_rate)\b/g,
];

/** Whole phrases, most of them about a route of the API. */
const REWRITES = [
  [/\bat n_estimators=(\d+)/g, "at $1 members"],
  [/\bupload (?:it )?with(?= types=)/g, "correct the dataset with"],
  [/ ?GET \/v1\/\w+ lists those there are\./g, ""],
  [/\(POST \/v1\/batches\)/g, "(store the file as a dataset, then “Start a batch”)"],
  [/POST \/v1\/models\/\{name\}\/versions/g, "“Import a model”"],
  [/PUT \/v1\/models\/\S+\/logging/g, "“Start logging”"],
];

/** Return the service's text with each field that it advises on called by its control's label. */
export function inFormWords(text) {
  const steps = [
    ...REWRITES,
    [ADVISED, (names) => names.replace(NAME, (_, name) => labelled(name))],
    [SUBJECT, (names) => names.replace(NAME, subject)],
    [SETTING, setting],
    [PARAMETER, parameter],
    ...PHRASES.map((pattern) => [pattern, (_, name) => labelled(name)]),
  ];
  return steps.reduce((result, [pattern, by]) => result.replace(pattern, by), text);
}

const isField = (name) => Object.hasOwn(FIELDS, name) || /^ensemble\.|^hard_rows$/.test(name);

function subject(whole, name) {
  const field = [name, `validation.${name}`].find(isField);
  return field ? labelled(field) : whole;
}

function setting(whole, verb, name, quoted, bare) {
  return isField(name) ? `${verb} ${labelled(name, "to", [quoted ?? bare])}` : whole;
}

function parameter(whole, lead, name, value, alternative) {
  if (!isField(name)) return whole;
  const values = [value, alternative];
  if (lead === undefined) return labelled(name, "set to", values);
  return `${/^[A-Z]/.test(lead) ? "Set" : "set"} ${labelled(name, "to", values)}`;
}

/** Return a field's label, followed by the labels of those `values` that are given. */
function labelled(name, joiner, values = []) {
  const label = labelOf(name.replace(/^ensemble\./, ""));
  const choices = FIELDS[name]?.choices ?? [];
  const choice = (value) => choices.find(([each]) => String(each) === value)?.[1] ?? value;
  const given = values.filter(Boolean).map((value) => `“${choice(value)}”`);
  return given.length > 0 ? `“${label}” ${joiner} ${given.join(" or ")}` : `“${label}”`;
}
