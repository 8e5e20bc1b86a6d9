// Moving `live`. A dialog holds on to the state that it described when it opened, and sends that
// as `from_version`, so that neither a retry nor someone else's change can alter what it does.

import { DialogButton, FormDialog } from "../../components/dialogs.js";
import { ReasonField } from "../../components/fields.js";
import { post, put } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { html, useState } from "../../core/preact.js";
import { REFRESH_SECONDS, useResource } from "../../core/resources.js";
import { can } from "../../core/session.js";
import { toast } from "../../core/toasts.js";
import { aliasRoute, modelRoute } from "../../core/urls.js";
import { ForceField } from "./fields.js";

const announce = (live) => toast(`Version ${live.version} is now live.`);

/** Makes a version live, unless it is already. */
export function PromoteButton({ model, version, ...button }) {
  return can("train") && version !== model.aliases.live?.version && html`
    <${DialogButton} label="Promote" dialog=${PromoteDialog} ...${{ model, version, ...button }} />
  `;
}

/** Says what a promotion replaces, and asks why. */
function PromoteDialog({ model, version, ...dialog }) {
  const [live] = useState(model.aliases.live);
  const { values, bind } = useFields(null);
  const submit = async () => {
    const request = { version, from_version: live?.version, ...values };
    announce(await put(aliasRoute(model.name, "live"), request));
  };
  const about = live
    ? `It replaces version ${live.version}, and ends any canary or shadow. You can roll back.`
    : "It answers every request that names no version.";
  return html`
    <${FormDialog} title="Make version ${version} live?" ...${{ about, submit, ...dialog }}>
      <${ReasonField} ...${bind("reason")} />
      <${ForceField} ...${bind("force")} />
    <//>
  `;
}

/** Returns `live` to the version that it had before, if it had one. */
export function RollbackButton({ model: { name, aliases } }) {
  const route = can("train") && aliases.live && `${aliasRoute(name, "live")}/history?limit=1`;
  const { data: history } = useResource(route, { every: REFRESH_SECONDS });
  return history?.rollback_to && html`
    <${DialogButton} label="Roll back" dialog=${RollbackDialog} ...${{ name, history }} />
  `;
}

/** Names the version that a rollback gives, and asks why. */
function RollbackDialog({ name, history, onClose }) {
  const [{ items: [live], rollback_to: earlier }] = useState(history);
  const { values, bind } = useFields(null);
  const submit = async () => {
    announce(await post(`${modelRoute(name)}/rollback`, { from_version: live.version, ...values }));
  };
  const about =
    earlier === live.version
      ? `Version ${earlier} stays live, and any canary or shadow ends.`
      : `It replaces version ${live.version}, and has no canary or shadow.`;
  return html`
    <${FormDialog}
      title="Roll ${name} back to version ${earlier}?"
      label="Roll back"
      ...${{ about, submit, onClose }}
    >
      <${ReasonField} ...${bind("reason")} />
    <//>
  `;
}
