// The form that starts a training job on a dataset.

import { columnChoices, NumberField, SelectField, TextField } from "../../components/fields.js";
import { Form } from "../../components/forms.js";
import { Card, Heading } from "../../components/layout.js";
import { Loaded } from "../../components/notices.js";
import { get, post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { useAddress } from "../../core/router.js";
import { path, withQuery } from "../../core/urls.js";
import { datasetBreadcrumbs, datasetRoute } from "../datasets/heading.js";
import { openJob } from "../jobs/labels.js";
import { ensembleChoice, EnsemblePicker } from "./ensemble-picker.js";
import { specKinds, trainingFields, useOpenApi, wordsOf } from "./schema.js";
import { ColumnsSection, TASK_FIELDS, TaskSection, ValidationSection } from "./task-sections.js";
import {
  ObjectiveSection,
  PublishingSection,
  RequirementsSection,
  TRAINING_FIELDS,
} from "./training-sections.js";
import { listed, requestOf, typedValue } from "./values.js";

/** The page at datasets/:id/train. Its query may name a `model` and that model's `target`. */
export function TrainPage({ id }) {
  const content = (dataset, openApi) => html`
    <${Heading} title="Train a model" breadcrumbs=${datasetBreadcrumbs(dataset)} />
    <${Card}><${TrainingForm} dataset=${dataset} openApi=${openApi} /><//>
  `;
  return html`<${Loaded} of=${[useResource(datasetRoute(id)), useOpenApi()]}>${content}<//>`;
}

/** Asks for the target and the ensemble. All else has a default, and is folded away. */
function TrainingForm({ dataset, openApi }) {
  const { columns } = dataset;
  const { model, target: linked = model ? undefined : columns.at(-1).name } = useAddress().query;
  const fields = useFields(`train/${dataset.id}`, { model, target: linked });
  const { bind, values } = fields;
  const { target } = values;
  const nameRoute = withQuery(path`datasets/${dataset.id}/model-name`, { target });
  const defaultName = useResource(nameRoute).data?.name;
  const task = target === undefined ? "anomaly" : values.task;
  const choice = ensembleChoice(specKinds(openApi, task), columns, values);

  const submit = async () =>
    post("jobs", {
      ...requestOf(values, ["target", "time_limit", ...TASK_FIELDS, ...TRAINING_FIELDS]),
      dataset: dataset.id,
      model: values.model ?? defaultName ?? (await get(nameRoute)).name,
      task,
      ensemble: choice.spec(),
      quantiles: listed(values.quantiles)?.map(typedValue),
      tags: listed(values.tags),
    });
  return html`
    <${Form} label="Start training" submit=${submit} onDone=${openJob}>
      <div class="fields">
        <${SelectField}
          ...${bind("target")}
          choices=${columnChoices(columns)}
          blank="None: find anomalies"
          hint="The column to predict."
        />
        <${TextField}
          ...${bind("model")}
          label="Model name"
          placeholder=${defaultName}
          pattern="[A-Za-z0-9][A-Za-z0-9._\\-]*"
          title="Letters, digits, dots, hyphens and underscores"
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
