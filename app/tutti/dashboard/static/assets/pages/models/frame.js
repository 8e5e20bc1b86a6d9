// What a model's pages share: loading it, its heading and its tabs.

import { DeleteButton } from "../../components/delete-button.js";
import { Heading, Tabs } from "../../components/layout.js";
import { Loaded } from "../../components/notices.js";
import { counted } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { REFRESH_SECONDS, useResource } from "../../core/resources.js";
import { go } from "../../core/router.js";
import { can } from "../../core/session.js";
import { modelRoute } from "../../core/urls.js";
import { RetrainButton } from "./retrain.js";
import { RollbackButton } from "./rollout-buttons.js";

/** Return the page that shows the component `View`, which gets the `model`, under the heading. */
export function modelPage(View) {
  return ({ name }) => html`
    <${Loaded} of=${useResource(modelRoute(name), { every: REFRESH_SECONDS })}>
      ${(model) => html`<${ModelHeading} model=${model} /><${View} model=${model} />`}
    <//>
  `;
}

/** A model's name, its live version, its main actions, and the tabs that the role may open. */
function ModelHeading({ model }) {
  const { live } = model.aliases;
  const route = modelRoute(model.name);
  const tabs = [
    [route, "Versions"],
    [`${route}/rollouts`, "Rollouts"],
    can("train") && [`${route}/traffic`, "Traffic"],
    can("train") && [`${route}/accuracy`, "Accuracy"],
  ];
  return html`
    <${Heading}
      title=${model.name}
      breadcrumbs=${[["models", "Models"]]}
      about=${live ? `Version ${live.version} is live.` : "No version is live."}
    >
      <${DeleteModelButton} model=${model} />
      <${RollbackButton} model=${model} />
      <${RetrainButton} model=${model} />
    <//>
    <${Tabs} tabs=${tabs} />
  `;
}

/** For an admin: deletes a whole model. */
function DeleteModelButton({ model: { name, versions } }) {
  const lost = `Its ${counted(versions.length, "version")} and its prediction log are deleted`;
  return can("admin") && html`
    <${DeleteButton}
      label="Delete model"
      class="quiet"
      title="Delete ${name}?"
      about="${lost}, and its callers get errors. This cannot be undone."
      route=${modelRoute(name)}
      done="Deleted ${name}."
      onDone=${() => go("models")}
    />
  `;
}
