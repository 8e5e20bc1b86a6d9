"""Assemble a version's report from what training and validation already computed."""

from dataclasses import replace

import numpy as np

from tutti.analysis.importance import (
    ColumnFeatures,
    explained_alone,
    features_by_column,
    permutation_importance,
    score_sensitivity,
)
from tutti.analysis.report import curves
from tutti.analysis.report.findings import findings
from tutti.analysis.report.held_out import HeldOutProbe, prediction_budget
from tutti.analysis.report.members import Gains, MemberComparison
from tutti.analysis.report.partial_dependence import partial_dependence
from tutti.analysis.report.staged_scores import staged_scores
from tutti.metrics.row_losses import GroundTruth, error_reduction
from tutti.model.model import Model
from tutti.schemas.report import Gain, Importance, Report
from tutti.spec.ensembles import HeterogeneousEnsemble
from tutti.training.core.data import TrainingSet
from tutti.training.train import Trained

IMPORTANCE_SHARE, DEPENDENCE_SHARE = 5 / 8, 1 / 4
"""Of the prediction budget."""
SHUFFLED_ROWS = (48, 2_000)
MIN_COLUMNS = 5
SCREENED_ROWS = (128, 512)
SCREEN_LAG = 8
LEAK_SHARE = 0.95
LEAK_ROWS = 30
RARE_SHARE = 0.15

NOT_VALIDATED = "No rows were held out, so nothing here says how well the model does on new rows."
ON_REQUEST = "An 'evaluation' analysis with 'importance' measures them all."


def build_report(trained: Trained) -> Report:
    """Return the report for a trained model. It fits nothing, and predicts only within a budget."""
    model, data, out_of_fold = trained.model, trained.data, trained.out_of_fold
    rng = np.random.default_rng(model.card.seed)
    fits = max(1, len(out_of_fold.fold_models)) if out_of_fold else 1
    budget = prediction_budget(trained.spec, len(data), fits)
    # Few rows leave many ratios undefined. They come out as NaN, and are reported as null.
    with np.errstate(all="ignore"):
        if model.card.task == "anomaly":
            return _for_anomalies(model, data, budget, rng)
        ranked, leak = _screen(data, rng)
        if out_of_fold is None or not len(out_of_fold.positions):
            return Report(findings=[NOT_VALIDATED, *findings(Report(), leak)])
        report = _for_target(model, HeldOutProbe(data, out_of_fold, budget, rng), ranked)
    found = findings(report, leak, heterogeneous=_is_heterogeneous(model))
    return report.model_copy(update={"findings": [*trained.findings, *found]})


def _is_heterogeneous(model: Model) -> bool:
    return isinstance(model.card.ensemble, HeterogeneousEnsemble)


def _for_target(model: Model, probe: HeldOutProbe, ranked: ColumnFeatures) -> Report:
    out_of_fold, classes = probe.out_of_fold, model.card.classes or []
    truth = probe.truth.take(out_of_fold.positions)
    outputs, labels = out_of_fold.predictions
    compared = MemberComparison.collect(probe, model.root, homogeneous=not _is_heterogeneous(model))
    members = compared if compared is not None and compared.size > 1 else None
    importances, notes = _importances(probe, ranked)
    if members is not None:
        notes.append(
            f"Members were compared on {len(members.truth):,} held-out rows. "
            f"{len(members.listed)} of {members.size:,} are listed."
        )
    stages, remarks = staged_scores(probe, compared)
    budget = _share_of(probe.budget, DEPENDENCE_SHARE, len(model.encoder.features))
    dependence, sampled = partial_dependence(model, probe, importances, budget)
    return Report(
        measure=truth.measure,
        held_out_rows=len(truth),
        gain=_gain(probe, truth, members),
        members=members.parts() if members else [],
        growth=stages,
        diversity=members.diversity() if members else None,
        confusion=curves.confusion(truth, labels, classes) if classes else None,
        curves=curves.rankings(truth, outputs, classes, model.positive) if classes else [],
        reliability=curves.reliability(truth, outputs, model.positive) if classes else None,
        residuals=None if classes else curves.residuals(truth, outputs[:, 0], probe.rng),
        importances=importances,
        partial_dependence=dependence,
        notes=notes + sampled + remarks,
    )


