"""Run trees with whichever kernel suits the input. Both give the same bits."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from tutti.arrays import AnyArray, Mask, Matrix, Vector
from tutti.model.trees.arrays import Trees
from tutti.model.trees.leaf_values import MAX_DENSE_OUTPUTS, KernelValues, LeafValues
from tutti.model.trees.node_table import LEAF, NodeTable
from tutti.model.trees.sweep import sweep_sums
from tutti.model.trees.sweep_plan import MAX_LEAVES, SweepPlan, count_tests, plan_sweep
from tutti.model.trees.traversal import TraversalLayout, traversal_sums

# Where a sweep stops being quicker than a walk.
MIN_SWEEP_ROWS = 32
MOST_TESTS_A_TREE = 512
MOST_LANES_A_TREE = 2
# A small poll, such as a report's, is over sooner than a sweep could be planned.
LEAST_SWEPT_ANSWERS = 2**16
# About what a sweep's plan takes for each node, and for each column's cuts.
PLAN_BYTES_A_NODE, PLAN_BYTES_A_COLUMN = 11, 2048

EVERYONE = np.ones((0, 0), np.bool_)


class TreePredictor:
    """Each kernel's layout is made on first use. Threads that race to it make equal ones."""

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
        present: Mask = EVERYONE,
    ) -> Matrix:
        """Add up, in the trees' order, each one's weight times the values of the row's leaf.

        `values` may stand in for the trees' own. Trees are dealt in turn to `groups`, whose sums
        stand side by side. `present` (trees, rows) says which trees count for which rows.
        """
        dense, sparse = self._values if values is None else values
        weights = self._ones if weights is None else weights
        rows, width = len(x), dense.shape[1]
        sums = np.empty((rows, groups * width))
        suits_sweep = rows >= MIN_SWEEP_ROWS and width <= MAX_DENSE_OUTPUTS
        small_poll = groups == len(self._trees) > 1 and rows * groups < LEAST_SWEPT_ANSWERS
        if suits_sweep and not small_poll and present is EVERYONE and self._plan is not None:
            sweep_sums(sums, x, dense, weights, divisor, *self._plan)
        else:
            traversal_sums(sums, x, dense, sparse, weights, divisor, present, *self._routes)
        return sums

    def __sizeof__(self) -> int:
        """Its own bytes, and those of a plan that the first large batch would make."""
        trees = self._trees
        if "_plan" in vars(self) or not self._is_small or trees.values.width > MAX_DENSE_OUTPUTS:
            return super().__sizeof__()
        cuts = PLAN_BYTES_A_COLUMN * len(self._routes.columns)
        return super().__sizeof__() + PLAN_BYTES_A_NODE * len(trees.feature) + cuts

    @property
    def _is_small(self) -> bool:
        return bool(np.diff(self._trees.starts).max() < 2 * MAX_LEAVES)

    @cached_property
    def _values(self) -> KernelValues:
        return self._trees.values.for_kernels()

    @cached_property
    def _routes(self) -> TraversalLayout:
        return TraversalLayout.of(self._trees)

    @cached_property
    def _plan(self) -> SweepPlan | None:
        if not self._is_small:
            return None
        table, count = self._trees.table(), len(self._trees)
        if count_tests(table) > MOST_TESTS_A_TREE * count:
            return None
        plan = plan_sweep(table)
        return plan if len(plan.lanes) <= MOST_LANES_A_TREE * count else None


def leaf_indices(trees: Trees, x: Matrix) -> AnyArray:
    """The node at which each row ends in each tree: int32, shaped (rows, trees)."""
    nodes = np.flatnonzero(trees.feature == LEAF)
    numbered = replace(
        trees,
        leaf_rows=np.arange(len(nodes), dtype=np.int32),
        values=LeafValues.of(nodes[:, None].astype(np.float64)),
    )
    return TreePredictor(numbered).sums(x, groups=len(trees)).astype(np.int32)


def example_trees(outputs: int = 1) -> Iterator[tuple[Trees, Matrix]]:
    """A stump, with an input that is walked and one that is swept."""
    table = NodeTable(
        starts=np.array([0, 3]),
        feature=np.array([0, LEAF, LEAF], np.int32),
        threshold=np.zeros(3),
        child=np.array([1, 0, 0], np.int32),
        flags=np.zeros(3, np.uint8),
        set_starts=np.zeros(1, np.int64),
        sets=np.zeros(0, np.uint64),
    )
    stump = Trees.of(table, LeafValues.of(np.eye(1, outputs)))
    stump.validate(1)
    yield stump, np.zeros((1, 1))
    yield stump, np.zeros((MIN_SWEEP_ROWS, 1))
