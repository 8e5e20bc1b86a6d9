"""Rewrite small trees as the byte tests that a sweep applies to whole blocks of rows."""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices, Int32s, Matrix, Uint8s, Vector
from tutti.jit import kernel
from tutti.model.trees.node_table import CATEGORY, LEAF, MISSING_LEFT, NodeTable

MAX_LEAVES = 256
SLOT_CUTS = 255
NAN_LEVEL = -8


class SweepPlan(NamedTuple):
    """The arrays that `sweep_sums` reads.

    A slot is one byte for each row, computed from one input column. For a number it is the bin: how
    many cuts the value is above. For a category it has a bit for each of eight levels, or a single
    bit for NaN.
    """

    slots: Indices
    """Shape (slots, 3), and each row is one of

        number     feature, its row in `cuts`, the bin of NaN
        category   feature, -1, the first of its eight levels or else NAN_LEVEL
    """
    cuts: Matrix
    """Each row is a depth, then a binary search tree of that depth in heap order."""
    test_starts: Indices
    test_slots: Indices
    tests: AnyArray
    """Shape (tests, 4): the bytes `mask, bound, source, target`.

    A row at leaf `source` moves to leaf `target` if `byte & mask > bound`. Each tree has an even
    number of tests, since they are applied in pairs.
    """
    leaf_starts: Indices
    leaf_rows: Indices
    """For each tree's leaves in sweep order, the row in `values`."""
    symmetric: bool
    """Whether all trees are symmetric. Only the tests whose source is 0 are then listed."""


class _Tests(NamedTuple):
    nodes: Indices
    slot: Indices
    mask: AnyArray
    bound: AnyArray
    slots: Indices


def count_tests(trees: NodeTable) -> int:
    """Return an upper bound on a plan's number of tests, without building the plan."""
    filled = np.append(0, np.cumsum(_set_bytes(trees) > 0))
    per_set = np.diff(filled[8 * trees.set_starts])
    splits = trees.feature != LEAF
    sets = trees.threshold[splits & (trees.flags & CATEGORY > 0)].astype(np.int64)
    return int(splits.sum() + per_set[sets].sum())


def plan_sweep(trees: NodeTable) -> SweepPlan:
    """Build the plan for trees of at most `MAX_LEAVES` leaves each."""
    splits, category = trees.feature != LEAF, trees.flags & CATEGORY > 0
    numbers, cuts = _numeric_tests(trees, np.flatnonzero(splits & ~category))
    levels = _categorical_tests(trees, np.flatnonzero(splits & category))
    levels = levels._replace(slot=levels.slot + len(numbers.slots))
    nodes, slot, mask, bound, slots = map(np.concatenate, zip(numbers, levels, strict=True))

    source, target = _order_leaves(trees.starts, trees.feature, trees.child, trees.flags)
    order = np.argsort(nodes, kind="stable")
    symmetric = _are_symmetric(trees, source, target, nodes, np.column_stack([slot, mask, bound]))
    if symmetric:
        order = order[source[nodes[order]] == 0]
    # A test that is made twice running moves no row the second time.
    bounds = np.searchsorted(nodes[order], trees.starts)
    last_of_odd = bounds[1:][np.diff(bounds) % 2 == 1] - 1
    order = np.insert(order, last_of_odd, order[last_of_odd])
    tests = np.column_stack([mask, bound, source[nodes], target[nodes]]).astype(np.uint8)[order]
    test_starts = np.searchsorted(nodes[order], trees.starts)

    leaves = np.flatnonzero(~splits)
    leaf_starts = np.searchsorted(leaves, trees.starts)
    leaf_rows = np.empty(len(leaves), np.int64)
    first_leaf = np.repeat(leaf_starts[:-1], np.diff(leaf_starts))
    leaf_rows[first_leaf + source[leaves]] = trees.child[leaves]
    return SweepPlan(
        slots, cuts, test_starts, slot[order], tests, leaf_starts, leaf_rows, symmetric
    )


def _are_symmetric(
    trees: NodeTable, source: Int32s, target: Int32s, nodes: Indices, tests: AnyArray
) -> bool:
    """Return whether each tree is complete, and all its nodes of one depth have the same tests."""
    # In a complete tree, a node's tests set the lowest bit of their target.
    bit = target - source
    if (bit != target & -target)[trees.feature != LEAF].any():
        return False
    tree = np.searchsorted(trees.starts, nodes, side="right") - 1
    found, counts = np.unique(
        np.column_stack([tree, bit[nodes], tests]), axis=0, return_counts=True
    )
    leaves = (np.diff(trees.starts) + 1) // 2
    return bool((2 * found[:, 1] * counts == leaves[found[:, 0]]).all())