def _gain(probe: HeldOutProbe, truth: GroundTruth, members: MemberComparison | None) -> Gain:
    """Score the model and a constant. A vote, blend or stack is scored on its members' rows."""
    predictions, gains = probe.out_of_fold.predictions, Gains()
    if members is not None:
        at = np.searchsorted(probe.out_of_fold.positions, members.truth.positions)
        gains = members.gains(predictions.take(at))
        if not members.homogeneous:
            truth, predictions = members.truth, predictions.take(at)
    ensemble, constant = truth.scores(predictions), truth.scores(truth.constant())
    return Gain(
        ensemble=ensemble,
        constant=constant,
        over_constant=error_reduction(ensemble[truth.measure], constant[truth.measure]),
        **gains._asdict(),
    )


def _screen(data: TrainingSet, rng: np.random.Generator) -> tuple[ColumnFeatures, str | None]:
    """Return all columns, the most predictive alone first, and any that looks like a leak."""
    features = data.table.features
    columns = features_by_column(features)
    truth = GroundTruth.of(data.y, data.weights, data.table.outputs)
    truth = truth.draw(int(np.clip(len(data) // 8, *SCREENED_ROWS)), rng)
    if len(truth) < LEAK_ROWS or len(columns) < 2:
        return columns, None
    x = data.table.x.take(data.rows[truth.positions], axis=0)
    alone = explained_alone(x, truth, SCREEN_LAG)
    order = np.argsort(-alone, stable=True)
    ranked = {features[at].column: columns[features[at].column] for at in order}
    # An external member's column is meant to predict the target, so only features can leak.
    learned = order[np.isin(order, data.columns)][:1]
    if len(learned) and explained_alone(x[:, learned], truth, max_lag=1)[0] >= LEAK_SHARE:
        return ranked, features[learned[0]].column
    return ranked, None


def _importances(probe: HeldOutProbe, ranked: ColumnFeatures) -> tuple[list[Importance], list[str]]:
    if not len(probe.held_out) or not ranked:
        return [], []
    budget = _share_of(probe.budget, IMPORTANCE_SHARE, len(probe.data.table.features))
    columns, rows = _affordable(ranked, budget)
    # By squared error: a shuffled row that is predicted as 0 would swamp a deviance.
    truth = replace(probe.draw(probe.held_out, rows), loss=None)
    others = probe.x(probe.rng.integers(len(probe.data), size=len(truth)))
    found = permutation_importance(probe.predict, probe.x(truth.positions), others, truth, columns)
    notes = [f"Importances were measured on {len(truth):,} held-out rows."]
    if len(columns) < len(ranked):
        notes.append(
            f"Of {len(ranked):,} columns, only the {len(columns)} that best predict the "
            f"target alone were shuffled. {ON_REQUEST}"
        )
    return found, notes


def _share_of(budget: int, share: float, width: int) -> int:
    """Return how many rows of this width a share of the budget pays for."""
    return int(budget * share) // (1 + width // 1_500)


def _affordable(columns: ColumnFeatures, budget: int) -> tuple[ColumnFeatures, int]:
    """Return the first columns that the budget allows, and how many rows to permute each on."""
    count = min(len(columns), max(MIN_COLUMNS, budget // SHUFFLED_ROWS[0]))
    rows = int(np.clip(budget // (count + 1), *SHUFFLED_ROWS))
    return dict(list(columns.items())[:count]), rows


def _for_anomalies(
    model: Model, data: TrainingSet, budget: int, rng: np.random.Generator
) -> Report:
    x, every = data.table.x, features_by_column(data.table.features)
    drawn = x[rng.choice(data.rows, min(len(data), budget // 2), replace=False)]
    scores, flags = model.decide(drawn)
    share = IMPORTANCE_SHARE + DEPENDENCE_SHARE
    columns, rows = _affordable(every, _share_of(budget, share, x.shape[1]))
    notes = ["Scores are those of training rows: anomaly detection has no target to validate on."]
    importances = []
    if len(columns) == len(every):
        # The most anomalous rows, since users ask what set those apart.
        top = drawn[np.argsort(-scores[:, 1], stable=True)[: min(rows, 1 + len(drawn) // 10)]]
        others = x[rng.choice(data.rows, len(top))]
        importances = score_sensitivity(lambda x, _: model.root.predict(x), top, others, columns)
    else:
        notes.append("There are too many columns to shuffle. Use 'explain' on the flagged rows.")
    flagged = (flags == 1).mean()
    found = [f"It flags {flagged:.1%} of {len(drawn):,} sampled training rows."]
    if flagged > RARE_SHARE:
        found.append("That is many for anomalies: set 'contamination' to the share you expect.")
    return Report(
        anomaly_scores=curves.histogram(scores[:, 1]),
        importances=importances,
        notes=notes,
        findings=found,
    )
