// A model's aliases: where each points, its canary and shadow, and how it came to.

import { DeleteButton } from "../../components/delete-button.js";
import { DialogButton } from "../../components/dialogs.js";
import { Card, Facts, Link } from "../../components/layout.js";
import { Empty } from "../../components/notices.js";
import { PagedTable } from "../../components/tables.js";
import { dateTime, percent } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { REFRESH_SECONDS } from "../../core/resources.js";
import { can } from "../../core/session.js";
import { aliasRoute, withQuery } from "../../core/urls.js";
import { AliasDialog, EndDialog } from "./alias-dialogs.js";
import { VersionLink } from "./badges.js";
import { modelPage } from "./frame.js";

const ACTIONS = {
  set: "Set",
  rollback: "Rolled back",
  train: "Trained",
  import: "Imported",
  delete: "Removed",
};

/** Each alias, `live` first, and for a role that may change them, their history. */
export const RolloutsPage = modelPage(({ model }) => {
  const { live, ...others } = model.aliases;
  const aliases = [live, ...Object.values(others)].filter(Boolean);
  const card = (alias) => html`<${AliasCard} key=${alias.alias} ...${{ model, alias }} />`;
  return html`
    ${aliases.length > 0
      ? html`<div class="grid">${aliases.map(card)}</div>`
      : html`<${Empty} title="No aliases" about="Until one is live, callers name a version." />`}
    ${can("train") && html`
      <div class="actions">
        ${model.versions.length > 0 && html`
          <${DialogButton} label="Add an alias" dialog=${AliasDialog} model=${model} />
        `}
        <${Link} to=${withQuery("audit", { model: model.name })} class="button">Audit log<//>
      </div>
      ${aliases.map(({ alias }) => html`<${History} key=${alias} ...${{ model, alias }} />`)}
    `}
  `;
});

/** Which versions answer an alias's requests, with the buttons that change that. */
function AliasCard({ model, alias }) {
  const { alias: name, canary, shadow } = alias;
  const link = (version) => html`<${VersionLink} ...${{ model, version }} />`;
  const answering = (version, share) => html`${link(version)}, ${percent(share)} of requests`;
  const facts = [
    ["Answers", answering(alias.version, 1 - (canary?.share ?? 0))],
    ["Canary", canary ? answering(canary.version, canary.share) : "None"],
    ["Shadow", shadow ? link(shadow) : "None"],
    ["Since", dateTime(alias.updated_at)],
  ];
  const about =
    name === "live" ? "Requests that name no version." : `Requests with ?version=${name}`;
  return html`
    <${Card} title=${name} about=${about}>
      <${Facts} facts=${facts} />
      ${can("train") && html`<${AliasActions} ...${{ model, alias }} />`}
    <//>
  `;
}

/** Change an alias, end its canary or shadow, or remove it. */
function AliasActions({ model, alias }) {
  const name = alias.alias;
  const end = (part) => alias[part] && html`
    <${DialogButton} label="End the ${part}" dialog=${EndDialog} ...${{ alias, part }} />
  `;
  return html`
    <div class="actions">
      <${DialogButton}
        label="Change"
        class="primary"
        dialog=${AliasDialog}
        ...${{ model, alias }}
      />
      ${end("canary")}
      ${end("shadow")}
      ${name !== "live" && html`
        <${DeleteButton}
          label="Remove"
          title="Remove the alias ${name}?"
          about="Requests that name it get errors. Its versions are kept."
          route=${aliasRoute(model.name, name)}
          done="The alias ${name} is removed."
        />
      `}
    </div>
  `;
}

/** Every change to an alias, newest first. */
function History({ model, alias }) {
  const columns = [
    { name: "When", cell: (change) => dateTime(change.updated_at) },
    { name: "Change", cell: ({ action }) => ACTIONS[action] ?? action },
    { name: "Version", cell: ({ version }) => html`<${VersionLink} ...${{ model, version }} />` },
    {
      name: "Canary",
      cell: ({ canary }) => canary && `v${canary.version}, ${percent(canary.share)}`,
    },
    { name: "Shadow", cell: ({ shadow }) => shadow && `v${shadow}` },
    { name: "By", cell: ({ actor }) => actor },
    { name: "Reason", cell: ({ reason }) => reason },
  ];
  const label = `History of ${alias}`;
  const route = `${aliasRoute(model.name, alias)}/history`;
  return html`
    <h2 class="section">${label}</h2>
    <${PagedTable} every=${REFRESH_SECONDS} ...${{ label, route, columns }} />
  `;
}
