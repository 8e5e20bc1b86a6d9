"""Score trained versions on a labelled dataset, and separately on the rows that none has seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tutti.analysis.importance import features_by_column, node_importance, rows_for_every_column
from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.data.table import Table
from tutti.metrics.labelled import LabelledRows
from tutti.metrics.regression_losses import Scoring
from tutti.metrics.row_losses import GroundTruth
from tutti.metrics.scores import score
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.planning import VersionLoader
from tutti.planning.analyses import load_evaluated_version, named_versions
from tutti.schemas.analyses import Evaluation, EvaluationRequest, VersionEvaluation
from tutti.schemas.report import Importance
from tutti.spec.base import Metrics

OPTIMISTIC = (
    "Some versions were fitted on some of these rows, so their 'metrics' are optimistic. "
    "Compare 'unseen_metrics'."
)
NONE_NEW = "No row is new to all of these versions, so none of the scores is a fair test."


@dataclass(frozen=True, eq=False)
class _Predictions:
    """One version's predictions, kept until it is known which rows are new to every version."""

    model: Model
    positions: Indices
    y: Vector
    decision: Decision
    quantiles: Matrix | None

    def score(self, among: Mask) -> Metrics:
        rows = among[self.positions]
        card, decision = self.model.card, self.decision.take(rows)
        scoring = Scoring.of_version(card)
        quantiles = None if self.quantiles is None else self.quantiles[rows]
        return score(
            card.task, self.y[rows], decision, None, self.model.positive, scoring, quantiles
        )


def evaluate(
    request: EvaluationRequest,
    table: Table,
    versions: VersionLoader,
    advance: Callable[[float], None],
) -> Evaluation:
    """Score each version that the request names. `advance` is told the fraction that is done."""
    names = named_versions(request)
    every = np.ones(table.frame.height, np.bool_)
    new_to_all, predictions, entries = every.copy(), [], []
    for name in names:
        found = load_evaluated_version(request, name, table, versions)
        model, rows = found.model, found.rows
        decision = model.decide(rows.x)
        quantiles = model.predict_quantiles(rows.x, decision)
        predicted = _Predictions(model, rows.positions, rows.y, decision, quantiles)
        new_to_all &= np.bincount(rows.positions[rows.unseen], minlength=len(every)) > 0
        predictions.append(predicted)
        entries.append(
            VersionEvaluation(
                model=found.name,
                version=found.version,
                rows=len(rows.y),
                rows_fitted=np.count_nonzero(~rows.unseen),
                metrics=predicted.score(every),
                importances=_importances(model, rows, request.seed) if request.importance else None,
            )
        )
        advance(len(entries) / len(names))
    notes = [OPTIMISTIC] if any(entry.rows_fitted for entry in entries) else []
    if not new_to_all.any():
        return Evaluation(versions=entries, unseen_rows=0, notes=[NONE_NEW])
    entries = [
        entry.model_copy(update={"unseen_metrics": predicted.score(new_to_all)})
        for entry, predicted in zip(entries, predictions, strict=True)
    ]
    return Evaluation(versions=entries, unseen_rows=np.count_nonzero(new_to_all), notes=notes)


def _importances(model: Model, rows: LabelledRows, seed: int) -> list[Importance]:
    """Measure on the rows that are new to the version, unless too few are."""
    columns, count = features_by_column(model.encoder.features), len(rows.y)
    truth = GroundTruth.of(rows.y, np.ones(count), len(model.card.classes or [0]))
    if rows.unseen.sum() >= min(rows_for_every_column(columns, rows.x.shape[1]), count) / 2:
        truth = truth.take(rows.unseen)
    rng = np.random.default_rng(seed)
    return node_importance(model.root, rows.x, np.arange(count), truth, columns, rng)
