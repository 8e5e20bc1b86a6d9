"""The grower as its callers see it: bin the data once, then grow any number of trees on it."""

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
from tutti.training.grower.workspace import GrowthOptions, Scratch, TreeBuffer


class Grower:
    """Grows decision trees on one training set, each with its own row weights and seed.

    With `random_cuts`, each feature tried gets one random threshold, as in extremely randomised
    trees (Geurts, Ernst and Wehenkel, 2006). Threads may share a grower: each has its own buffers.
    """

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
        self._target_unit = 1.0 if self._classes else _power_of_two(np.abs(data.y).max())
        self._targets = data.y / self._target_unit
        self._pure_values = (
            LeafValues.identity(self._classes)
            if self._classes
            else LeafValues.of(self._targets[:, None] * self._target_unit)
        )
        self._memory = threading.local()

    def grow(self, weights: Vector, seed: int, features: Indices | None = None) -> Trees:
        """Grow one tree on the rows with a positive weight.

        `weights` is shaped (rows,). `features` are positions among the training set's columns, all
        by default. The tree lacks the values of its pure leaves until it passes through
        `concatenate`.
        """
        allowed = np.arange(len(self._binned.columns)) if features is None else features
        options = self._options(len(allowed))
        weights = weights / _power_of_two(weights.max())
        scratch, tree = self._workspace()
        while True:
            scratch.random[0], used = seed, np.zeros(len(PARTS), np.int64)
            inputs = self._binned, self._targets, weights, allowed.copy()
            if grow_tree(*inputs, options, scratch, tree, used):
                break
            tree = self._memory.tree = tree.enlarged()
        return self._compact_copy(tree, used)

    def concatenate(self, grown: Sequence[Trees]) -> Trees:
        """Join grown trees. Their pure leaves share one row of values for each class or target."""
        return Trees.concatenate(grown, self._pure_values)

    def _compact_copy(self, tree: TreeBuffer, used: Indices) -> Trees:
        """Copy the part of the buffer that is used into the stored form."""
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
            self._pure_values.width,
            narrowed(tree.counts[:rows]),
            narrowed(tree.columns[:entries]),
            tree.entries[:entries] * self._target_unit,
        )
        return Trees.of(table, values)

    def _options(self, width: int) -> GrowthOptions:
        spec = self._spec
        tries = _features_per_node(spec, width)
        leaf, split = map(self._rows, (spec.min_samples_leaf, spec.min_samples_split))
        return GrowthOptions(
            classes=self._classes,
            max_depth=spec.max_depth or 2**31,
            min_split=max(split, 2 * leaf),
            min_leaf=leaf,
            tries=tries,
            random_cuts=self._random_cuts,
            block_rows=2**32 if self._random_cuts else self._block_rows(tries),
            # Refining costs as much as one more feature. Deep trees mend a coarse cut below.
            exact_cuts=not self._random_cuts and (tries == width or spec.max_depth is not None),
        )

    def _rows(self, amount: float) -> int:
        """Return a count of rows. A share is rounded up, as scikit-learn does it."""
        return amount if isinstance(amount, int) else math.ceil(amount * len(self._targets))

    def _block_rows(self, tries: int) -> int:
        """Return the size of node up to which a block search is cheaper than histograms.

        It costs the square of the rows for each block, whereas histograms cost by the feature.
        """
        blocks = -(-len(self._binned.columns) // LANES)
        return 4 * tries // blocks + 4

    def _workspace(self) -> tuple[Scratch, TreeBuffer]:
        """Return this thread's buffers, which are allocated on first use."""
        memory, rows = self._memory, len(self._targets)
        if not hasattr(memory, "tree"):
            memory.scratch = Scratch.sized(self._binned, self._classes)
            memory.tree = TreeBuffer.sized(rows, self._pure_values.width, MAX_SET_WORDS + rows)
        return memory.scratch, memory.tree


def _features_per_node(spec: TreeParameters, width: int) -> int:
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
    """Return the greatest power of two that does not exceed a positive `size`."""
    return math.ldexp(0.5, math.frexp(size)[1])


def compile_grower() -> None:
    """Compile the kernel, or load it from the cache, so that no job has to wait for it."""
    values = np.arange(2.0)
    table = TrainingTable(values[:, None], values, "regression", (Feature("x", "x"),))
    Grower(Tree(), TrainingSet.whole(table), FitContext()).grow(np.ones(2), seed=0)
