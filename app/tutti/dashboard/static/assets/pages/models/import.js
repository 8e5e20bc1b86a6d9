// Adding a model file as a version.

import { DialogButton, FormDialog } from "../../components/dialogs.js";
import { NameField, ReasonField, SelectField, TextField } from "../../components/fields.js";
import { FileField } from "../../components/files.js";
import { Folded } from "../../components/forms.js";
import { post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { FIELDS } from "../../core/labels.js";
import { html } from "../../core/preact.js";
import { go } from "../../core/router.js";
import { can } from "../../core/session.js";
import { toast } from "../../core/toasts.js";
import { modelRoute, withQuery } from "../../core/urls.js";
import { DatasetField, ForceField } from "./fields.js";

const FORMATS = "From Tutti, or as XGBoost, LightGBM or CatBoost saved it";
/** An import has no contest with the live version. */
const PROMOTIONS = FIELDS.promote.choices.filter(([value]) => value !== "if_better");

/** For an admin: adds a version to the model `name`, or to one that the dialog asks for. */
export function ImportButton({ name }) {
  const label = name ? "Import a version" : "Import a model";
  return can("admin") && html`<${DialogButton} dialog=${ImportDialog} ...${{ label, name }} />`;
}

/** Asks for the file, and for what another library's file does not say. */
function ImportDialog({ name, label: title, onClose }) {
  const { values, bind } = useFields(null, { model: name });
  const { file, model, ...options } = values;
  const submit = async () => {
    const added = await post(withQuery(`${modelRoute(model)}/versions`, options), file);
    const state = added.aliases.includes("live") ? "and live" : "but not live";
    toast(`Version ${added.version} of ${added.model} is imported, ${state}.`);
  };
  const onDone = () => go(modelRoute(model));
  return html`
    <${FormDialog} label="Import" ...${{ title, submit, onDone, onClose }}>
      <${FileField} about=${FORMATS} ...${bind("file")} />
      ${!name && html`
        <${NameField}
          label="Model name"
          hint="A name in use gets a new version."
          required
          ...${bind("model")}
        />
      `}
      <${SelectField}
        blank="If it is the first version"
        choices=${PROMOTIONS}
        ...${bind("promote")}
      />
      ${values.promote && html`<${ForceField} ...${bind("force")} />`}
      <${ReasonField} ...${bind("reason")} />
      <${Folded} title="For another library's model">
        <${TextField}
          hint="In the order of its probabilities, such as no,yes"
          ...${bind("classes")}
        />
        <${DatasetField}
          hint="Held-out rows, for scores, intervals, explanations and drift."
          blank="None"
          ...${bind("dataset")}
        />
        <${TextField}
          hint="The column that it predicts."
          required=${Boolean(values.dataset)}
          ...${bind("target")}
        />
      <//>
    <//>
  `;
}
