"""Walking rows down trees."""

import numpy as np

from tutti.arrays import AnyArray, Bytes, Indices, Int32s, Matrix, Vector, Words
from tutti.jit import kernel
from tutti.runtime.trees.arrays import CATEGORY, LEAF, MISSING_LEFT, Trees


def leaves(trees: Trees, x: Matrix) -> AnyArray:
    """The node at which each row ends in each tree: int32, shaped (rows, trees)."""
    t = trees
    return _walk(x, t.starts, t.feature, t.threshold, t.child, t.flags, t.set_starts, t.sets)


@kernel
def _walk(
    x: Matrix,
    starts: Indices,
    feature: Int32s,
    threshold: Vector,
    child: Int32s,
    flags: Bytes,
    set_starts: Indices,
    sets: Words,
) -> AnyArray:
    ends = np.empty((len(x), len(starts) - 1), np.int32)
    for tree in range(len(starts) - 1):
        for row in range(len(x)):
            node = starts[tree]
            while feature[node] != LEAF:
                value = x[row, feature[node]]
                if np.isnan(value):
                    left = flags[node] & MISSING_LEFT != 0
                elif flags[node] & CATEGORY:
                    first = set_starts[int(threshold[node])]
                    left = 0 <= value < 64 * (set_starts[int(threshold[node]) + 1] - first)
                    if left:
                        left = sets[first + int(value) // 64] >> np.uint64(int(value) % 64) & 1 != 0
                else:
                    left = value <= threshold[node]
                node = starts[tree] + child[node] + (not left)
            ends[row, tree] = node
    return ends
