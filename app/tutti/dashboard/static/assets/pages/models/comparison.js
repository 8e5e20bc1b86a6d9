// Comparing versions of one target: by their own held-out scores, or afresh on one dataset.

import { Bars } from "../../components/bars.js";
import { DialogButton, FormDialog } from "../../components/dialogs.js";
import { Checkboxes } from "../../components/fields.js";
import { Card } from "../../components/layout.js";
import { post } from "../../core/api.js";
import { useFields } from "../../core/drafts.js";
import { words } from "../../core/format.js";
import { metricsIn } from "../../core/metrics.js";
import { html } from "../../core/preact.js";
import { can } from "../../core/session.js";
import { openJob } from "../jobs/labels.js";
import { DatasetField, MetricField, useMetric } from "./fields.js";
import { liveVersion, versionChoices } from "./versions.js";

/** Bars of one metric. A version that was scored on other rows than the first is marked so. */
export function Comparison({ model, versions, limit }) {
  const scores = versions.map(({ metrics }) => metrics);
  const reference = versions.find(({ metrics }) => metricsIn([metrics]).length > 0);
  const metric = useMetric(scores, reference?.metric);
  if (versions.length < 2 || versions[0].task === "anomaly") return null;

  const isAlike = (each) =>
    each === reference || (each.folds_hash && each.folds_hash === reference.folds_hash);
  const entry = (each) => {
    const isLive = each === liveVersion(model);
    const value = each.metrics[metric.value];
    const mark = value == null || isAlike(each) ? "" : " *";
    const label = `v${each.version} · ${words(each.kind)}${isLive ? " (live)" : ""}${mark}`;
    return { label, value, tone: isLive ? "accent" : "soft" };
  };
  const hasUnlike = versions.some((each) => each.metrics[metric.value] != null && !isAlike(each));
  const evaluate = can("train") && html`
    <${DialogButton}
      label="Score on a dataset"
      dialog=${EvaluationDialog}
      ...${{ model, versions }}
    />
  `;
  return html`
    <${Card} title="Compare versions" actions=${evaluate}>
      ${reference
        ? html`
            <div class="fields"><${MetricField} ...${metric} /></div>
            <${Bars} entries=${versions.map(entry)} limit=${limit} />
          `
        : html`<p class="muted">None of them has held-out scores.</p>`}
      ${hasUnlike && html`
        <p class="muted">* Its rows or folds may differ from those of v${reference.version}.</p>
      `}
    <//>
  `;
}

/** Starts an evaluation of some versions on the same labelled rows, and opens its job. */
function EvaluationDialog({ model, versions, onClose }) {
  const firstTwo = versions.slice(0, 2).map(({ version }) => version);
  const { values, bind } = useFields(null, { versions: firstTwo });
  const submit = () => post("analyses", { kind: "evaluation", model: model.name, ...values });
  return html`
    <${FormDialog}
      title="Score on a dataset"
      about="The fairest comparison is on labelled rows that no version has learned from."
      label="Evaluate"
      onDone=${openJob}
      ...${{ submit, onClose }}
    >
      <${DatasetField} blank="Choose one" required ...${bind("dataset")} />
      <${Checkboxes} label="Versions" choices=${versionChoices(versions)} ...${bind("versions")} />
    <//>
  `;
}
