// Repeating the live version's training on newer data.

import { DialogButton, FormDialog } from "../../components/dialogs.js";
import { Checkbox, SelectField } from "../../components/fields.js";
import { post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { html } from "../../core/preact.js";
import { go } from "../../core/router.js";
import { can } from "../../core/session.js";
import { path } from "../../core/urls.js";
import { DatasetField, ReasonField } from "./fields.js";
import { liveVersion, modelRoute } from "./versions.js";

const PROMOTIONS = [
  ["if_better", "If it is better"],
  [true, "Yes"],
  [false, "No"],
];

/** Starts a retrain. Another library's model has no training to repeat. */
export function RetrainButton({ model }) {
  const live = liveVersion(model);
  return can("train") && live && live.kind !== "imported" && html`
    <${DialogButton} label="Retrain">
      ${(onClose) => html`<${RetrainDialog} name=${model.name} ...${{ live, onClose }} />`}
    <//>
  `;
}

/** Asks for the data to learn from, and opens the job. */
function RetrainDialog({ name, live, onClose }) {
  const { values, bind } = useFields(null, { promote: "if_better" });
  return html`
    <${FormDialog}
      title="Retrain ${name}"
      about="The new version is trained with the settings of version ${live.version}."
      label="Retrain"
      submit=${() => post(`${modelRoute(name)}/retrain`, values)}
      onDone=${(job) => go(path`jobs/${job.id}`)}
      onClose=${onClose}
    >
      <${DatasetField} label="Dataset" blank="The newest upload of its own" ...${bind("dataset")} />
      <${Checkbox}
        label="Also learn from outcomes"
        hint="Adds the rows of the prediction log whose outcome is known."
        ...${bind("include_outcomes")}
      />
      <${SelectField} label="Make it live" choices=${PROMOTIONS} ...${bind("promote")} />
      <${ReasonField} ...${bind("reason")} />
    <//>
  `;
}
