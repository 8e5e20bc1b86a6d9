"""Which columns matter: to a model, by shuffling them, and to the target, each on its own."""

from collections.abc import Callable, Sequence

import numpy as np

from tutti.arrays import Cube, Indices, Matrix, Vector
from tutti.data.encoding.feature import Feature
from tutti.metrics.row_losses import GroundTruth, finite_or_none
from tutti.schemas.report import Importance

BLOCK_CELLS = 2**18
FULL_STUDY_CELLS = 2**28
FULL_STUDY_ROWS = (64, 2_000)

ColumnFeatures = dict[str, list[int]]
"""The features that each original column was encoded into."""
Answer = Callable[[Matrix, Indices], Matrix]
"""Outputs for rows, given the positions of the rows that they are altered copies of."""


def features_by_column(features: Sequence[Feature]) -> ColumnFeatures:
    columns: ColumnFeatures = {}
    for at, feature in enumerate(features):
        columns.setdefault(feature.column, []).append(at)
    return columns


def rows_for_every_column(columns: ColumnFeatures, width: int) -> int:
    """How many rows a study that leaves no column out can afford."""
    return int(np.clip(FULL_STUDY_CELLS // (len(columns) * width), *FULL_STUDY_ROWS))


def permutation_importance(
    answer: Answer, x: Matrix, donors: Matrix, key: GroundTruth, columns: ColumnFeatures
) -> list[Importance]:
    """How much worse `key`'s rows, `x`, are answered with a column taken from `donors`."""
    before = key.squared_errors(answer(x, key.positions))
    after = _with_each_swapped(answer, x, donors, key.positions, columns, key.squared_errors)
    guess = float(key.mean(key.squared_errors(key.constant().outputs)))
    return _ranked(columns, (after - before) / (guess or 1), key.weights)


def score_sensitivity(
    answer: Answer, x: Matrix, donors: Matrix, columns: ColumnFeatures
) -> list[Importance]:
    """A detector has no target to miss, so this measures how far its score moves."""
    rows = np.arange(len(x))
    after = _with_each_swapped(answer, x, donors, rows, columns, lambda outputs: outputs[..., 1])
    return _ranked(columns, np.abs(after - answer(x, rows)[:, 1]), np.ones(len(x)))


def explained_alone(x: Matrix, key: GroundTruth, reach: int) -> Vector:
    """For each feature, the share of the target's variation that it explains with no help.

    Sort the rows by the feature. If it decides the target, rows up to `reach` apart have like
    targets, and if it is noise they differ as any two rows do. Rows must come in random order.
    """
    order, lags = np.argsort(x.T, axis=1), range(1, reach + 1)
    if key.classes:
        labels = key.labels.astype(np.int16)[order]
        counts = np.bincount(key.labels)
        any_two = 1 - counts @ (counts - 1) / (len(key) * (len(key) - 1))
        near = [(labels[:, lag:] != labels[:, :-lag]).mean(axis=1) for lag in lags]
    else:
        y = (key.y / key.unit)[order]
        any_two = 2 * y[0].var(ddof=1)
        near = [np.square(y[:, lag:] - y[:, :-lag]).mean(axis=1) for lag in lags]
    shares: Vector = np.nan_to_num(1 - np.mean(near, axis=0) / any_two, nan=0, neginf=0)
    return shares


def _with_each_swapped(
    answer: Answer,
    x: Matrix,
    donors: Matrix,
    positions: Indices,
    columns: ColumnFeatures,
    mark: Callable[[Cube], Matrix],
) -> Matrix:
    """Marks shaped (columns, rows). Many columns share a call: small calls are mostly overhead."""
    groups = list(columns.values())
    step = max(1, BLOCK_CELLS // x.size)
    marks = []
    for start in range(0, len(groups), step):
        block = groups[start : start + step]
        copies = np.tile(x, (len(block), 1, 1))
        for copy, features in zip(copies, block, strict=True):
            copy[:, features] = donors[:, features]
        outputs = answer(copies.reshape(-1, x.shape[1]), np.tile(positions, len(block)))
        marks.append(mark(outputs.reshape(len(block), len(x), -1)))
    return np.concatenate(marks)


def _ranked(columns: ColumnFeatures, changes: Matrix, weights: Vector) -> list[Importance]:
    answered = np.isfinite(changes).all(axis=0)
    changes, shares = changes[:, answered], weights[answered] / weights[answered].sum()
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
