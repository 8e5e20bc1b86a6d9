"""Score trained versions on a labelled dataset, and separately on the rows that none has seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tutti.analysis.importance import features_by_column, node_importance, rows_for_every_column
from tutti.analysis.studies.segments import Segmentation, segment_rows
from tutti.analysis.studies.shared_scoring import SharedScoring
from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.data.table import Table
from tutti.metrics.labelled import LabelledRows
from tutti.metrics.row_losses import GroundTruth
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.planning import VersionLoader
from tutti.planning.analyses import EvaluatedVersion, load_evaluated_version, named_versions
from tutti.schemas.analyses import Evaluation, EvaluationRequest, SegmentScores, VersionEvaluation
from tutti.schemas.card import ModelCard
from tutti.schemas.report import Importance
from tutti.spec.base import Metrics

OPTIMISTIC = (
    "Some versions were fitted on some of these rows, so their scores on all rows are optimistic. "
    "Compare their scores on the unseen rows."
)
NONE_NEW = "No row is new to all of these versions, so none of the scores is a fair test."


@dataclass(frozen=True, eq=False)
class _Predictions:
    """One version's predictions, kept until it is known which rows and metrics all share."""

    name: str
    version: int
    card: ModelCard
    positions: Indices
    y: Vector
    unseen: Mask
    decision: Decision
    quantiles: Matrix | None
    importances: list[Importance] | None

    def score(self, among: Mask, scoring: SharedScoring) -> Metrics | None:
        """Score those of the table's rows that are in `among`, if it has any."""
        if not (rows := among[self.positions]).any():
            return None
        quantiles = None if self.quantiles is None else self.quantiles[rows]
        return scoring.score(self.card, self.y[rows], self.decision.take(rows), quantiles)


def evaluate(
    request: EvaluationRequest,
    table: Table,
    versions: VersionLoader,
    advance: Callable[[float], None],
) -> Evaluation:
    """Score each version that the request names. `advance` is told the fraction that is done."""
    names, height = named_versions(request), table.frame.height
    labelled, new_to_all, predictions = np.zeros(height, np.bool_), np.ones(height, np.bool_), []
    for name in names:
        predicted = _predict(load_evaluated_version(request, name, table, versions), request)
        labelled[predicted.positions] = True
        new_to_all &= np.bincount(predicted.positions[predicted.unseen], minlength=height) > 0
        predictions.append(predicted)
        advance(len(predictions) / len(names))
    scoring = SharedScoring.of([each.card for each in predictions])
    by = None if request.by is None else segment_rows(table, request.by, labelled)
    entries = [
        VersionEvaluation(
            model=each.name,
            version=each.version,
            target=each.card.target,
            rows=len(each.y),
            rows_fitted=np.count_nonzero(~each.unseen),
            metrics=each.score(labelled, scoring),
            unseen_metrics=each.score(new_to_all, scoring),
            importances=each.importances,
            segments=by and list(_score_segments(each, by, new_to_all, scoring)),
        )
        for each in predictions
    ]
    notes = [*scoring.notes, *([by.note] if by and by.note else [])]
    if not new_to_all.any():
        notes.insert(0, NONE_NEW)
    elif any(entry.rows_fitted for entry in entries):
        notes.insert(0, OPTIMISTIC)
    return Evaluation(
        versions=entries, unseen_rows=np.count_nonzero(new_to_all), by=request.by, notes=notes
    )


def _predict(found: EvaluatedVersion, request: EvaluationRequest) -> _Predictions:
    model, rows = found.model, found.rows
    decision = model.decide(rows.x)
    return _Predictions(
        name=found.name,
        version=found.version,
        card=model.card,
        positions=rows.positions,
        y=rows.y,
        unseen=rows.unseen,
        decision=decision,
        quantiles=model.predict_quantiles(rows.x, decision),
        importances=_importances(model, rows, request.seed) if request.importance else None,
    )


def _score_segments(
    predicted: _Predictions, by: Segmentation, new_to_all: Mask, scoring: SharedScoring
) -> Iterator[SegmentScores]:
    for code, segment in enumerate(by.segments):
        within = by.codes == code
        yield SegmentScores(
            **dict(segment),
            rows=np.count_nonzero(within[predicted.positions]),
            metrics=predicted.score(within, scoring) or {},
            unseen_rows=np.count_nonzero(within & new_to_all),
            unseen_metrics=predicted.score(within & new_to_all, scoring),
        )


def _importances(model: Model, rows: LabelledRows, seed: int) -> list[Importance]:
    """Measure on the rows that are new to the version, unless too few are."""
    columns, count = features_by_column(model.encoder.features), len(rows.y)
    truth = GroundTruth.of(rows.y, np.ones(count), len(model.card.classes or [0]))
    if rows.unseen.sum() >= min(rows_for_every_column(columns, rows.x.shape[1]), count) / 2:
        truth = truth.take(rows.unseen)
    rng = np.random.default_rng(seed)
    return node_importance(model.root, rows.x, np.arange(count), truth, columns, rng)
