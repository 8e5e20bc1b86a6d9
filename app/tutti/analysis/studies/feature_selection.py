"""Select the columns that help whichever rows are drawn and whichever method is fitted.

In each round every method learns from a fresh half of the rows. A column earns a vote when
shuffling it in the other half raises the error by more than chance would.
"""

import numpy as np

from tutti.analysis.importance import (
    ColumnFeatures,
    features_by_column,
    permutation_importance,
    rows_for_every_column,
)
from tutti.analysis.studies.resampling import in_batches, split_or_refuse
from tutti.arrays import Indices
from tutti.metrics.row_losses import GroundTruth
from tutti.model.node import Node
from tutti.planning.analyses import SELECTION_SPECS
from tutti.schemas.analyses import ColumnStability, FeatureSelection, FeatureSelectionRequest
from tutti.schemas.report import Importance
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.parallel import FitTask

STANDARD_ERRORS = 2.0


def select_features(
    request: FeatureSelectionRequest, data: TrainingSet, context: FitContext, notes: list[str]
) -> FeatureSelection:
    columns = features_by_column(data.table.features)
    methods = list(dict.fromkeys(request.methods))
    halves = [(seed, split_or_refuse(data, 0.5, seed)) for seed in context.seeds(request.rounds)]
    fits = [(method, seed, fold) for seed, fold in halves for method in methods]
    tasks = (
        FitTask(SELECTION_SPECS[method], data.take(fold.train), context.child(seed=seed))
        for method, seed, fold in fits
    )
    found: dict[str, dict[str, list[Importance]]] = {c: {m: [] for m in methods} for c in columns}
    results = in_batches(tasks, len(fits), context)
    for (method, seed, fold), result in zip(fits, results, strict=True):
        for entry in _held_out_importance(result.fitted.node, data, fold.test, columns, seed):
            found[entry.column][method].append(entry)
    ranked = sorted(
        (_stability(column, by_method) for column, by_method in found.items()),
        key=lambda entry: (-entry.stability, -entry.importance),
    )
    return FeatureSelection(
        selected=[entry.column for entry in ranked if entry.stability >= request.threshold],
        columns=ranked,
        rounds=request.rounds,
        notes=notes,
    )


def _held_out_importance(
    node: Node, data: TrainingSet, held_out: Indices, columns: ColumnFeatures, seed: int
) -> list[Importance]:
    x, rng = data.table.x, np.random.default_rng(seed)
    rows = rows_for_every_column(columns, x.shape[1])
    key = GroundTruth.of_sample(data).take(held_out).draw(rows, rng)
    own, donors = x[data.rows[key.positions]], x[rng.choice(data.rows, len(key))]
    return permutation_importance(lambda x, _: node.predict(x), own, donors, key, columns)


def _stability(column: str, by_method: dict[str, list[Importance]]) -> ColumnStability:
    votes = {
        method: float(np.mean([e.importance > STANDARD_ERRORS * e.standard_error for e in entries]))
        for method, entries in by_method.items()
    }
    return ColumnStability(
        column=column,
        stability=sum(votes.values()) / len(votes),
        by_method=votes,
        importance=np.mean([e.importance for entries in by_method.values() for e in entries]),
    )
