"""The stored form of decision trees, whichever algorithm grew them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tutti.arrays import Indices, Int32s, Mask, Narrow, Uint8s, Uint64s, Vector, narrowed
from tutti.jit import kernel
from tutti.model.node import require
from tutti.model.trees.leaf_values import LeafValues
from tutti.model.trees.node_table import CATEGORY, LEAF, NodeTable, separate

# Kernels give each node two words, and number those in 32 bits.
MAX_NODES = 2**30


@dataclass(frozen=True, eq=False)
class Trees:
    """A `NodeTable` without its unused cells, in the narrowest integers, and its leaves' values.

        each node    feature
        each split   threshold, flags, pair: its children are its tree's nodes 2p + 1 and 2p + 2
        each leaf    leaf_rows: its row in `values`

    Splits and leaves are in the order of their nodes. A tree has one leaf more than it has splits.
    """

    starts: Indices
    feature: Narrow
    threshold: Vector
    flags: Uint8s
    pair: Narrow
    leaf_rows: Narrow
    set_starts: Indices
    sets: Uint64s
    values: LeafValues

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def of(cls, table: NodeTable, values: LeafValues) -> "Trees":
        """Convert a table to the stored form, which shares only `starts` and the sets with it."""
        threshold, flags, pair, rows = separate(*table[1:5])
        nodes = narrowed(table.feature), threshold, flags, narrowed(pair), narrowed(rows)
        return cls(table.starts, *nodes, table.set_starts, table.sets, values)

    def table(self) -> NodeTable:
        """Expand the trees to an entry for each node, which takes over twice the memory."""
        feature = self.feature.astype(np.int32)
        splits, leaves = np.flatnonzero(feature != LEAF), np.flatnonzero(feature == LEAF)
        threshold, flags = np.zeros(len(feature)), np.zeros(len(feature), np.uint8)
        threshold[splits], flags[splits] = self.threshold, self.flags
        child = np.empty_like(feature)
        child[splits], child[leaves] = 2 * self.pair.astype(np.int32) + 1, self.leaf_rows
        return NodeTable(self.starts, feature, threshold, child, flags, self.set_starts, self.sets)

    @classmethod
    def concatenate(cls, parts: Sequence["Trees"], shared: LeafValues | None = None) -> "Trees":
        """Join groups of trees end to end.

        `shared` holds leaf values common to all parts. Each part numbers those rows before its own.
        """
        threshold = np.concatenate([part.threshold for part in parts])
        starts, set_starts = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)]
        values, leaf_rows = [shared] if shared else [], []
        nodes = splits = rows = sets = words = 0
        for part in parts:
            if len(part.set_starts) > 1:
                threshold[splits : splits + len(part.flags)] += (part.flags & CATEGORY > 0) * sets
            moved = np.int32(rows) * (part.leaf_rows >= len(shared or ()))
            leaf_rows.append(narrowed(part.leaf_rows + moved))
            starts.append(part.starts[1:] + nodes)
            set_starts.append(part.set_starts[1:] + words)
            values.append(part.values)
            nodes += len(part.feature)
            splits += len(part.flags)
            rows += len(part.values)
            sets += len(part.set_starts) - 1
            words += len(part.sets)
        return cls(
            np.concatenate(starts),
            np.concatenate([part.feature for part in parts]),
            threshold,
            np.concatenate([part.flags for part in parts]),
            np.concatenate([part.pair for part in parts]),
            np.concatenate(leaf_rows),
            np.concatenate(set_starts),
            np.concatenate([part.sets for part in parts]),
            LeafValues.concatenate(values),
        )._without_unused_values()

    def truncate(self, count: int) -> "Trees":
        """Return the first `count` trees, without the sets and values that only later ones use."""
        starts = self.starts[: count + 1]
        nodes = int(starts[-1])
        splits = (nodes - len(starts) + 1) // 2
        threshold, flags = self.threshold[:splits], self.flags[:splits]
        set_starts = self.set_starts[: int(threshold[flags & CATEGORY > 0].max(initial=-1)) + 2]
        return Trees(
            starts,
            self.feature[:nodes],
            threshold,
            flags,
            self.pair[:splits],
            self.leaf_rows[: nodes - splits],
            set_starts,
            self.sets[: set_starts[-1]],
            self.values,
        )._without_unused_values()

    def _without_unused_values(self) -> "Trees":
        used = np.zeros(len(self.values), np.bool_)
        used[self.leaf_rows] = True
        if used.all():
            return self
        renumbered = narrowed(np.cumsum(used) - used)
        return replace(self, leaf_rows=renumbered[self.leaf_rows], values=self.values.take(used))

    def validate(self, width: int) -> int:
        """Check that every path stays within the arrays and ends; return the outputs per leaf."""
        nodes, splits = len(self.feature), np.count_nonzero(self.feature != LEAF)
        require(
            len(self.threshold) == len(self.flags) == len(self.pair) == splits,
            "each split has a threshold, flags and children",
        )
        require(len(self.leaf_rows) == nodes - splits > 0, "each leaf has a row of values")
        require(_partitions(self.starts, nodes, 1) and len(self) > 0, "trees cover the nodes")
        require(_partitions(self.set_starts, len(self.sets), 0), "the sets cover their words")
        require(max(nodes, len(self.sets), len(self.values)) < MAX_NODES, "all fit an index")
        require(LEAF <= self.feature.min() <= self.feature.max() < width, "columns exist")
        require(0 <= self.leaf_rows.min() <= self.leaf_rows.max() < len(self.values), "rows exist")
        require(not np.isnan(self.threshold).any(), "thresholds are numbers")
        sets = self.threshold[self.flags & CATEGORY > 0]
        require(((sets >= 0) & (sets < len(self.set_starts) - 1)).all(), "sets exist")
        require(
            _are_trees(self.starts, self.feature != LEAF, self.pair.astype(np.int32)),
            "each node follows its one parent",
        )
        return self.values.validate()


def _partitions(starts: Indices, total: int, min_length: int) -> bool:
    """Return whether `starts` cuts `total` items into runs of `min_length` or more."""
    return bool(
        len(starts) > 0
        and starts[0] == starts.min() == 0
        and starts[-1] == total
        and (np.diff(starts) >= min_length).all()
    )


@kernel
def _are_trees(starts: Indices, is_split: Mask, pair: Int32s) -> bool:
    """Return whether each node but a root has exactly one parent, earlier in its own tree."""
    unreached = np.ones(len(is_split), np.bool_)
    split = 0
    for tree in range(len(starts) - 1):
        root, end = starts[tree], starts[tree + 1]
        unreached[root] = False
        for node in range(root, end):
            if unreached[node]:
                return False
            if is_split[node]:
                left = root + 2 * np.int64(pair[split]) + 1
                split += 1
                if not (node < left < end - 1 and unreached[left] and unreached[left + 1]):
                    return False
                unreached[left] = unreached[left + 1] = False
    return True