def _numeric_tests(trees: NodeTable, nodes: Indices) -> tuple[_Tests, Matrix]:
    """Return one test for each numeric split, and the cuts.

    A column's distinct thresholds fill rows of cuts. A row has a slot for each side that NaN takes.
    """
    thresholds, threshold = np.unique(trees.threshold[nodes], return_inverse=True)
    column = trees.feature[nodes].astype(np.int64)
    distinct, cut = np.unique(column << 32 | threshold, return_inverse=True)
    column = distinct >> 32
    rank = (np.arange(len(column)) - np.searchsorted(column, column)) % SLOT_CUTS
    row = np.cumsum(rank == 0) - 1
    cuts = _search_trees(row, rank, thresholds[distinct & (2**32 - 1)])

    used, slot = np.unique(2 * row[cut] + (trees.flags[nodes] & MISSING_LEFT), return_inverse=True)
    nan_bin = np.where(used & MISSING_LEFT, 0, SLOT_CUTS)
    slots = np.column_stack([column[rank == 0][used // 2], used // 2, nan_bin])
    return _Tests(nodes, slot, np.full(len(nodes), 255), rank[cut], slots), cuts


def _search_trees(row: Indices, rank: Indices, thresholds: Vector) -> Matrix:
    depths = np.frexp(np.bincount(row))[1].astype(np.int64)
    cuts = np.full((len(depths), 1 + SLOT_CUTS), np.inf)
    cuts[:, 0] = depths
    # In a full tree, a node's height is the number of zero bits that end its rank, counted from 1.
    number = rank + 1
    cuts[row, (number + 2 ** depths[row]) // (2 * (number & -number))] = thresholds
    return cuts


def _categorical_tests(trees: NodeTable, nodes: Indices) -> _Tests:
    """Return a test for each byte of a set that holds a level, and one if NaN goes with the set."""
    octets = _set_bytes(trees)
    filled = np.flatnonzero(octets)
    sets = trees.threshold[nodes].astype(np.int64)
    origin = 8 * trees.set_starts[sets]
    first = np.searchsorted(filled, origin)
    counts = np.searchsorted(filled, 8 * trees.set_starts[sets + 1]) - first
    octet = filled[np.repeat(first + counts - np.cumsum(counts), counts) + np.arange(counts.sum())]

    with_nan = nodes[trees.flags[nodes] & MISSING_LEFT > 0]
    nodes = np.append(np.repeat(nodes, counts), with_nan)
    level = np.append(8 * (octet - np.repeat(origin, counts)), np.full(len(with_nan), NAN_LEVEL))
    mask = np.append(octets[octet], np.ones(len(with_nan), np.uint8))
    span = level.max(initial=0) - NAN_LEVEL + 1
    distinct, slot = np.unique(trees.feature[nodes] * span + level - NAN_LEVEL, return_inverse=True)
    slots = np.column_stack(
        [distinct // span, np.full(len(distinct), -1), distinct % span + NAN_LEVEL]
    )
    return _Tests(nodes, slot, mask, np.zeros_like(mask), slots)


def _set_bytes(trees: NodeTable) -> Uint8s:
    return trees.sets.astype("<u8", copy=False).view(np.uint8)


@kernel
def _order_leaves(
    starts: Indices, feature: Int32s, child: Int32s, flags: Uint8s
) -> tuple[Int32s, Int32s]:
    """Return the first leaf under each node, and under the child that its tests move a row to.

    That child's leaves come second. It is the right child, but the left one at a categorical split.
    """
    leaf_counts = np.empty(len(feature), np.int32)
    source, target = np.empty(len(feature), np.int32), np.empty(len(feature), np.int32)
    for tree in range(len(starts) - 1):
        root, end = starts[tree], starts[tree + 1]
        for node in range(end - 1, root - 1, -1):
            left = root + child[node]
            leaf_counts[node] = (
                1 if feature[node] == LEAF else leaf_counts[left] + leaf_counts[left + 1]
            )
        source[root] = 0
        for node in range(root, end):
            if feature[node] != LEAF:
                left, swapped = root + child[node], int(flags[node] & CATEGORY > 0)
                target[node] = source[node] + leaf_counts[left + swapped]
                source[left + swapped], source[left + 1 - swapped] = source[node], target[node]
    return source, target
