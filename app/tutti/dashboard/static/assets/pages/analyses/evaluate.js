// The form that scores stored versions on a dataset.

import { Checkbox, Checkboxes, columnChoices, SelectField } from "../../components/fields.js";
import { Form } from "../../components/forms.js";
import { Empty, Loaded } from "../../components/notices.js";
import { post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { html } from "../../core/preact.js";
import { getList, useResource } from "../../core/resources.js";
import { useAddress } from "../../core/router.js";
import { openJob } from "../jobs/labels.js";

/** A link may choose the `model` and the `version` in its query. */
export function EvaluationForm({ dataset }) {
  const { model, version } = useAddress().query;
  const linked = { model, versions: version ? [Number(version)] : [] };
  const fields = useFields(`evaluate/${dataset.id}/${model}/${version}`, linked);
  const submit = () =>
    post("analyses", { ...fields.values, kind: "evaluation", dataset: dataset.id });
  const form = ({ items: models }) => {
    if (models.length === 0) {
      return html`<${Empty} title="No models yet" about="Train one, or import one." />`;
    }
    return html`
      <${Form} label="Start the analysis" submit=${submit} onDone=${openJob}>
        <${EvaluationFields} models=${models} columns=${dataset.columns} fields=${fields} />
      <//>
    `;
  };
  return html`<${Loaded} of=${useResource("models", { load: getList })}>${form}<//>`;
}

/** Which versions are scored, and against what. */
function EvaluationFields({ models, columns, fields: { bind, values, set } }) {
  const versions = models.find(({ name }) => name === values.model)?.versions ?? [];
  const choices = columnChoices(columns);
  return html`
    <div class="fields">
      <${SelectField}
        ...${bind("model")}
        label="Model"
        choices=${models.map(({ name }) => [name, name])}
        blank="Choose one"
        required
        onChange=${(model) => set({ model, versions: [] })}
      />
      <${SelectField} ...${bind("target")} choices=${choices} blank="Each version's own" />
      <${SelectField}
        ...${bind("by")}
        choices=${choices}
        blank="None"
        hint="Adds scores for each of its values or ranges."
      />
      ${versions.length > 0 && html`
        <${Checkboxes}
          ...${bind("versions")}
          label="Versions, if not the live one"
          choices=${versions.map(({ version }) => [version, `v${version}`])}
        />
      `}
      <${Checkbox} ...${bind("importance")} hint="Shuffles every column in turn." />
    </div>
  `;
}
