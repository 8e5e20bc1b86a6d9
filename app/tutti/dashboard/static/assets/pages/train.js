import { get, path, post } from "../api.js";
import { h } from "../dom.js";
import { metricName } from "../format.js";
import { ensemblePicker } from "../parts/ensemble-picker.js";
import { checkboxes, entered, field, fields, form, numberInput, select } from "../parts/forms.js";
import { card, heading } from "../parts/layout.js";
import { go } from "../router.js";
import { columnChoices, datasetBreadcrumbs } from "./datasets.js";

const AUTOMATIC = ["", "Automatic"];
const OBJECTIVES = ["log_loss", "roc_auc", "accuracy", "balanced_accuracy", "f1", "rmse", "mae"];

export async function trainPage(_signal, id) {
  const dataset = await get(path`datasets/${id}`);
  const picker = ensemblePicker(dataset);
  const more = moreSettings(dataset);
  const targets = [...columnChoices(dataset), ["", "No target: find anomalies"]];
  const onchange = () => (picker.element.hidden = picker.element.disabled = !target.value);
  const target = select(targets, dataset.columns.at(-1).name, { onchange });
  const name = h("input", {
    value: modelNameFor(dataset),
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]*",
    maxlength: 100,
    title: "Letters, digits, dots, hyphens and underscores",
  });
  const seconds = numberInput({ min: 0.1, step: "any", placeholder: "Default" });

  const submit = async () => {
    const aim = target.value
      ? { target: target.value, ensemble: picker.spec() }
      : { task: "anomaly", ensemble: { kind: "isolation_forest" } };
    const basics = { dataset: dataset.id, model: name.value, time_limit: entered(seconds) };
    const job = await post("jobs", { ...more.read(), ...basics, ...aim });
    go(path`jobs/${job.id}`);
  };
  const essentials = fields(
    field("Target", target, "The column to predict."),
    field("Model name", name, "A name in use gets a new version."),
    field("Time limit in seconds", seconds, "Auto takes up to 60 by default."),
  );
  const content = [essentials, picker.element, more.element];
  return [
    heading({ title: "Train a model", breadcrumbs: datasetBreadcrumbs(dataset) }),
    card(null, null, form({ label: "Start training", submit }, content)),
  ];
}

function modelNameFor(dataset) {
  const plain = dataset.name.replace(/[^\w.-]+/g, "-").replace(/^[._-]+|-+$/g, "");
  return plain.slice(0, 100) || "model";
}

function moreSettings(dataset) {
  const columns = [["", "None"], ...columnChoices(dataset)];
  const task = select([AUTOMATIC, ["classification", "Classes"], ["regression", "Values"]]);
  const metric = select([AUTOMATIC, ...OBJECTIVES.map((each) => [each, metricName(each)])]);
  const [group, time] = [select(columns), select(columns)];
  const seed = numberInput({ min: 0, placeholder: "0" });
  const promote = select([
    ["", "If it is the first version"],
    ['"if_better"', "If it beats the live version"],
    ["true", "Always"],
    ["false", "Never"],
  ]);
  const exclude = checkboxes("Columns to leave out", columnChoices(dataset));
  const shown = fields(
    field("Predict", task),
    field("Optimise", metric),
    field("Go live", promote),
    field("Group column", group, "A group is never split by validation."),
    field("Time column", time, "Validation then runs forward in time."),
    field("Seed", seed),
    exclude.element,
  );
  return {
    element: h("details", {}, h("summary", {}, "More settings"), shown),
    read: () => ({
      task: entered(task),
      metric: entered(metric),
      validation: { group: entered(group), time: entered(time) },
      seed: entered(seed),
      promote: promote.value ? JSON.parse(promote.value) : undefined,
      exclude: exclude.chosen(),
    }),
  };
}
