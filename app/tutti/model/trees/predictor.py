"""Sum leaf values over trees, with whichever kernel suits the input. Both give the same bits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.arrays import AnyArray, Mask, Matrix, Vector
from tutti.model.node import Node
from tutti.model.trees.arrays import Trees
from tutti.model.trees.leaf_values import KernelValues, LeafValues
from tutti.model.trees.node_table import LEAF
from tutti.model.trees.sweep import sweep_sums
from tutti.model.trees.sweep_plan import MAX_LEAVES, SweepPlan, count_tests, plan_sweep
from tutti.model.trees.traversal import traversal_sums
from tutti.model.trees.traversal_layout import TraversalLayout

# Where a sweep stops being quicker than a traversal.
MIN_SWEEP_ROWS = 32
MAX_TESTS_PER_TREE = 512
MAX_SLOTS_PER_TREE = 2
MAX_SWEEP_OUTPUTS = 64
# Fewer per-tree predictions, such as a report needs, take less time than planning a sweep.
MIN_SWEEP_PREDICTIONS = 2**16
# About what a sweep's plan takes for each node, and for each column's cuts.
PLAN_BYTES_PER_NODE, PLAN_BYTES_PER_COLUMN = 11, 2048

ALL_PRESENT = np.ones((0, 0), np.bool_)


class TreePredictor:
    """Runs a set of trees.

    Each kernel's layout is built on first use. Threads that race to build one get equal results.
    """

    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._ones = np.ones(len(trees))

    def sums(
        self,
        x: Matrix,
        values: KernelValues | None = None,
        weights: Vector | None = None,
        divisor: float = 1.0,
        groups: int = 1,
        present: Mask = ALL_PRESENT,
    ) -> Matrix:
        """Return the weighted sum over the trees of each row's leaf values, over `divisor`.

        The result has shape (rows, groups * outputs): tree `t` is added to group `t % groups`, in
        the trees' order. `values` replaces the trees' own leaf values. `present`, of shape (trees,
        rows), says which trees count for each row.
        """
        dense, sparse = self._values if values is None else values
        weights = self._ones if weights is None else weights
        rows, width = len(x), dense.shape[1]
        sums = np.empty((rows, groups * width))
        if (
            rows >= MIN_SWEEP_ROWS
            and width <= MAX_SWEEP_OUTPUTS
            and sparse is None
            and present is ALL_PRESENT
            and not (groups == len(self._trees) > 1 and rows * groups < MIN_SWEEP_PREDICTIONS)
            and self._plan is not None
        ):
            sweep_sums(sums, x, dense, weights, divisor, *self._plan)
        else:
            traversal_sums(sums, x, dense, sparse, weights, divisor, present, *self._layout)
        return sums

    def __sizeof__(self) -> int:
        """Count its own bytes, and those of the plan that the first large batch would build."""
        trees = self._trees
        if "_plan" in vars(self) or not self._is_small or trees.values.width > MAX_SWEEP_OUTPUTS:
            return super().__sizeof__()
        cuts = PLAN_BYTES_PER_COLUMN * len(self._layout.columns)
        return super().__sizeof__() + PLAN_BYTES_PER_NODE * len(trees.feature) + cuts

    @property
    def _is_small(self) -> bool:
        return bool(np.diff(self._trees.starts).max() < 2 * MAX_LEAVES)

    @cached_property
    def _values(self) -> KernelValues:
        return self._trees.values.for_kernels()

    @cached_property
    def _layout(self) -> TraversalLayout:
        return TraversalLayout.of(self._trees)

    @cached_property
    def _plan(self) -> SweepPlan | None:
        if not self._is_small:
            return None
        table, count = self._trees.table(), len(self._trees)
        if count_tests(table) > MAX_TESTS_PER_TREE * count:
            return None
        plan = plan_sweep(table)
        return plan if len(plan.slots) <= MAX_SLOTS_PER_TREE * count else None


@dataclass(frozen=True, eq=False)
class TreeNode(Node):
    """The base of the nodes that predict from a sum over trees."""

    trees: Trees

    @cached_property
    def _predictor(self) -> TreePredictor:
        return TreePredictor(self.trees)


def leaf_indices(trees: Trees, x: Matrix) -> AnyArray:
    """Return the node index of each row's leaf in each tree: int32, of shape (rows, trees)."""
    nodes = np.flatnonzero(trees.feature == LEAF)
    numbered = replace(
        trees,
        leaf_rows=np.arange(len(nodes), dtype=np.int32),
        values=LeafValues.of(nodes[:, None].astype(np.float64)),
    )
    return TreePredictor(numbered).sums(x, groups=len(trees)).astype(np.int32)
