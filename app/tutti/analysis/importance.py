"""Which columns matter: to a model, by permutation, and to the target, each on its own."""

from collections.abc import Callable, Sequence

import numpy as np

from tutti.arrays import Cube, Indices, Matrix, Vector
from tutti.data.encoding.feature import Feature
from tutti.metrics.row_losses import GroundTruth, finite_or_none
from tutti.model.node import Node
from tutti.schemas.report import Importance

BLOCK_CELLS = 2**18
ALL_COLUMNS_CELLS = 2**28
ALL_COLUMNS_ROWS = (64, 2_000)

ColumnFeatures = dict[str, list[int]]
"""For each original column, the indices of the features that it was encoded into."""
Predict = Callable[[Matrix, Indices], Matrix]
"""Returns outputs for altered rows, given the positions of the rows that they were made from."""


def features_by_column(features: Sequence[Feature]) -> ColumnFeatures:
    """Group the features' indices by the column that each came from."""
    columns: ColumnFeatures = {}
    for at, feature in enumerate(features):
        columns.setdefault(feature.column, []).append(at)
    return columns


def rows_for_every_column(columns: ColumnFeatures, width: int) -> int:
    """Return how many rows are affordable when every column is permuted."""
    return int(np.clip(ALL_COLUMNS_CELLS // (len(columns) * width), *ALL_COLUMNS_ROWS))


def permutation_importance(
    predict: Predict, x: Matrix, replacements: Matrix, truth: GroundTruth, columns: ColumnFeatures
) -> list[Importance]:
    """Return how much the squared error on `x` rises when each column comes from `replacements`.

    The rise is a fraction of a constant prediction's error. The most important column comes first.
    """
    before = truth.squared_errors(predict(x, truth.positions))
    after = _with_each_permuted(
        predict, x, replacements, truth.positions, columns, truth.squared_errors
    )
    baseline = float(truth.mean(truth.squared_errors(truth.constant().outputs)))
    return _ranked(columns, (after - before) / (baseline or 1), truth.weights)


def node_importance(
    node: Node,
    x: Matrix,
    rows: Indices,
    truth: GroundTruth,
    columns: ColumnFeatures,
    rng: np.random.Generator,
) -> list[Importance]:
    """Return a node's permutation importances on a sample of `truth`, a subset of `x[rows]`."""
    truth = truth.draw(rows_for_every_column(columns, x.shape[1]), rng)
    own, others = x[rows[truth.positions]], x[rng.choice(rows, len(truth))]
    return permutation_importance(lambda x, _: node.predict(x), own, others, truth, columns)


def score_sensitivity(
    predict: Predict, x: Matrix, replacements: Matrix, columns: ColumnFeatures
) -> list[Importance]:
    """Return how far the anomaly score moves when each column is permuted. There is no target."""
    rows = np.arange(len(x))
    after = _with_each_permuted(
        predict, x, replacements, rows, columns, lambda outputs: outputs[..., 1]
    )
    return _ranked(columns, np.abs(after - predict(x, rows)[:, 1]), np.ones(len(x)))


def explained_alone(x: Matrix, truth: GroundTruth, max_lag: int) -> Vector:
    """Return, for each feature, the fraction of the target's variation that it explains alone.

    The rows are sorted by the feature. If it determines the target, rows up to `max_lag` apart have
    similar targets, and if it is noise they differ as any two rows do. Rows must come in random
    order.
    """
    order, lags = np.argsort(x.T, axis=1), range(1, max_lag + 1)
    if truth.classes:
        labels = truth.labels.astype(np.int16)[order]
        counts = np.bincount(truth.labels)
        any_two = 1 - counts @ (counts - 1) / (len(truth) * (len(truth) - 1))
        near = [(labels[:, lag:] != labels[:, :-lag]).mean(axis=1) for lag in lags]
    else:
        y = (truth.y / truth.unit)[order]
        any_two = 2 * y[0].var(ddof=1)
        near = [np.square(y[:, lag:] - y[:, :-lag]).mean(axis=1) for lag in lags]
    shares: Vector = np.nan_to_num(1 - np.mean(near, axis=0) / any_two, nan=0, neginf=0)
    return shares


def _with_each_permuted(
    predict: Predict,
    x: Matrix,
    replacements: Matrix,
    positions: Indices,
    columns: ColumnFeatures,
    measure: Callable[[Cube], Matrix],
) -> Matrix:
    """Return `measure` of the outputs with each column replaced, of shape (columns, rows).

    Many columns share one call, since small calls are mostly overhead.
    """
    groups = list(columns.values())
    step = max(1, BLOCK_CELLS // x.size)
    results = []
    for start in range(0, len(groups), step):
        block = groups[start : start + step]
        copies = np.tile(x, (len(block), 1, 1))
        for copy, features in zip(copies, block, strict=True):
            copy[:, features] = replacements[:, features]
        outputs = predict(copies.reshape(-1, x.shape[1]), np.tile(positions, len(block)))
        results.append(measure(outputs.reshape(len(block), len(x), -1)))
    return np.concatenate(results)


def _ranked(columns: ColumnFeatures, changes: Matrix, weights: Vector) -> list[Importance]:
    defined = np.isfinite(changes).all(axis=0)
    changes, shares = changes[:, defined], weights[defined] / weights[defined].sum()
    means = changes @ shares
    errors = np.sqrt(np.square(changes - means[:, None]) @ np.square(shares))
    importances = [
        Importance(
            column=name,
            importance=finite_or_none(mean) or 0,
            standard_error=finite_or_none(error) or 0,
        )
        for name, mean, error in zip(columns, means.tolist(), errors.tolist(), strict=True)
    ]
    return sorted(importances, key=lambda entry: -entry.importance)
