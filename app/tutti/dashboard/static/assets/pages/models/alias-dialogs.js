// Pointing an alias, with its canary and shadow. As in rollout-buttons.js, each dialog holds on to
// the alias as it was when it opened.

import { FormDialog } from "../../components/dialogs.js";
import { NameField, NumberField, ReasonField, SelectField } from "../../components/fields.js";
import { Problem, put } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { html, useState } from "../../core/preact.js";
import { toast } from "../../core/toasts.js";
import { aliasRoute } from "../../core/urls.js";
import { ForceField } from "./fields.js";
import { inUseFirst, versionChoices } from "./versions.js";

const USUAL_SHARE = 0.1;

/** Sets where `alias` points, or without one makes a new alias. */
export function AliasDialog({ onClose, ...opened }) {
  const [{ model, alias }] = useState(opened);
  const { values, bind } = useFields(null, entriesOf(model, alias));
  const submit = async () => {
    if (!alias && Object.hasOwn(model.aliases, values.alias)) {
      const detail = "Choose another name, or change that alias.";
      throw new Problem({ title: `There is an alias ${values.alias} already`, detail });
    }
    await put(aliasRoute(model.name, values.alias), aliasRequest(values, alias));
    toast(`The alias ${values.alias} is saved.`);
  };
  const choices = versionChoices(model.versions);
  const others = choices.filter(([number]) => number !== values.version);
  const title = alias ? `Change ${alias.alias}` : "Add an alias";
  return html`
    <${FormDialog} label="Save" ...${{ title, submit, onClose }}>
      ${!alias && html`<${NameField} label="Alias" required ...${bind("alias")} />`}
      <${SelectField} label="Version" choices=${choices} ...${bind("version")} />
      <${SelectField}
        label="Canary"
        hint="It answers a share of the requests."
        blank="None"
        choices=${others}
        ...${bind("canary.version")}
      />
      ${other(values, "canary.version") && html`
        <${NumberField} label="Share in percent" required min="0" max="100" ...${bind("percent")} />
      `}
      <${SelectField}
        label="Shadow"
        hint="It predicts the same rows, only for comparison."
        blank="None"
        choices=${others}
        ...${bind("shadow")}
      />
      <${ReasonField} ...${bind("reason")} />
      <${ForceField} ...${bind("force")} />
    <//>
  `;
}

function entriesOf(model, alias) {
  return {
    alias: alias?.alias,
    version: alias?.version ?? inUseFirst(model)[0].version,
    "canary.version": alias?.canary?.version,
    percent: Number((100 * (alias?.canary?.share ?? USUAL_SHARE)).toPrecision(12)),
    shadow: alias?.shadow,
  };
}

/** Return the version in a field, unless it has since been chosen as the alias's own. */
const other = (values, field) => (values[field] === values.version ? null : values[field]);

function aliasRequest(values, alias) {
  const { version, percent, reason, force } = values;
  const canary = other(values, "canary.version");
  return {
    version,
    canary: canary && { version: canary, share: percent / 100 },
    shadow: other(values, "shadow"),
    from_version: alias?.version,
    reason,
    force,
  };
}

/** Ends an alias's `part`, "canary" or "shadow", and keeps the rest. */
export function EndDialog({ part, onClose, ...opened }) {
  const [{ model, alias, version, canary, shadow }] = useState(opened.alias);
  const { values, bind } = useFields(null);
  const submit = async () => {
    const kept = { version, canary, shadow, [part]: null };
    // What is kept was accepted before, perhaps by force.
    await put(aliasRoute(model, alias), { ...kept, from_version: version, force: true, ...values });
    toast(`The ${part} has ended.`);
  };
  return html`
    <${FormDialog}
      title="End the ${part} of ${alias}?"
      about="The alias stays at version ${version}."
      label="End the ${part}"
      ...${{ submit, onClose }}
    >
      <${ReasonField} ...${bind("reason")} />
    <//>
  `;
}
