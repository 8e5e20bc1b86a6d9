import { get, path, post } from "../api.js";
import { ensemblePicker } from "../parts/ensemble-picker.js";
import { field, fields, form, select } from "../parts/forms.js";
import { card, heading } from "../parts/layout.js";
import { go } from "../router.js";
import { columnChoices, datasetBreadcrumbs } from "./datasets.js";

const QUESTIONS = [
  ["feature_selection", "Which columns matter?"],
  ["outliers", "Which rows do not fit their class?"],
  ["hard_rows", "Which rows does boosting find hard?"],
  ["bias_variance", "Is the error bias or variance?"],
];

export async function analysePage(_signal, id) {
  const dataset = await get(path`datasets/${id}`);
  const picker = ensemblePicker(dataset, { without: ["auto"] });
  const needsSpec = () => kind.value === "bias_variance";
  const onchange = () => (picker.element.hidden = picker.element.disabled = !needsSpec());
  const kind = select(QUESTIONS, undefined, { onchange });
  const target = select(columnChoices(dataset), dataset.columns.at(-1).name);
  onchange();

  const submit = async () => {
    const ensemble = needsSpec() ? picker.spec() : undefined;
    const request = { kind: kind.value, dataset: dataset.id, target: target.value, ensemble };
    go(path`jobs/${(await post("analyses", request)).id}`);
  };
  const content = [fields(field("Question", kind), field("Target", target)), picker.element];
  return [
    heading({ title: "Analyse", breadcrumbs: datasetBreadcrumbs(dataset) }),
    card(null, null, form({ label: "Start the analysis", submit }, content)),
  ];
}
