"""Isolation forests (Liu, Ting and Zhou, 2008), from scikit-learn's fully random trees.

Its `IsolationForest` grows the same trees, but reads the whole table for each of them and cannot
stop at a deadline.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from sklearn.tree import ExtraTreeRegressor

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.convert.linked_trees import from_scikit_learn
from tutti.model.trees.arrays import Trees
from tutti.model.trees.isolation import IsolationTrees
from tutti.model.trees.node_table import LEAF
from tutti.model.trees.predictor import leaf_indices
from tutti.spec.base import resolve_count
from tutti.spec.detectors import IsolationForest
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted, check_parity

DEFAULT_ROWS = 256
USUAL_CUTOFF, MAX_AUTO_SHARE = 0.5, 0.2
RESCALER_ROWS = 4096
MAX_MAGNITUDE = 1e30


def fit_isolation_forest(spec: IsolationForest, data: TrainingSet, context: FitContext) -> Fitted:
    """Grow random trees on small subsamples. A row that few splits isolate is an anomaly."""
    rescaler = Float32Rescaler.of(data)
    rows = _rows_per_tree(spec, len(data))
    width = resolve_count(spec.max_features, len(data.columns))
    shares = data.weights / data.weights.sum() if np.ptp(data.weights) else None
    parity_x = data.parity_x
    parts, expected = [], []
    for seed in context.seeds(spec.n_estimators):
        random = np.random.default_rng(seed)
        drawn = data.rows[random.choice(len(data), rows, replace=False, p=shares)]
        columns = np.sort(random.choice(data.columns, width, replace=False))
        tree = ExtraTreeRegressor(
            max_features=1, max_depth=math.ceil(math.log2(max(rows, 2))), random_state=seed
        )
        # A random target is never pure, so only the depth or a lone row ends a branch.
        tree.fit(
            rescaler.transform(data.table.x[np.ix_(drawn, columns)], columns), random.random(rows)
        )
        lengths = path_lengths(tree)
        parts.append(from_scikit_learn(tree.tree_, columns, lengths[:, None]))
        expected.append(
            lengths[tree.tree_.apply(rescaler.transform(parity_x[:, columns], columns))]
        )
        context.report(len(parts) / spec.n_estimators)
        if context.out_of_time:
            break

    trees = rescaler.restore_thresholds(Trees.concatenate(parts))
    rows_reached = trees.table().child[leaf_indices(trees, parity_x)]
    check_parity("isolation forest", trees.values.entries[rows_reached.T], np.array(expected))
    node = IsolationTrees(trees, USUAL_CUTOFF)
    node = replace(node, cutoff=_cutoff(spec, node.predict(data.full_x)[:, 1], shares))
    resolved = spec.model_copy(update={"n_estimators": len(parts)})
    return Fitted(node, resolved, truncated=len(parts) < spec.n_estimators)


def _cutoff(spec: IsolationForest, scores: Vector, shares: Vector | None) -> float:
    """Return the score above which a row is flagged.

    The paper's cutoff suits numbers. Among categories, most rows can score above it.
    """
    flagged = MAX_AUTO_SHARE if spec.contamination == "auto" else spec.contamination
    cutoff = float(np.quantile(scores, 1 - flagged, weights=shares, method="inverted_cdf"))
    return max(cutoff, USUAL_CUTOFF) if spec.contamination == "auto" else cutoff


def _rows_per_tree(spec: IsolationForest, rows: int) -> int:
    wanted = DEFAULT_ROWS if spec.max_samples == "auto" else spec.max_samples
    return min(rows, max(2, resolve_count(wanted, rows)))


def path_lengths(tree: ExtraTreeRegressor) -> Vector:
    """Return each node's path length, as a multiple of the average for the tree's rows.

    That is the node's depth, plus the splits that its rows would still need.
    """
    nodes = tree.tree_
    remaining = _average_path_length(nodes.n_node_samples)
    if remaining[0] == 0:
        return np.ones(1)
    return np.asarray((nodes.compute_node_depths() - 1 + remaining) / remaining[0])


def _average_path_length(rows: AnyArray) -> Vector:
    """Return c(n) of the paper: the mean depth of a failed search in a random binary tree."""
    harmonic = np.log(np.maximum(rows - 1, 1)) + np.euler_gamma
    return np.where(rows > 2, 2 * harmonic - 2 * (rows - 1) / rows, rows - 1.0)


@dataclass(frozen=True, eq=False)
class Float32Rescaler:
    """Rescales each column so that float32, to which scikit-learn rounds, tells its values apart.

    Levels come commonest first, so rare ones lie at the edge, where few cuts isolate them. A
    missing or unseen level lies past them all.
    """

    centre: Vector
    spread: Vector
    missing: Vector
    """For a category, the code that stands for a missing level. NaN for a number."""

    @classmethod
    def of(cls, data: TrainingSet) -> "Float32Rescaler":
        """Centre each number on its median value, in units of the median step between values."""
        features = data.table.features
        centre, spread = np.zeros(len(features)), np.ones(len(features))
        missing = np.array([f.levels if f.kind == "category" else np.nan for f in features])
        x = data.table.x[data.rows[:: math.ceil(len(data) / RESCALER_ROWS)]]
        for column in data.columns[np.isnan(missing[data.columns])]:
            values = np.unique(x[~np.isnan(x[:, column]), column])
            if len(values):
                centre[column] = values[len(values) // 2]
            if len(values) > 1:
                spread[column] = 2 * np.quantile(np.diff(values / 2), 0.5, method="lower") or 1.0
        return cls(centre, spread, missing)

    def transform(self, x: Matrix, columns: Indices) -> AnyArray:
        """Return `x` as float32. `columns` names the feature at each place on its last axis."""
        with np.errstate(over="ignore"):
            moved = (x - self.centre[columns]) / self.spread[columns]
        filled = np.where(
            np.isnan(x), self.missing[columns], moved.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        )
        return filled.astype(np.float32)

    def restore_thresholds(self, trees: Trees) -> Trees:
        """Return the same splits on the original values: bisect for the last float to go left."""
        columns, cuts = trees.feature[trees.feature != LEAF].astype(np.int64), trees.threshold
        low, high = (
            np.full(len(cuts), _ordinal(np.array(end).view(np.int64))) for end in (-np.inf, np.inf)
        )
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
            left = self.transform(_ordinal(middle).view(np.float64), columns) <= cuts
            low, high = np.where(left, middle, low), np.where(left, high, middle - 1)
        flags = trees.flags * np.isnan(self.missing[columns])
        return replace(trees, threshold=_ordinal(low).view(np.float64), flags=flags)


def _ordinal(bits: AnyArray) -> AnyArray:
    """Turn a float's bits into an integer of the same order, or back again."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)
