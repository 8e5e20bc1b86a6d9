"""Trees with one entry for each node in every array: the form in which they are built."""

from typing import NamedTuple

import numpy as np

from tutti.arrays import Indices, Int32s, Uint8s, Uint64s, Vector
from tutti.jit import kernel

LEAF = -1
MISSING_LEFT = 1
CATEGORY = 2


class NodeTable(NamedTuple):
    """Many trees, end to end. Tree `t` owns nodes `starts[t]` to `starts[t + 1]`, root first.

                 feature  threshold              child
        number   column   x <= it goes left      left child, counted from the tree's root
        category column   its set's number       left child, counted from the tree's root
        leaf     LEAF     0                      its row of values, which leaves may share

    The right child follows the left one, and both come after their parent. NaN goes left where
    `flags` has MISSING_LEFT. Set `s` is the bits of `sets[set_starts[s]:set_starts[s + 1]]`: level
    `c` goes left if bit `c % 64` of word `c // 64` is 1, and right if it is 0 or past the end.
    """

    starts: Indices
    feature: Int32s
    threshold: Vector
    child: Int32s
    flags: Uint8s
    set_starts: Indices
    sets: Uint64s


@kernel
def separate(
    feature: Int32s, threshold: Vector, child: Int32s, flags: Uint8s
) -> tuple[Vector, Uint8s, Int32s, Int32s]:
    """Return the splits' thresholds, flags and child pairs, and the leaves' rows of values.

    Each node is written as both a split and a leaf, and only one of the two counts advances. That
    avoids a branch, which would often be mispredicted.
    """
    leaves = 0
    for node in range(len(feature)):
        leaves += feature[node] == LEAF
    capacity = len(feature) - leaves + 1
    thresholds, split_flags, pairs = (
        np.empty(capacity),
        np.empty(capacity, np.uint8),
        np.empty(capacity, np.int32),
    )
    rows = np.empty(leaves + 1, np.int32)
    split = leaf = np.uint64(0)
    for node in range(len(feature)):
        thresholds[split], split_flags[split], pairs[split] = (
            threshold[node],
            flags[node],
            child[node] >> 1,
        )
        rows[leaf] = child[node]
        split += np.uint64(feature[node] != LEAF)
        leaf += np.uint64(feature[node] == LEAF)
    return thresholds[:-1], split_flags[:-1], pairs[:-1], rows[:-1]
