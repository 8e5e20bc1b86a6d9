// Deleting something, with a reason for the audit log.

import { remove } from "../core/api.js";
import { useFields } from "../core/drafts.js";
import { html } from "../core/preact.js";
import { toast } from "../core/toasts.js";
import { withQuery } from "../core/urls.js";
import { DialogButton, FormDialog } from "./dialogs.js";
import { ReasonField } from "./fields.js";

/** A button that asks first, then deletes what is at `route` and says `done`. */
export function DeleteButton(properties) {
  return html`<${DialogButton} dialog=${DeleteDialog} ...${properties} />`;
}

/** Asks for the reason of a deletion. */
function DeleteDialog({ route, done, ...dialog }) {
  const { values, bind } = useFields(null);
  const submit = async () => {
    await remove(withQuery(route, values));
    toast(done);
  };
  return html`
    <${FormDialog} danger submit=${submit} ...${dialog}><${ReasonField} ...${bind("reason")} /><//>
  `;
}
