// A version's report. Each part shows nothing where it does not apply to the model.

import { Link, Stats } from "../../../components/layout.js";
import { Empty, Loaded, Notes } from "../../../components/notices.js";
import { getOrNull } from "../../../core/api.js";
import { duration } from "../../../core/format.js";
import { html } from "../../../core/preact.js";
import { useResource } from "../../../core/resources.js";
import { useQuery } from "../../../core/router.js";
import { versionRoute } from "../../../core/urls.js";
import { TrainAgainLink } from "../provenance.js";
import { headlineScores, ValidationChecks } from "../scores.js";
import { ClassChooser, ClassCurves, Confusion, Reliability } from "./classes.js";
import { Dependence, Importances } from "./columns.js";
import { Contributions, Diversity, Gain, Growth } from "./ensemble.js";
import { AnomalyScores, Residuals } from "./outputs.js";

/** The report tab. */
export function Report({ version }) {
  const route = versionRoute(version.model, version.version);
  const speed = ["One row takes", duration(version.latency_us / 1e6)];
  const none = html`
    <${Empty} title="This version has no report" about="An evaluation scores it on a dataset.">
      <${Link} to="${route}/score" class="button">Choose a dataset<//>
    <//>
  `;
  return html`
    <${Stats} figures=${[...headlineScores(version.metrics), speed]} />
    <${Loaded} of=${useResource(`${route}/report`, { load: getOrNull })}>
      ${(report) => (report ? html`<${Parts} version=${version} report=${report} />` : none)}
    <//>
  `;
}

/** The parts of a report. Those that are drawn for one class follow the query's `class`. */
function Parts({ version, report }) {
  const [wanted, choose] = useQuery("class");
  const labels = report.curves.map(({ label }) => label);
  const label = labels.find((each) => String(each) === wanted) ?? labels[0];
  const dependence = (curve) => html`<${Dependence} curve=${curve} label=${label} />`;
  const again = html`<${TrainAgainLink} dataset=${version.dataset} job=${version.job} />`;
  const importances = { rows: report.importances, ofScores: version.task === "anomaly" };
  return html`
    <${Notes} title="Findings" notes=${report.findings} actions=${again} />
    <${ValidationChecks} checks=${version.validation_checks} />
    <div class="grid">
      <${Gain} report=${report} quantiles=${version.quantiles} />
      <${Growth} report=${report} />
      <${Importances} title="Columns that matter" ...${importances} />
      <${Diversity} report=${report} />
      <${Contributions} report=${report} />
      <${Reliability} bins=${report.reliability} positive=${version.positive} />
      <${Residuals} residuals=${report.residuals} />
      <${AnomalyScores} scores=${report.anomaly_scores} />
    </div>
    <${Confusion} confusion=${report.confusion} classes=${version.classes} />
    <${ClassChooser} classes=${version.classes} ...${{ labels, label, choose }} />
    <div class="grid">
      <${ClassCurves} curve=${report.curves.find((curve) => curve.label === label)} />
      ${report.partial_dependence.map(dependence)}
    </div>
    <${Notes} title="How this was measured" notes=${report.notes} />
  `;
}
