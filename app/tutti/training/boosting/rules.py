"""The kernel's settings for a spec, with the defaults that depend on the data."""

import math

import numpy as np

from tutti.arrays import AnyArray, Vector
from tutti.spec.boosting import DEFAULT_LEAVES, GradientBoosting
from tutti.training.boosting.objectives import Objective
from tutti.training.boosting.state import SOFTMAX, Rules
from tutti.training.boosting.workspace import cells_of, segments_of
from tutti.training.core.data import TrainingSet

DEFAULT_MIN_LEAF, DEFAULT_MIN_GROUP = 20, 100
HISTOGRAM_BYTES, MIN_HISTOGRAMS = 2**29, 8
MAX_SHARED_LEAVES, ROWS_PER_SHARED_LEAF = 160, 300
MULTICLASS_PENALTY = 0.05
# With less for each, threads would mostly wait for one another.
CODES_PER_ROW_SHARE, CODES_PER_FEATURE_SHARE, CELLS_PER_FEATURE_SHARE = 100_000, 20_000, 2048
ROWS_PER_MERGED_CELL = 2
"""Threads that share a node's rows must merge their sums, which only so many rows repay."""


def minimum_rows(spec: GradientBoosting, data: TrainingSet) -> tuple[int, float]:
    """Return the fewest rows of a leaf, and of a category's level that a split may choose."""
    rows = _bag_rows(spec, data)
    # The usual minimums suit large tables: they would leave a model of 30 rows constant.
    usual = min(max(rows // DEFAULT_MIN_LEAF, 1), DEFAULT_MIN_LEAF)
    leaf = min(spec.min_samples_leaf or usual, rows)
    return leaf, min(usual, leaf) / 2


def _bag_rows(spec: GradientBoosting, data: TrainingSet) -> int:
    return max(1, int(len(data) * spec.subsample))


def rules_of(
    spec: GradientBoosting, data: TrainingSet, objective: Objective, binned: AnyArray, threads: int
) -> Rules:
    """Return the settings for a fit on the features that the records `binned` describe."""
    rows, (leaf, level) = _bag_rows(spec, data), minimum_rows(spec, data)
    leaves = min(leaf_count(spec, data), max(rows, 2))
    features = _feature_count(spec, len(binned))
    cells = int(cells_of(binned)[:features].sum())
    threads, min_shared_rows = _threads(len(data), features, cells, threads)
    # Histograms for half the leaves are all that can be of use.
    affordable = HISTOGRAM_BYTES // (8 * cells)
    histograms = min(leaves // 2 + 1, max(affordable, MIN_HISTOGRAMS))
    depth = min(leaves.bit_length() - 1, histograms.bit_length()) if spec.symmetric else leaves
    return Rules(
        loss=objective.loss,
        learning_rate=float(spec.learning_rate),
        max_step=objective.max_move / spec.learning_rate,
        l2=float(_penalty(spec, objective)),
        max_leaves=leaves,
        max_depth=min(spec.max_depth or depth, depth),
        histograms=histograms,
        min_leaf=leaf,
        min_level=level,
        min_group=min(max(rows // DEFAULT_MIN_LEAF, 1), DEFAULT_MIN_GROUP),
        features=features,
        subsample=min(1.0, max(spec.subsample, 2 / len(data))),
        one_hot=spec.categories == "one_hot" or spec.symmetric,
        random_thresholds=spec.extra_trees,
        symmetric=spec.symmetric,
        monotone=bool(binned["monotone"].any()),
        threads=threads,
        min_shared_rows=min_shared_rows,
    )


def leaf_count(spec: GradientBoosting, data: TrainingSet) -> int:
    """Return `max_leaf_nodes`, or its default."""
    return spec.max_leaf_nodes or default_leaves(len(data), data.table.outputs)


def default_leaves(rows: int, outputs: int) -> int:
    """Return the default size of a tree. One that many classes share is larger, if rows allow."""
    if outputs <= 2:
        return DEFAULT_LEAVES
    supported = int(rows * math.sqrt(outputs) / ROWS_PER_SHARED_LEAF)
    return max(DEFAULT_LEAVES, min(supported, DEFAULT_LEAVES * outputs, MAX_SHARED_LEAVES))


def _threads(rows: int, features: int, cells: int, most: int) -> tuple[int, int]:
    """Return how many threads have enough to do, and the rows from which they share a node's."""
    codes = rows * features
    by_rows = min(len(segments_of(rows)) - 1, codes // CODES_PER_ROW_SHARE)
    by_features = min(features, codes // CODES_PER_FEATURE_SHARE, cells // CELLS_PER_FEATURE_SHARE)
    threads = min(most, max(1, by_rows, by_features))
    return threads, ROWS_PER_MERGED_CELL * cells if 1 < threads <= by_rows else rows + 1


def _penalty(spec: GradientBoosting, objective: Objective) -> float:
    if spec.l2_regularization is not None:
        return spec.l2_regularization
    return MULTICLASS_PENALTY if objective.loss == SOFTMAX else 0.0


def noise_penalties(spec: GradientBoosting, objective: Objective) -> Vector:
    """Return each output's penalty for a unit of dispersion. A spec's own penalty replaces it."""
    return np.full(
        len(objective.start), objective.penalties * (spec.l2_regularization is None), float
    )


def _feature_count(spec: GradientBoosting, width: int) -> int:
    if not isinstance(spec.max_features, str):
        return max(1, round(spec.max_features * width))
    return max(1, int(math.sqrt(width) if spec.max_features == "sqrt" else math.log2(width)))
