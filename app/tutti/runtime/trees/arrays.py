"""The stored form of decision trees, whatever grew them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tutti.arrays import Bytes, Indices, Int32s, Matrix, Vector, Words
from tutti.jit import kernel
from tutti.runtime.node import require

LEAF = -1
MISSING_LEFT = 1
CATEGORY = 2
# Kernels give each node two words, and number those in 32 bits.
MOST_NODES = 2**30


@dataclass(frozen=True, eq=False)
class Trees:
    """Many trees, end to end. Tree `t` owns nodes `starts[t]` to `starts[t + 1]`, root first.

                 feature  threshold              child
        number   column   x <= it goes left      left child, counted from the tree's root
        category column   its set's number       left child, counted from the tree's root
        leaf     LEAF     0                      its row in `values`, which leaves may share

    The right child follows the left one, and both come after their parent. NaN goes left where
    `flags` has MISSING_LEFT. Set `s` is the bits of `sets[set_starts[s]:set_starts[s + 1]]`: level
    `c` goes left if bit `c % 64` of word `c // 64` is 1, and right if it is 0 or past the end.
    """

    starts: Indices
    feature: Int32s
    threshold: Vector
    child: Int32s
    flags: Bytes
    set_starts: Indices
    sets: Words
    values: Matrix

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def concatenate(cls, parts: Sequence["Trees"]) -> "Trees":
        feature = np.concatenate([part.feature for part in parts])
        threshold = np.concatenate([part.threshold for part in parts])
        child = np.concatenate([part.child for part in parts])
        starts, set_starts = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)]
        nodes = rows = sets = words = 0
        for part in parts:
            own = slice(nodes, nodes + len(part.feature))
            child[own] += (part.feature == LEAF) * np.int32(rows)
            if len(part.set_starts) > 1:
                threshold[own] += (part.flags & CATEGORY > 0) * sets
            starts.append(part.starts[1:] + nodes)
            set_starts.append(part.set_starts[1:] + words)
            nodes += len(part.feature)
            rows += len(part.values)
            sets += len(part.set_starts) - 1
            words += len(part.sets)
        return cls(
            np.concatenate(starts),
            feature,
            threshold,
            child,
            np.concatenate([part.flags for part in parts]),
            np.concatenate(set_starts),
            np.concatenate([part.sets for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    def first(self, count: int) -> "Trees":
        """The first `count` trees, as views of the same arrays."""
        starts = self.starts[: count + 1]
        end = starts[-1]
        return replace(
            self,
            starts=starts,
            feature=self.feature[:end],
            threshold=self.threshold[:end],
            child=self.child[:end],
            flags=self.flags[:end],
        )

    def check(self, width: int) -> int:
        """Prove that every walk stays within the arrays and ends; give the values in a leaf."""
        nodes = len(self.feature)
        require(
            len(self.threshold) == len(self.child) == len(self.flags) == nodes < MOST_NODES,
            "each node has a feature, a threshold, a child and flags",
        )
        require(_tiles(self.starts, nodes, 1) and len(self) > 0, "the trees share out the nodes")
        require(_tiles(self.set_starts, len(self.sets), 0), "the sets share out their words")
        require(max(len(self.sets), len(self.values)) < MOST_NODES, "sets and values fit an index")
        require(self.values.size > 0 and np.isfinite(self.values).all(), "leaves hold numbers")
        require(
            _are_trees(
                self.starts,
                self.feature,
                self.threshold,
                self.child,
                self.flags,
                width,
                len(self.set_starts) - 1,
                len(self.values),
            ),
            "each node follows its one parent and names a column, set or value that exists",
        )
        return int(self.values.shape[1])


def _tiles(starts: Indices, total: int, least: int) -> bool:
    """Whether `starts` cuts `total` items into consecutive runs of `least` or more."""
    return bool(
        len(starts) > 0
        and starts[0] == starts.min() == 0
        and starts[-1] == total
        and (np.diff(starts) >= least).all()
    )


@kernel
def _are_trees(
    starts: Indices,
    feature: Int32s,
    threshold: Vector,
    child: Int32s,
    flags: Bytes,
    width: int,
    sets: int,
    values: int,
) -> bool:
    orphan = np.ones(len(feature), np.bool_)
    for tree in range(len(starts) - 1):
        root, end = starts[tree], starts[tree + 1]
        orphan[root] = False
        for node in range(root, end):
            if orphan[node]:
                return False
            if feature[node] == LEAF:
                if not 0 <= child[node] < values:
                    return False
                continue
            left, cut = root + child[node], threshold[node]
            if not (0 <= feature[node] < width and node < left < end - 1) or np.isnan(cut):
                return False
            if flags[node] & CATEGORY and not 0 <= cut < sets:
                return False
            if not (orphan[left] and orphan[left + 1]):
                return False
            orphan[left] = orphan[left + 1] = False
    return True
