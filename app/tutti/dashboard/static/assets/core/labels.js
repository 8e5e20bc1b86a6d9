// What the forms call the API's fields. Controls take their labels from here, and the service's
// notes and errors are reworded from here, so advice names the control that follows it.

import { words } from "./format.js";

/** By the API's name for a field: its `label`, and any `choices` as [value, label]. */
export const FIELDS = {
  header: {
    label: "Header row",
    choices: [[true, "Present"], [false, "Absent"]],
  },
  delimiter: {
    label: "Separator",
    choices: [["comma", "Comma"], ["semicolon", "Semicolon"], ["tab", "Tab"], ["bar", "Bar"]],
  },
  decimal: {
    label: "Decimal mark",
    choices: [[".", "Point"], [",", "Comma"]],
  },
  dayfirst: {
    label: "Date order",
    choices: [[true, "Day first"], [false, "Month first"]],
  },
  encoding: { label: "Encoding" },
  sheet: { label: "Sheet" },
  missing: { label: "Also counts as missing" },
  literal: { label: "Never counts as missing" },
  types: {
    label: "Column types",
    choices: [
      ["number", "Number"],
      ["category", "Category"],
      ["boolean", "Boolean"],
      ["datetime", "Datetime"],
      ["text", "Text"],
      ["tags", "Tags"],
    ],
  },

  dataset: { label: "Dataset" },
  target: { label: "Target" },
  task: {
    label: "Task",
    choices: [
      ["classification", "Classification"],
      ["regression", "Regression"],
      ["anomaly", "Anomaly detection"],
    ],
  },
  positive: { label: "Positive class" },
  metric: { label: "Metric" },
  features: { label: "Columns to use" },
  exclude: { label: "Columns to leave out" },
  weight: { label: "Weight column" },
  exposure: { label: "Exposure column" },
  quantiles: { label: "Quantiles" },
  monotone: { label: "Monotone columns" },
  time_limit: { label: "Time limit in seconds" },
  seed: { label: "Seed" },
  "validation.method": {
    label: "Validation",
    choices: [["auto", "Automatic"], ["kfold", "K-fold"], ["holdout", "Holdout"], ["none", "None"]],
  },
  "validation.folds": { label: "Folds" },
  "validation.fraction": { label: "Held-out share" },
  "validation.group": { label: "Group column" },
  "validation.time": { label: "Time column" },
  min_precision: { label: "Minimum precision" },
  costs: { label: "Costs" },
  "costs.false_negative": { label: "Of a false negative" },
  "costs.false_positive": { label: "Of a false positive" },

  n_estimators: { label: "Number of members" },
  base: { label: "Base learner" },
  meta: { label: "Meta-learner" },
  time: { label: "Date or period" },
  class_weight: { label: "Class weight" },
  contamination: { label: "Contamination" },

  limit: { label: "Rows to list" },
  by: { label: "Segment by" },
  importance: { label: "Importance of every column" },

  keep: { label: "Columns to keep" },
  interval: { label: "Interval coverage" },
  threshold: { label: "Threshold" },
  explain: { label: "Explain each prediction" },
  monitor: { label: "Count as traffic" },

  promote: {
    label: "Go live",
    choices: [["if_better", "If it beats the live version"], [true, "Always"], [false, "Never"]],
  },
  classes: { label: "Classes" },
  include_outcomes: { label: "Also learn from outcomes" },
  reason: { label: "Reason" },
  force: { label: "Force" },
};

/** Return the label of a field's control. One that is not listed is called as the API calls it. */
export const labelOf = (name) => FIELDS[name]?.label ?? words(name);
