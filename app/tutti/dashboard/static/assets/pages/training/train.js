// The form that starts a training job on a dataset.

import { columnChoices, NameField, NumberField, SelectField } from "../../components/fields.js";
import { Form } from "../../components/forms.js";
import { Card, Heading } from "../../components/layout.js";
import { Loaded } from "../../components/notices.js";
import { get, post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { useQuery } from "../../core/router.js";
import { datasetRoute, jobRoute, withQuery } from "../../core/urls.js";
import { datasetBreadcrumbs } from "../datasets/frame.js";
import { openJob } from "../jobs/labels.js";
import { ensembleChoice, ensembleEntries, EnsemblePicker } from "./ensemble-picker.js";
import { specKinds, trainingFields, useOpenApi, wordsOf } from "./schema.js";
import { ColumnsSection, TASK_FIELDS, TaskSection, ValidationSection } from "./task-sections.js";
import {
  ObjectiveSection,
  PublishingSection,
  RequirementsSection,
  TRAINING_FIELDS,
} from "./training-sections.js";
import {
  getExactly,
  listed,
  plainValue,
  requestOf,
  typedText,
  typedValue,
  valuesOf,
} from "./values.js";

const PLAIN_FIELDS = ["target", "time_limit", ...TASK_FIELDS, ...TRAINING_FIELDS];

/** The page at datasets/:id/train. It starts from the request of the job that `like` names. */
export function TrainPage({ id }) {
  const [like] = useQuery("like");
  const earlier = useResource(like && `${jobRoute(like)}/request`, { load: getExactly });
  const resources = [useResource(datasetRoute(id)), useOpenApi(), earlier];
  const content = (dataset, openApi, request) => {
    const { columns } = dataset;
    const initial = request
      ? entriesOf(request, openApi, columns)
      : { target: columns.at(-1).name };
    return html`
      <${Heading} title="Train a model" breadcrumbs=${datasetBreadcrumbs(dataset)} />
      <${Card}>
        <${TrainingForm} draft="train/${id}/${like}" ...${{ dataset, openApi, initial }} />
      <//>
    `;
  };
  return html`<${Loaded} of=${resources}>${content}<//>`;
}

/** Return what must be entered in the form for it to send `request`. */
function entriesOf({ ensemble, ...exact }, openApi, columns) {
  const request = plainValue(exact);
  const { model, task, seed, validation, quantiles, tags } = request;
  return {
    ...valuesOf(request, PLAIN_FIELDS),
    ...ensembleEntries(ensemble, specKinds(openApi, task), columns),
    model,
    task: task === "anomaly" ? undefined : task,
    seed: seed || undefined,
    "validation.method": validation.method === "auto" ? undefined : validation.method,
    quantiles: quantiles?.join(", "),
    tags: Array.isArray(tags) ? tags.join(", ") : typedText(tags),
  };
}

/** Asks for the target and the ensemble. All else has a default, and is folded away. */
function TrainingForm({ dataset, openApi, draft, initial }) {
  const { columns } = dataset;
  const fields = useFields(draft, initial);
  const { bind, values, set } = fields;
  const { target } = values;
  const nameRoute = withQuery(`${datasetRoute(dataset.id)}/model-name`, { target });
  const defaultName = useResource(nameRoute).data?.name;
  const task = target === undefined ? "anomaly" : values.task;
  const choice = ensembleChoice(specKinds(openApi, task), columns, values);

  // These describe one target, and would misread another.
  const retarget = (name) =>
    set({ target: name, task: undefined, metric: undefined, positive: undefined });
  const submit = async () =>
    post("jobs", {
      ...requestOf(values, PLAIN_FIELDS),
      dataset: dataset.id,
      model: values.model ?? defaultName ?? (await get(nameRoute)).name,
      task,
      ensemble: choice.spec(),
      quantiles: listed(values.quantiles)?.map(typedValue),
      tags: values.tags?.startsWith("{") ? typedValue(values.tags) : listed(values.tags),
    });
  return html`
    <${Form} label="Start training" submit=${submit} onDone=${openJob}>
      <div class="fields">
        <${SelectField}
          ...${bind("target")}
          choices=${columnChoices(columns)}
          blank="None: find anomalies"
          hint="The column to predict."
          onChange=${retarget}
        />
        <${NameField}
          ...${bind("model")}
          label="Model name"
          placeholder=${defaultName}
          hint="A name in use gets a new version."
        />
        <${NumberField} ...${bind("time_limit")} min="0" hint="Auto takes up to 60 by default." />
      </div>
      <${EnsemblePicker} choice=${choice} fields=${fields} />
      <${ColumnsSection} columns=${columns} fields=${fields} />
      <${TaskSection} fields=${fields} />
      <${ValidationSection} columns=${columns} fields=${fields} splits />
      <${ObjectiveSection} metrics=${wordsOf(trainingFields(openApi).metric)} fields=${fields} />
      <${RequirementsSection} columns=${columns} fields=${fields} />
      <${PublishingSection} fields=${fields} />
    <//>
  `;
}
