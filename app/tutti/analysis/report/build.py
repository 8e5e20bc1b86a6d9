"""Assemble a version's report from what training and validation already made."""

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
from tutti.analysis.report.members import Leads, MemberComparison
from tutti.analysis.report.staged_scores import staged_scores
from tutti.metrics.row_losses import GroundTruth, error_reduction
from tutti.model.model import Model
from tutti.schemas.report import Gain, Importance, Report
from tutti.training.core.data import TrainingSet
from tutti.training.train import Trained

SHUFFLED_ROWS = (48, 2_000)
LEAST_COLUMNS = 5
SCREENED_ROWS = (128, 512)
SCREEN_REACH = 8
LEAK_SHARE = 0.95
LEAK_ROWS = 30
RARE_SHARE = 0.2

NOT_VALIDATED = "No rows were held out, so nothing here says how well the model does on new rows."
ON_REQUEST = "An 'evaluation' analysis with 'importance' measures them all."


def build_report(trained: Trained) -> Report:
    model, data, evidence = trained.model, trained.data, trained.out_of_fold
    rng = np.random.default_rng(model.card.seed)
    fits = max(1, len(evidence.fold_models)) if evidence else 1
    budget = prediction_budget(model.card.ensemble, len(data), fits)
    # Few rows leave many ratios undefined. They come out as NaN, and travel as null.
    with np.errstate(all="ignore"):
        if model.card.task == "anomaly":
            return _of_detector(model, data, budget, rng)
        suspects, leak = _screen(data, rng)
        if evidence is None or not len(evidence.positions):
            return Report(findings=[NOT_VALIDATED, *findings(Report(), leak)])
        report = _of_predictor(model, HeldOutProbe(data, evidence, budget, rng), suspects)
    found = findings(report, leak, of_team=bool(evidence.members))
    return report.model_copy(update={"findings": found})


def _of_predictor(model: Model, inquiry: HeldOutProbe, suspects: ColumnFeatures) -> Report:
    evidence, classes = inquiry.evidence, model.card.classes or []
    key = inquiry.key.take(evidence.positions)
    outputs, labels = evidence.predictions
    hearing = MemberComparison.hold(inquiry, model.root.ensemble)
    team = hearing if hearing is not None and hearing.size > 1 else None
    importances, notes = _importances(inquiry, suspects)
    if team is not None:
        notes.append(
            f"Members were compared on {len(team.key):,} held-out rows. "
            f"{len(team.shown)} of {team.size:,} are listed."
        )
    stages, remarks = staged_scores(inquiry, hearing)
    return Report(
        measure=key.measure,
        held_out_rows=len(key),
        gain=_gain(inquiry, key, team),
        members=team.parts() if team else [],
        growth=stages,
        diversity=team.diversity() if team else None,
        confusion=curves.confusion(key, labels, classes) if classes else None,
        curves=curves.rankings(key, outputs, classes, model.positive) if classes else [],
        reliability=curves.reliability(key, outputs, model.positive) if classes else None,
        residuals=None if classes else curves.residuals(key, outputs[:, 0], inquiry.rng),
        importances=importances,
        notes=notes + remarks,
    )


def _gain(inquiry: HeldOutProbe, key: GroundTruth, team: MemberComparison | None) -> Gain:
    evidence = inquiry.evidence
    ensemble, constant = key.scores(evidence.predictions), key.scores(key.constant())
    leads = Leads()
    if team is not None:
        at = np.searchsorted(evidence.positions, team.key.positions)
        leads = team.leads(evidence.predictions.take(at))
    return Gain(
        ensemble=ensemble,
        constant=constant,
        over_constant=error_reduction(ensemble[key.measure], constant[key.measure]),
        **leads._asdict(),
    )


def _screen(data: TrainingSet, rng: np.random.Generator) -> tuple[ColumnFeatures, str | None]:
    """All columns, those that tell most alone first; and one that tells suspiciously much."""
    features = data.table.features
    columns = features_by_column(features)
    key = GroundTruth.of_sample(data).draw(int(np.clip(len(data) // 8, *SCREENED_ROWS)), rng)
    if len(key) < LEAK_ROWS or len(columns) < 2:
        return columns, None
    x = data.table.x.take(data.rows[key.positions], axis=0)
    alone = explained_alone(x, key, SCREEN_REACH)
    order = np.argsort(-alone, stable=True)
    ranked = {features[at].column: columns[features[at].column] for at in order}
    # Somebody else's prediction is meant to tell the target, so only features can leak.
    learned = order[np.isin(order, data.columns)][:1]
    if len(learned) and explained_alone(x[:, learned], key, reach=1)[0] >= LEAK_SHARE:
        return ranked, features[learned[0]].column
    return ranked, None


def _importances(
    inquiry: HeldOutProbe, suspects: ColumnFeatures
) -> tuple[list[Importance], list[str]]:
    if not len(inquiry.answerable) or not suspects:
        return [], []
    columns, rows = _affordable(suspects, inquiry.budget, len(inquiry.data.table.features))
    key = inquiry.draw(inquiry.answerable, rows)
    donors = inquiry.x(inquiry.rng.integers(len(inquiry.data), size=len(key)))
    found = permutation_importance(inquiry.answer, inquiry.x(key.positions), donors, key, columns)
    notes = [f"Importances were measured on {len(key):,} held-out rows."]
    if len(columns) < len(suspects):
        notes.append(
            f"Of {len(suspects):,} columns, only the {len(columns)} that tell most about the "
            f"target alone were shuffled. {ON_REQUEST}"
        )
    return found, notes


def _affordable(columns: ColumnFeatures, budget: int, width: int) -> tuple[ColumnFeatures, int]:
    """The first columns, and how many rows to shuffle each on. Wide rows count for more."""
    budget = budget * 7 // 8 // (1 + width // 1_500)
    count = min(len(columns), max(LEAST_COLUMNS, budget // SHUFFLED_ROWS[0]))
    rows = int(np.clip(budget // (count + 1), *SHUFFLED_ROWS))
    return dict(list(columns.items())[:count]), rows


def _of_detector(model: Model, data: TrainingSet, budget: int, rng: np.random.Generator) -> Report:
    x, every = data.table.x, features_by_column(data.table.features)
    drawn = x[rng.choice(data.rows, min(len(data), budget // 2), replace=False)]
    scores, flags = model.decide(drawn)
    columns, rows = _affordable(every, budget, x.shape[1])
    notes = ["Scores are those of training rows: a detector has no target to validate against."]
    importances = []
    if len(columns) == len(every):
        # The most anomalous rows, since users ask what set those apart.
        odd = drawn[np.argsort(-scores[:, 1], stable=True)[: min(rows, 1 + len(drawn) // 10)]]
        donors = x[rng.choice(data.rows, len(odd))]
        importances = score_sensitivity(lambda x, _: model.root.predict(x), odd, donors, columns)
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
