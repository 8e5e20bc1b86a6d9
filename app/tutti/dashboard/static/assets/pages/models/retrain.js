// Repeating the live version's training on newer data.

import { DialogButton, FormDialog } from "../../components/dialogs.js";
import { Checkbox, ReasonField, SelectField } from "../../components/fields.js";
import { getOrNull, post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { can } from "../../core/session.js";
import { logRoute, modelRoute } from "../../core/urls.js";
import { openJob } from "../jobs/labels.js";
import { DatasetField } from "./fields.js";
import { liveVersion } from "./versions.js";

/** Starts a retrain. Another library's model has no training to repeat. */
export function RetrainButton({ model }) {
  const live = liveVersion(model);
  return can("train") && live && live.kind !== "imported" && html`
    <${DialogButton} label="Retrain" dialog=${RetrainDialog} name=${model.name} live=${live} />
  `;
}

/** Asks for the data to learn from, and opens the job. */
function RetrainDialog({ name, live, onClose }) {
  const { values, bind } = useFields(null, { promote: "if_better" });
  const { data: log } = useResource(logRoute(name), { load: getOrNull });
  return html`
    <${FormDialog}
      title="Retrain ${name}"
      about="The new version is trained with the settings of version ${live.version}."
      label="Retrain"
      submit=${() => post(`${modelRoute(name)}/retrain`, values)}
      onDone=${openJob}
      onClose=${onClose}
    >
      <${DatasetField} blank="Its dataset's newest upload" ...${bind("dataset")} />
      ${log?.outcomes > 0 && html`
        <${Checkbox}
          hint="Adds the rows of the prediction log whose outcome is known."
          ...${bind("include_outcomes")}
        />
      `}
      <${SelectField} ...${bind("promote")} />
      <${ReasonField} ...${bind("reason")} />
    <//>
  `;
}
