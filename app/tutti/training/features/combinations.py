"""Choose sums, differences, products and ratios of numeric features, by how trees use them.

A pilot booster finds the features that matter. A second is offered every combination of those, and
the ones that it splits on most often are kept.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.data.encoding.feature import Feature
from tutti.model.features.combinations import PRODUCT, RATIO, SUM, Combinations
from tutti.model.trees.node_table import LEAF
from tutti.spec.boosting import MAX_COMBINATIONS, GradientBoosting
from tutti.training.boosting import Booster
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.features.targets import SEED
from tutti.training.validation.splits import subsample_rows

PILOT_ROWS, MAX_PILOT_ROWS = 4000, 12_000
PILOT = GradientBoosting(
    n_estimators=60,
    learning_rate=0.25,
    max_features=0.25,
    max_bins=32,
    l2_regularization=1.0,
    categories="one_hot",
)
MAX_COMBINED, MAX_RIVALS = 14, 64
"""How many features are combined, and how many the combinations compete with."""
MIN_DISTINCT = 4
SAME_UNIT_SPREAD = 4.0
"""Features whose spreads are within this factor may share a unit, and are added unscaled."""


def fit_combinations(data: TrainingSet, width: int) -> Combinations | None:
    """Return the most useful combinations of the first `width` columns, best first, or None."""
    rows = min(max(PILOT_ROWS, len(data) // 8), MAX_PILOT_ROWS)
    sample = data.take(subsample_rows(data, rows, SEED))
    x, columns = sample.full_x, sample.columns
    numbers = {c for c in columns.tolist() if c < width and _can_combine(sample, c, x[:, c])}
    if len(numbers) < 2 or not np.ptp(sample.y):
        return None
    if len(numbers) > MAX_COMBINED or len(columns) > MAX_RIVALS:
        columns = columns[np.argsort(-_split_counts(sample, x[:, columns], columns), stable=True)]
    combined = [column for column in columns.tolist() if column in numbers][:MAX_COMBINED]
    candidates = Combinations(*map(np.array, zip(*_candidates(x, combined), strict=True)))
    rivals = columns[:MAX_RIVALS]
    offered = np.hstack([x[:, rivals], candidates.predict(x)])
    counts = _split_counts(sample, offered, rivals)[len(rivals) :]
    best = np.argsort(-counts, stable=True)[: min(MAX_COMBINATIONS, np.count_nonzero(counts))]
    return candidates.take(best) if len(best) else None


def _can_combine(data: TrainingSet, column: int, values: Vector) -> bool:
    """Return whether a feature is a measurement, with no constraint that arithmetic would break."""
    feature = data.table.features[column]
    free = feature.kind == "number" and feature.column not in data.table.monotone
    return free and len(np.unique(values)) >= MIN_DISTINCT


def _candidates(x: Matrix, columns: list[int]) -> Iterator[tuple[int, int, int, float]]:
    """Yield the fields of each combination. Products and ratios are only for amounts."""
    # Quantiles, because neither an outlier nor the square of a huge value should set the scale.
    quantiles = np.nanquantile(x[:, columns] / 2, [0, 0.02, 0.98], axis=0, method="nearest")
    least, spread = quantiles[0].tolist(), (quantiles[2] - quantiles[1]).tolist()
    # The feature with fewer zeros comes second, as the divisor.
    order = np.argsort(np.count_nonzero(x[:, columns], axis=0), stable=True).tolist()
    for a, b in combinations(order, 2):
        factor = spread[a] / spread[b] if spread[b] else 1.0
        if 1 / SAME_UNIT_SPREAD < factor < SAME_UNIT_SPREAD or not 0 < factor < np.inf:
            factor = 1.0
        yield columns[a], columns[b], SUM, factor
        yield columns[a], columns[b], SUM, -factor
        if least[b] >= 0:
            yield columns[a], columns[b], RATIO, 1.0
        if min(least[a], least[b]) >= 0:
            yield columns[a], columns[b], PRODUCT, 1.0


def _split_counts(data: TrainingSet, x: Matrix, columns: Indices) -> Indices:
    """Return how often a pilot splits on each column of `x`: `columns` of `data`, then numbers."""
    table = data.table
    features = [table.features[column] for column in columns]
    features += [Feature("combination", "")] * (x.shape[1] - len(columns))
    own = TrainingTable(np.ascontiguousarray(x), data.y, table.task, tuple(features), table.classes)
    everything = TrainingSet(own, np.arange(len(x)), data.weights, np.arange(x.shape[1]))
    spec = PILOT.model_copy(update={"max_leaf_nodes": 16 if table.outputs > 2 else 8})
    booster = Booster(spec, everything, FitContext(seed=SEED))
    booster.advance(spec.n_estimators)
    split = booster.compile(booster.rounds).trees.table().feature
    return np.bincount(split[split != LEAF], minlength=x.shape[1])
