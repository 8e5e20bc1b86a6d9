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
from tutti.training.core.fitted import Fitted, confirm

USUAL_ROWS = 256
GAUGED_ROWS = 4096
FARTHEST = 1e30


def fit_isolation_forest(spec: IsolationForest, data: TrainingSet, context: FitContext) -> Fitted:
    gauge = Float32Rescaler.of(data)
    rows = _rows_a_tree(spec, len(data))
    width = resolve_count(spec.max_features, len(data.columns))
    odds = data.weights / data.weights.sum() if np.ptp(data.weights) else None
    probe = data.probe
    parts, probed = [], []
    for seed in context.seeds(spec.n_estimators):
        random = np.random.default_rng(seed)
        drawn = data.rows[random.choice(len(data), rows, replace=False, p=odds)]
        columns = np.sort(random.choice(data.columns, width, replace=False))
        tree = ExtraTreeRegressor(
            max_features=1, max_depth=math.ceil(math.log2(max(rows, 2))), random_state=seed
        )
        # A random target is never pure, so only the depth or a lone row ends a branch.
        tree.fit(
            gauge.transform(data.table.x[np.ix_(drawn, columns)], columns), random.random(rows)
        )
        lengths = path_lengths(tree)
        parts.append(from_scikit_learn(tree.tree_, columns, lengths[:, None]))
        probed.append(lengths[tree.tree_.apply(gauge.transform(probe[:, columns], columns))])
        context.report(len(parts) / spec.n_estimators)
        if context.out_of_time:
            break

    trees = gauge.restore_thresholds(Trees.concatenate(parts))
    rows_reached = trees.table().child[leaf_indices(trees, probe)]
    confirm("isolation forest", trees.values.entries[rows_reached.T], np.array(probed))
    node = IsolationTrees(trees, 0.5)
    if spec.contamination != "auto":
        scores = node.predict(data.full_x)[:, 1]
        share = 1 - spec.contamination
        cutoff = np.quantile(scores, share, weights=odds, method="inverted_cdf")
        node = replace(node, cutoff=float(cutoff))
    resolved = spec.model_copy(update={"n_estimators": len(parts)})
    return Fitted(node, resolved, truncated=len(parts) < spec.n_estimators)


def _rows_a_tree(spec: IsolationForest, rows: int) -> int:
    wanted = USUAL_ROWS if spec.max_samples == "auto" else spec.max_samples
    return min(rows, max(2, resolve_count(wanted, rows)))


def path_lengths(tree: ExtraTreeRegressor) -> Vector:
    """Each node's depth, plus the cuts that its rows would still need, over the usual length."""
    nodes = tree.tree_
    remaining = _usual_length(nodes.n_node_samples)
    if remaining[0] == 0:
        return np.ones(1)
    return np.asarray((nodes.compute_node_depths() - 1 + remaining) / remaining[0])


def _usual_length(rows: AnyArray) -> Vector:
    """The mean depth of a failed search in a random binary tree of that many rows."""
    harmonic = np.log(np.maximum(rows - 1, 1)) + np.euler_gamma
    return np.where(rows > 2, 2 * harmonic - 2 * (rows - 1) / rows, rows - 1.0)


@dataclass(frozen=True, eq=False)
class Float32Rescaler:
    """Moves each column to where float32, to which scikit-learn rounds, tells its values apart.

    Levels come commonest first, so rare ones lie at the edge, where few cuts isolate them. A
    missing or unseen level lies past them all.
    """

    centre: Vector
    spread: Vector
    missing: Vector

    @classmethod
    def of(cls, data: TrainingSet) -> "Float32Rescaler":
        features = data.table.features
        centre, spread = np.zeros(len(features)), np.ones(len(features))
        missing = np.array([f.levels if f.kind == "category" else np.nan for f in features])
        x = data.table.x[data.rows[:: math.ceil(len(data) / GAUGED_ROWS)]]
        for column in data.columns[np.isnan(missing[data.columns])]:
            values = np.unique(x[~np.isnan(x[:, column]), column])
            if len(values):
                centre[column] = values[len(values) // 2]
            if len(values) > 1:
                spread[column] = 2 * np.quantile(np.diff(values / 2), 0.5, method="lower") or 1.0
        return cls(centre, spread, missing)

    def transform(self, x: Matrix, columns: Indices) -> AnyArray:
        with np.errstate(over="ignore"):
            moved = (x - self.centre[columns]) / self.spread[columns]
        filled = np.where(np.isnan(x), self.missing[columns], moved.clip(-FARTHEST, FARTHEST))
        return filled.astype(np.float32)

    def restore_thresholds(self, trees: Trees) -> Trees:
        """The same splits on the original values: bisect for the last float that goes left."""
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
    """Turns a float's bits into an integer of the same order, and back again."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)
