"""Collect the held-out errors that calibrate a version's intervals and label sets.

Residuals are divided by a predicted spread (Papadopoulos and others, 2008), so that a row's
interval is as wide as its own errors tend to be.
"""

import math
from dataclasses import replace
from itertools import permutations

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.data.encoding.feature import Feature
from tutti.model.error_groups import ErrorGroups
from tutti.model.node import Node
from tutti.model.sign import sign_of
from tutti.model.structural import Constant
from tutti.model.trees.arrays import Trees
from tutti.model.trees.forest import Forest
from tutti.spec.trees import Tree
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.core.out_of_fold import OutOfFold
from tutti.training.features import underived
from tutti.training.grower import Grower
from tutti.training.validation.splits import kfold

MAX_ERRORS, MAX_CELLS = 20_000, 4_000_000
GROUP_ROWS = 200
"""The errors that fix a 90% bound's coverage to within about two points."""
BIN_COUNTS = (10, 5, 3, 2)
SPREAD_TREES, SPREAD_ROWS, MIN_LEAF_ROWS = 8, 4_000, 20
PERIODS = 5
# As a share of the mean residual. Where residuals are all 0, a spread of 0 would divide them.
SPREAD_FLOOR = 0.02


def conformal_errors(
    data: TrainingSet, out_of_fold: OutOfFold | None, seed: int
) -> tuple[Vector, ErrorGroups | None]:
    """Return the sizes of the held-out errors, sorted, and the same errors by group."""
    if out_of_fold is None:
        return np.zeros(0), None
    held, outputs = data.take(out_of_fold.positions), out_of_fold.predictions.outputs
    rng = np.random.default_rng(seed)
    if data.classifies:
        return _by_class(held, outputs, rng)
    affordable = np.clip(MAX_CELLS // (data.table.x.shape[1] + 1), 5 * GROUP_ROWS, MAX_ERRORS)
    kept = np.sort(rng.permutation(len(held))[:affordable])
    errors, groups = _by_prediction(held.take(kept), outputs[kept], seed)
    return errors, replace(groups, sign=sign_of(data.y))


def _by_class(
    held: TrainingSet, outputs: Matrix, rng: np.random.Generator
) -> tuple[Vector, ErrorGroups]:
    """Group errors by the true class. Each is sampled on its own, so a rare one keeps its rows."""
    order, classes = rng.permutation(len(held)), outputs.shape[1]
    labels = held.labels[order]
    errors, each = 1 - outputs[order, labels], max(GROUP_ROWS, MAX_ERRORS // classes)
    grouped = tuple(np.sort(errors[labels == label][:each]) for label in range(classes))
    return np.sort(errors[:MAX_ERRORS]), ErrorGroups(grouped)


def _by_prediction(held: TrainingSet, outputs: Matrix, seed: int) -> tuple[Vector, ErrorGroups]:
    """Scale the residuals, and group them in bins that hold equally many predictions."""
    residuals = held.y - outputs[:, 0]
    root_spread, spreads = _cross_fit_spread(held, outputs, np.abs(residuals), seed)
    errors = residuals / spreads
    sizes = np.sort(np.abs(errors))
    if held.table.times is not None:
        # A period's errors all lean one way, and the next may lean the other. With no signed
        # errors, both sides are bounded by `sizes`.
        return sizes, ErrorGroups((np.zeros(0),), root_spread=root_spread)
    count = next((count for count in BIN_COUNTS if count * GROUP_ROWS <= len(errors)), 1)
    edges = np.unique(np.quantile(outputs, np.arange(1, count) / count))
    groups = ErrorGroups((), edges, root_spread)
    bins = groups.bin_of(outputs)
    grouped = tuple(np.sort(errors[bins == each]) for each in range(len(edges) + 1))
    return sizes, replace(groups, errors=grouped)


def _cross_fit_spread(
    held: TrainingSet, outputs: Matrix, sizes: Vector, seed: int
) -> tuple[Node, Vector]:
    """Return the node that predicts the root of a residual's size, and each row's spread.

    A spread that was fitted on a row's own residual would make that row look easy. So each half
    of the rows is scaled by a small forest fitted on the other, and a version keeps both.
    """
    spreads = np.ones(len(held))
    halves = _halves(held, seed) if len(held) >= GROUP_ROWS and sizes.any() else []
    if len(halves) < 2:
        return Constant(np.ones(1)), spreads
    x = np.hstack([held.full_x, outputs])
    # Square roots keep a few huge residuals from taking every split.
    roots = np.sqrt(sizes + SPREAD_FLOOR * sizes.mean())
    if held.table.exposure is not None:
        # Bounds are for one unit of exposure, and are then scaled as the prediction is.
        x[:, held.table.exposure] = 1
    features = (*held.table.features, Feature("prediction", "prediction"))
    data = underived(TrainingSet.whole(TrainingTable(x, roots, "regression", features)))
    drawn = min(len(held) // 2, SPREAD_ROWS)
    spec = Tree(min_samples_leaf=max(MIN_LEAF_ROWS, math.isqrt(drawn)), max_features=0.5)
    grower, rng = Grower(spec, data, FitContext()), np.random.default_rng(seed)

    def forest(trees: list[Trees]) -> Forest:
        return Forest(np.ones(len(trees)), "average", grower.concatenate(trees))

    grown: list[Trees] = []
    for train, test in permutations(halves):
        for tree_seed in rng.integers(2**31, size=SPREAD_TREES).tolist():
            counts = np.bincount(rng.choice(train, drawn), minlength=len(held))
            grown.append(grower.grow(counts.astype(np.float64), tree_seed))
        spreads[test] = np.square(forest(grown[-SPREAD_TREES:]).predict(x[test])[:, 0])
    return forest(grown), spreads


def _halves(held: TrainingSet, seed: int) -> list[Indices]:
    """Split the positions in two, with groups whole. A time series alternates whole periods."""
    if held.table.times is None:
        return [fold.test for fold in kfold(held, 2, seed)]
    times = held.table.times[held.rows]
    side = np.searchsorted(np.quantile(times, np.arange(1, PERIODS) / PERIODS), times) % 2
    return [np.flatnonzero(side == each) for each in np.unique(side)]
