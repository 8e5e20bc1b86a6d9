// The form that starts an analysis of a dataset.

import { columnChoices, SelectField } from "../../components/fields.js";
import { Form } from "../../components/forms.js";
import { Card, Heading } from "../../components/layout.js";
import { Loaded } from "../../components/notices.js";
import { post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { useQuery } from "../../core/router.js";
import { datasetRoute } from "../../core/urls.js";
import { datasetBreadcrumbs } from "../datasets/frame.js";
import { openJob } from "../jobs/labels.js";
import { KindField } from "../training/controls.js";
import { ensembleChoice, EnsemblePicker } from "../training/ensemble-picker.js";
import { readSettings, SettingField, settingsOf } from "../training/schema-fields.js";
import { analysisKinds, specKinds, trainingFields, useOpenApi } from "../training/schema.js";
import {
  ColumnsSection,
  TASK_FIELDS,
  TaskSection,
  ValidationSection,
} from "../training/task-sections.js";
import { requestOf } from "../training/values.js";
import { EvaluationForm } from "./evaluate.js";

/** The page at datasets/:id/analyse. Its query holds the `kind`. */
export function AnalysePage({ id }) {
  const [wanted, setKind] = useQuery("kind", "feature_selection");
  const content = (dataset, openApi) => {
    const kinds = analysisKinds(openApi);
    const schema = kinds.find(({ kind }) => kind === wanted) ?? kinds[0];
    const form = schema.kind === "evaluation" ? EvaluationForm : StudyForm;
    return html`
      <${Heading} title="Analyse" breadcrumbs=${datasetBreadcrumbs(dataset)} />
      <${Card}>
        <${KindField}
          name="kind"
          label="Analysis"
          kinds=${kinds}
          value=${schema.kind}
          onChange=${setKind}
        />
        <${form} key=${schema.kind} ...${{ dataset, openApi, schema }} />
      <//>
    `;
  };
  return html`<${Loaded} of=${[useResource(datasetRoute(id)), useOpenApi()]}>${content}<//>`;
}

/** The form of an analysis that fits models of its own, as its `schema` describes it. */
function StudyForm({ dataset: { id, columns }, openApi, schema }) {
  const fields = useFields(`analyse/${id}`, {
    target: columns.at(-1).name,
    "ensemble.kind": "random_forest",
  });
  const { bind, values } = fields;
  // The fields that training has too are in the sections, and `base` follows from the ensemble.
  const isOwn = ({ field }) => !(field in trainingFields(openApi)) && field !== "base";
  const settings = settingsOf(schema, "", { columns, learners: [] }).filter(isOwn);
  const refittable = specKinds(openApi, values.task).filter(({ role }) => role !== "search");
  const takesAnySpec = Boolean(schema.properties.ensemble?.discriminator);
  const choice = takesAnySpec ? ensembleChoice(refittable, columns, values) : undefined;

  const submit = () =>
    post("analyses", {
      ...requestOf(values, ["target", ...TASK_FIELDS]),
      ...readSettings(settings, values),
      kind: schema.kind,
      dataset: id,
      ensemble: choice?.spec(),
    });
  return html`
    <${Form} label="Start the analysis" submit=${submit} onDone=${openJob}>
      <div class="fields">
        <${SelectField} ...${bind("target")} choices=${columnChoices(columns)} />
        ${settings.map((setting) => html`<${SettingField} setting=${setting} fields=${fields} />`)}
      </div>
      ${choice && html`<${EnsemblePicker} choice=${choice} fields=${fields} />`}
      <${ColumnsSection} columns=${columns} fields=${fields} />
      <${TaskSection} fields=${fields} />
      <${ValidationSection} columns=${columns} fields=${fields} />
    <//>
  `;
}
