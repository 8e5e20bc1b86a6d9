"""Sum symmetric trees, in which all nodes of one depth make the same test, for one row.

Such a tree needs no traversal. Each test sets one bit of the leaf's number, and none waits for
another, so one row takes a fraction of the time.

A row is read twice over: as it is, and then with infinity for each missing value. A test sends it
right if the value in its slot lies outside its bounds, which NaN never does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import inlined
from tutti.model.trees.arrays import Trees
from tutti.model.trees.node_table import CATEGORY, LEAF, MISSING_LEFT

u64 = np.uint64


class SymmetricTests(NamedTuple):
    """The tests of symmetric trees, root first. Their leaves' values are in the leaves' order."""

    depths: Indices
    """How many tests each tree has."""
    slots: Indices
    """Twice the input column, plus 1 if missing values go right."""
    bounds: Matrix
    """Shape (tests, 2): the lowest and the highest value that go left."""

    @classmethod
    def of(cls, trees: Trees) -> "SymmetricTests | None":
        """Return the tests, or None unless every tree is symmetric and stored depth by depth."""
        sizes, splits = np.diff(trees.starts), trees.feature != LEAF
        # Numbered from 1, the children of node `n` are `2n` and `2n + 1`.
        numbers = np.arange(1, len(splits) + 1) - np.repeat(trees.starts[:-1], sizes)
        complete = not (sizes & (sizes + 1)).any() and np.array_equal(
            trees.pair, numbers[splits] - 1
        )
        in_order = np.array_equal(trees.leaf_rows, np.arange(len(trees.values)))
        if not (complete and in_order) or (bounds := _bounds(trees)) is None:
            return None
        slots = 2 * trees.feature[splits].astype(np.int64) + (trees.flags & MISSING_LEFT == 0)
        past_first = numbers[splits] - 2 ** (np.frexp(numbers[splits])[1] - 1)
        first = np.arange(len(slots)) - past_first
        same = np.array_equal(slots, slots[first]) and np.array_equal(bounds, bounds[first])
        if not same or (splits != (2 * numbers < np.repeat(sizes, sizes))).any():
            return None
        depths = np.frexp(sizes)[1].astype(np.int64) - 1
        return cls(depths, slots[past_first == 0], bounds[past_first == 0])

    @classmethod
    def concatenate(cls, parts: Sequence["SymmetricTests"]) -> "SymmetricTests":
        """Join groups of trees end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _bounds(trees: Trees) -> Matrix | None:
    """Return each split's bounds, or None if one sends several levels, or infinity, left."""
    bits = np.flatnonzero(np.unpackbits(trees.sets.astype("<u8").view(np.uint8), bitorder="little"))
    owners = np.searchsorted(trees.set_starts, bits // 64, side="right") - 1
    if not np.diff(owners).all() or np.isposinf(trees.threshold).any():
        return None
    of_sets = np.tile([np.inf, -np.inf], (len(trees.set_starts) - 1, 1))
    levels = bits - 64 * trees.set_starts[owners]
    of_sets[owners] = np.column_stack([levels, np.nextafter(levels + 1.0, 0)])
    bounds = np.column_stack([np.full(len(trees.threshold), -np.inf), trees.threshold])
    category = trees.flags & CATEGORY > 0
    bounds[category] = of_sets[trees.threshold[category].astype(np.int64)]
    return bounds


@inlined
def read_row(slots: Vector, row: Vector) -> None:
    """Write both slots of each column."""
    for column in range(len(row)):
        slots[2 * column] = row[column]
        slots[2 * column + 1] = np.inf if np.isnan(row[column]) else row[column]


@inlined
def symmetric_sums(
    sums: Vector, row: Vector, depths: Indices, slots: Indices, bounds: Matrix, values: Matrix
) -> None:
    """Fill `sums` with the total of a row's leaf values, added in the order of the trees."""
    test = first_leaf = u64(0)
    total, width = 0.0, len(sums)
    for output in range(width):
        sums[output] = 0
    for tree in range(len(depths)):
        leaf, depth = u64(0), u64(depths[tree])
        end = test + depth
        while test < end:
            value = row[u64(slots[test])]
            leaf += leaf + u64((value < bounds[test, 0]) | (value > bounds[test, 1]))
            test += u64(1)
        leaf += first_leaf
        first_leaf += u64(1) << depth
        # A single margin stays in a register, where no addition waits for a store.
        total += values[leaf, 0]
        for output in range(1, width):
            sums[u64(output)] += values[leaf, u64(output)]
    sums[0] = total
