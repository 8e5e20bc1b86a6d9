// A version's pages, which share a heading and tabs.

import { Heading, Tabs } from "../../components/layout.js";
import { Loaded } from "../../components/notices.js";
import { counted, words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { useResource } from "../../core/resources.js";
import { go } from "../../core/router.js";
import { can } from "../../core/session.js";
import { modelRoute, versionRoute } from "../../core/urls.js";
import { AliasBadges } from "../models/badges.js";
import { PromoteButton } from "../models/rollout-buttons.js";
import { DeleteVersionButton, ExportButton } from "../models/version-buttons.js";
import { Details } from "./details.js";
import { DatasetLink, validationText } from "./provenance.js";
import { Report } from "./report/report.js";
import { Scoring } from "./scoring.js";
import { Trial } from "./trial/trial.js";

/** Return a page that shows the component `View` for the version that its address names. */
function versionPage(View) {
  return function VersionPage({ name, version: number }) {
    const resources = [useResource(modelRoute(name)), useResource(versionRoute(name, number))];
    const content = (model, version) => html`
      <${VersionHeading} model=${model} version=${version} />
      <${View} version=${version} />
    `;
    return html`<${Loaded} of=${resources}>${content}<//>`;
  };
}

/** A version's first page: the report, or the details for a role that may not read it. */
export const VersionPage = versionPage(
  (properties) => html`<${can("train") ? Report : Details} ...${properties} />`,
);

/** The pages of the other tabs. */
export const [TrialPage, ScoringPage, DetailsPage] = [Trial, Scoring, Details].map(versionPage);

/** What a version is, what can be done to it, and its tabs. */
function VersionHeading({ model, version }) {
  const parent = modelRoute(model.name);
  const route = versionRoute(model.name, version.version);
  const subject = { model, version: version.version };
  const tabs = [
    [route, can("train") ? "Report" : "Details"],
    [`${route}/try`, "Try a row"],
    [`${route}/score`, "Score a file"],
    can("train") && [`${route}/details`, "Details"],
  ];
  return html`
    <${Heading}
      title="${model.name} · version ${version.version}"
      breadcrumbs=${[["models", "Models"], [parent, model.name]]}
      badges=${html`<${AliasBadges} ...${subject} />`}
      about=${html`<${Summary} version=${version} />`}
    >
      <${ExportButton} ...${subject} />
      <${DeleteVersionButton} ...${subject} onDone=${() => go(parent)} />
      <${PromoteButton} ...${subject} class="primary" />
    <//>
    <${Tabs} tabs=${tabs} />
  `;
}

/** One line on what a version predicts, and from what it learned that. */
function Summary({ version }) {
  const { ensemble, task, target, dataset, rows_used: rows } = version;
  const source = dataset && can("train") && html` of <${DatasetLink} id=${dataset} />`;
  const parts = [
    words(ensemble.kind),
    task === "anomaly" ? "Finds anomalies" : target && `Predicts ${target}`,
    rows > 0 && [counted(rows, "row"), source],
    task !== "anomaly" && ensemble.kind !== "imported" && validationText(version),
  ];
  return parts.filter(Boolean).map((part, index) => [index > 0 && " · ", part]);
}
