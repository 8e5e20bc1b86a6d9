"""The grower as its callers see it: bin a sample once, then grow any number of trees on it."""

import math
import threading
from collections.abc import Sequence

import numpy as np

from tutti.arrays import Indices, Vector, narrowed
from tutti.data.encoding.feature import Feature
from tutti.jit.simd import LANES
from tutti.model.trees.arrays import Trees
from tutti.model.trees.leaf_values import LeafValues
from tutti.model.trees.node_table import NodeTable
from tutti.spec.base import resolve_count
from tutti.spec.trees import Tree, TreeParameters
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.grower.binning import bin_features
from tutti.training.grower.kernel import grow_tree
from tutti.training.grower.tree_writer import MAX_SET_WORDS, PARTS
from tutti.training.grower.workspace import GrowthOptions, RowBuffers, Scratch, TreeBuffer


class Grower:
    """Threads may share one: each grows its trees in memory of its own."""

    def __init__(
        self,
        spec: TreeParameters,
        data: TrainingSet,
        context: FitContext,
        *,
        random_cuts: bool = False,
    ) -> None:
        self._spec = spec
        self._random_cuts = random_cuts
        self._classes = len(data.table.classes)
        self._binned = bin_features(data, context)
        # Squares of the targets must not overflow, and a power of two changes no digit.
        self._unit = 1.0 if self._classes else _power_of_two(np.abs(data.y).max())
        self._targets = data.y / self._unit
        self._pure = (
            LeafValues.identity(self._classes)
            if self._classes
            else LeafValues.of(self._targets[:, None] * self._unit)
        )
        self._memory = threading.local()

    def grow(self, weights: Vector, seed: int, features: Indices | None = None) -> Trees:
        """One tree on the rows with a positive weight, and on `features` of the sample's.

        It lacks the values of its pure leaves until it has passed through `gather`.
        """
        allowed = np.arange(len(self._binned.columns)) if features is None else features
        rules = self._rules(len(allowed))
        weights = weights / _power_of_two(weights.max())
        bag, scratch, tree = self._workspace()
        while True:
            scratch.random[0], used = seed, np.zeros(len(PARTS), np.int64)
            inputs = self._binned, self._targets, weights, allowed.copy()
            if grow_tree(*inputs, rules, bag, scratch, tree, used):
                break
            tree = self._memory.tree = tree.enlarged()
        return self._written(tree, used)

    def concatenate(self, grown: Sequence[Trees]) -> Trees:
        """The trees end to end. Their pure leaves share a row of values for each answer."""
        return Trees.concatenate(grown, self._pure)

    def _written(self, tree: TreeBuffer, used: Indices) -> Trees:
        """A compact copy of the part of `tree` that is used."""
        nodes, sets, words, rows, entries, _ = used.tolist()
        table = NodeTable(
            np.array([0, nodes]),
            tree.feature[:nodes],
            tree.threshold[:nodes],
            tree.child[:nodes],
            tree.flags[:nodes],
            np.append(0, tree.set_ends[:sets]),
            tree.sets[:words].copy(),
        )
        values = LeafValues(
            self._pure.width,
            narrowed(tree.counts[:rows]),
            narrowed(tree.columns[:entries]),
            tree.entries[:entries] * self._unit,
        )
        return Trees.of(table, values)

    def _rules(self, width: int) -> GrowthOptions:
        spec = self._spec
        tries = _tries(spec, width)
        leaf, split = map(self._rows, (spec.min_samples_leaf, spec.min_samples_split))
        return GrowthOptions(
            classes=self._classes,
            max_depth=spec.max_depth or 2**31,
            min_split=max(split, 2 * leaf),
            min_leaf=leaf,
            tries=tries,
            random_cuts=self._random_cuts,
            sweep_rows=2**32 if self._random_cuts else self._sweep_rows(tries),
            # A second look costs as much as one more feature. Deep trees mend a coarse cut below.
            exact_cuts=not self._random_cuts and (tries == width or spec.max_depth is not None),
        )

    def _rows(self, amount: float) -> int:
        """An integer is a count. A share is rounded up, as scikit-learn does it."""
        return amount if isinstance(amount, int) else math.ceil(amount * len(self._targets))

    def _sweep_rows(self, tries: int) -> int:
        """A sweep costs the square of the rows for a block, and histograms cost by the feature."""
        blocks = -(-len(self._binned.columns) // LANES)
        return 4 * tries // blocks + 4

    def _workspace(self) -> tuple[RowBuffers, Scratch, TreeBuffer]:
        memory, rows = self._memory, len(self._targets)
        if not hasattr(memory, "tree"):
            lanes = 2, rows
            memory.bag = RowBuffers(np.empty(lanes, np.uint32), np.empty(lanes), np.empty(lanes))
            memory.scratch = Scratch.sized(self._binned, self._classes)
            memory.tree = TreeBuffer.sized(rows, self._pure.width, MAX_SET_WORDS + rows)
        return memory.bag, memory.scratch, memory.tree


def _tries(spec: TreeParameters, width: int) -> int:
    match spec.max_features:
        case "auto":
            return width
        case "sqrt":
            return math.isqrt(width)
        case "log2":
            return max(1, width.bit_length() - 1)
        case amount:
            return resolve_count(amount, width)


def _power_of_two(size: float) -> float:
    """The greatest that does not exceed a positive `size`."""
    return math.ldexp(0.5, math.frexp(size)[1])


def compile_grower() -> None:
    """Compile the kernel, or load it from the cache, so that no job has to wait for it."""
    values = np.arange(2.0)
    data = TrainingSet.whole(
        TrainingTable(values[:, None], values, "regression", (Feature("x", "x"),))
    )
    Grower(Tree(), data, FitContext()).grow(data.weights, seed=0)
