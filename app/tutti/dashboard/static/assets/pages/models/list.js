// The list of models.

import { Heading, Link } from "../../components/layout.js";
import { Empty } from "../../components/notices.js";
import { PagedTable } from "../../components/tables.js";
import { count, words } from "../../core/format.js";
import { html } from "../../core/preact.js";
import { REFRESH_SECONDS } from "../../core/resources.js";
import { can } from "../../core/session.js";
import { modelRoute } from "../../core/urls.js";
import { headlineScores } from "../versions/scores.js";
import { VersionLink } from "./badges.js";
import { ImportButton } from "./import.js";
import { liveVersion, predicted } from "./versions.js";

/** Return a cell that describes a model's live version, and is blank without one. */
const ofLive = (describe) => (model) => liveVersion(model) && describe(liveVersion(model), model);

const COLUMNS = [
  { name: "Model", cell: ({ name }) => html`<${Link} to=${modelRoute(name)}>${name}<//>` },
  {
    name: "Live",
    cell: ofLive(({ version }, model) => html`<${VersionLink} ...${{ model, version }} />`),
  },
  { name: "Predicts", cell: ofLive(predicted) },
  { name: "Ensemble", cell: ofLive(({ kind }) => words(kind)) },
  { name: "Held-out score", cell: ofLive(({ metrics }) => headlineScores(metrics)[0]?.join(" ")) },
  { name: "Versions", numeric: true, cell: ({ versions }) => count(versions.length) },
];

/** Every model, with what its live version predicts and how well. */
export function ModelsPage() {
  const empty = html`
    <${Empty} title="No models yet" about="A model is served as soon as it has been trained.">
      ${can("train") && html`<${Link} to="datasets" class="button primary">Choose a dataset<//>`}
    <//>
  `;
  return html`
    <${Heading} title="Models" about="A model is a name, with a version for each training.">
      <${ImportButton} />
    <//>
    <${PagedTable}
      label="Models"
      route="models"
      columns=${COLUMNS}
      every=${REFRESH_SECONDS}
      empty=${empty}
    />
  `;
}
