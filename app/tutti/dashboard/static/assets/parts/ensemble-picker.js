// Choose a kind of ensemble and its main settings, or write any spec as JSON.

import { Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { words } from "../format.js";
import { checkboxes, entered, field, fields, numberInput, select, uniqueId } from "./forms.js";

const LEARNERS = ["tree", "linear", "svm", "naive_bayes", "knn", "mlp"];
const MEMBERS = ["random_forest", "extra_trees", "gradient_boosting", ...LEARNERS];
const named = (kinds) => kinds.map((kind) => [kind, words(kind)]);

// A setting is `{element, read}`, and `read` gives its part of the spec.
function size() {
  const input = numberInput({ min: 1, placeholder: "Default" });
  const read = () => ({ n_estimators: entered(input) });
  return { element: field("Number of members", input), read };
}

function base() {
  const choice = select(named(LEARNERS));
  return { element: field("Base learner", choice), read: () => ({ base: { kind: choice.value } }) };
}

function time(dataset) {
  const names = (type) => dataset.columns.filter((c) => c.type === type).map((c) => c.name);
  const choice = select([...names("datetime"), ...names("number")].map((name) => [name, name]));
  return { element: field("Date or period", choice), read: () => ({ time: choice.value }) };
}

function members() {
  const usual = ["random_forest", "gradient_boosting", "linear"];
  const { element, chosen } = checkboxes("Members", named(MEMBERS), usual);
  return { element, read: () => ({ members: chosen().map((kind) => ({ kind })) }) };
}

function written() {
  const example = { kind: "bagging", base: { kind: "knn" }, n_estimators: 20 };
  const text = h("textarea", { rows: 7, spellcheck: "false" }, JSON.stringify(example, null, 2));
  const read = () => {
    try {
      return JSON.parse(text.value);
    } catch (error) {
      throw new Problem({ title: "The spec is not JSON", detail: error.message });
    }
  };
  return { element: h("div.wide", {}, field("Spec", text)), read };
}

const KINDS = {
  auto: ["Tries many members and keeps the best blend."],
  random_forest: ["Deep trees on resamples. Quick and sturdy.", size],
  extra_trees: ["A forest with random cuts, for less variance.", size],
  gradient_boosting: ["Small trees that mend each other's errors.", size],
  adaboost: ["Each member attends to the rows missed so far.", size],
  bagging: ["Any learner, averaged over resamples.", base, size],
  voting: ["Different learners with an equal say.", members],
  blending: ["Weights learned from held-out predictions.", members],
  stacking: ["A second learner combines the members.", members],
  detrended: ["Boosting on a line that carries a trend forward.", time],
  recency_weighted: ["Boosting that favours recent rows.", time],
  custom: ["Any spec, nested as deep as you like.", written],
};

export function ensemblePicker(dataset, { without = [] } = {}) {
  const kinds = Object.keys(KINDS).filter((kind) => !without.includes(kind));
  const group = uniqueId();
  const shown = fields();
  let chosen, settings;

  const choose = (kind) => {
    chosen = kind;
    settings = KINDS[kind].slice(1).map((make) => make(dataset));
    fill(
      shown,
      settings.map((setting) => setting.element),
    );
  };
  const option = (kind, at) =>
    h(
      "label.option",
      {},
      h("input.unseen", { type: "radio", name: group, checked: !at, onchange: () => choose(kind) }),
      h("strong", {}, words(kind)),
      h("span.muted", {}, KINDS[kind][0]),
    );

  choose(kinds[0]);
  const options = h("div.options", {}, kinds.map(option));
  return {
    element: h("fieldset.stack", {}, h("legend", {}, "Ensemble"), options, shown),
    spec: () => Object.assign({ kind: chosen }, ...settings.map((setting) => setting.read())),
  };
}
