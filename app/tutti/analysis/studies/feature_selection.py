"""Stability selection: the columns that help whichever rows are drawn and method is fitted.

In each round, every method is fitted on a fresh half of the rows. A column earns a vote when
permuting it in the other half raises the error by more than chance would.
"""

import numpy as np

from tutti.analysis.importance import features_by_column, node_importance
from tutti.analysis.studies.resampling import in_batches, split_or_refuse
from tutti.metrics.row_losses import GroundTruth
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
    """Rank the columns by their share of the votes, and select those that reach the threshold."""
    columns = features_by_column(data.table.features)
    x, truth = data.table.x, GroundTruth.of(data.y, data.weights, data.table.outputs)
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
        node, rng = result.fitted.node, np.random.default_rng(seed)
        for entry in node_importance(node, x, data.rows, truth.take(fold.test), columns, rng):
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
