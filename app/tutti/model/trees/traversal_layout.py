"""The memory layout of trees and rows that `traversal.py` reads.

A row is read as unsigned keys. After slot 0, which holds 0, each column in use has a slot for each
value of a split's flags. Numbers keep their order, so comparing keys is exactly comparing floats:

    0 (NaN going left)  <  numbers  <  NAN_RIGHT  <  ~level

Siblings share four words, `cut, cut, link, link`, and a node's offset is that of its cut:

                 cut                                     the link's two halves
    number       the threshold's key                     its slot, its left child's offset
    category     its set's first word << 32 | its bits   its slot, its left child's offset
    leaf         its row in `values`                     slot 0, its own offset

A cursor goes right if its key is above the cut, unless the key is a level in the node's set. Offset
0 is a leaf that adds nothing, where idle cursors stay.
"""

from typing import NamedTuple

import numpy as np

from tutti.arrays import Indices, Int32s, Matrix, Uint8s, Uint64s, Vector
from tutti.jit import helper, inlined, kernel
from tutti.model.trees.arrays import Trees
from tutti.model.trees.node_table import CATEGORY, LEAF, MISSING_LEFT

u32 = np.uint32
u64 = np.uint64

MAX_LEVELS = 2**32 - 1
NAN_RIGHT = ~u64(MAX_LEVELS)


class TraversalLayout(NamedTuple):
    """Trees in the layout that the module's docstring draws."""

    nodes: Uint64s
    roots: Indices
    sets: Uint64s
    """Padded to a power of two, so that masking makes any index safe. Empty if there are none."""
    columns: Indices
    """The input columns that some split reads."""
    column_slots: int
    first_steps: int
    """About the depth of a leaf: cursors take this many steps before any drops out."""

    @classmethod
    def of(cls, trees: Trees) -> "TraversalLayout":
        """Build the layout from stored trees."""
        sets = np.zeros(2 ** len(trees.sets).bit_length() if len(trees.set_starts) > 1 else 0, u64)
        sets[: len(trees.sets)] = trees.sets
        column_slots = 4 if len(sets) else 2
        # Leaves mark the spare cell at the end.
        used = np.zeros(int(trees.feature.max()) + 2, np.bool_)
        used[trees.feature] = True
        columns = np.flatnonzero(used[:LEAF])
        # NumPy asks for huge pages, but leaves it to us to keep siblings within a cache line.
        words = np.empty(2 * (len(trees.feature) + len(trees)) + 3, u64)
        nodes = words[-words.ctypes.data % 32 // 8 :]
        roots = _write_nodes(
            nodes,
            trees.starts,
            trees.feature.astype(np.int32),
            trees.threshold,
            trees.flags,
            trees.pair.astype(np.int32),
            trees.leaf_rows.astype(np.int32),
            trees.set_starts,
            1 + (np.cumsum(used) - 1) * column_slots,
        )
        first_steps = (len(trees.feature) // len(trees)).bit_length()
        return cls(nodes, roots, sets, columns, column_slots, first_steps)


@inlined
def _number_key(value: float) -> u64:
    """Map a float to an unsigned integer, keeping their order."""
    bits = np.float64(value + 0.0).view(u64)  # Adding 0 turns -0 into 0.
    return bits ^ (-(bits >> u64(63)) | u64(1) << u64(63))


@kernel
def _write_nodes(
    nodes: Uint64s,
    starts: Indices,
    feature: Int32s,
    threshold: Vector,
    flags: Uint8s,
    pair: Int32s,
    leaf_rows: Int32s,
    set_starts: Indices,
    first_slots: Indices,
) -> Indices:
    """Fill `nodes` from the stored arrays, and return the offset of each tree's root."""
    halves = nodes.view(u32)
    roots = np.empty(len(starts) - 1, np.int64)
    split = leaf = u64(0)
    for tree in range(len(roots)):
        # A root is a second sibling with no first.
        origin = 2 * (starts[tree] + tree)
        roots[tree] = origin + 1
        for node in range(starts[tree], starts[tree + 1]):
            rank = node - starts[tree] + 1
            offset = origin + 2 * rank - (rank & 1)
            if feature[node] == LEAF:
                cut, slot, left = u64(leaf_rows[leaf]), 0, offset
                leaf += u64(1)
            else:
                cut, left = _number_key(threshold[split]), origin + 4 * (pair[split] + 1)
                slot = first_slots[feature[node]] + (flags[split] & (CATEGORY | MISSING_LEFT))
                if flags[split] & CATEGORY:
                    number = int(threshold[split])
                    first, end = set_starts[number], set_starts[number + 1]
                    cut = u64(first << 32 | min(64 * (end - first), MAX_LEVELS))
                split += u64(1)
            nodes[offset], halves[2 * offset + 4], halves[2 * offset + 5] = cut, slot, left
    nodes[0] = nodes[2] = 0
    return roots


@helper
def read_keys(keys: Uint64s, x: Matrix, rows: range, columns: Indices, column_slots: int) -> None:
    """Write the keys of a block of rows, one row after another."""
    at = 0
    for row in rows:
        keys[u64(at)] = 0
        at += 1
        for used in range(len(columns)):
            value = x[u64(row), u64(columns[used])]
            key, known = _number_key(value), value == value
            keys[u64(at)] = key if known else NAN_RIGHT
            keys[u64(at + MISSING_LEFT)] = key if known else u64(0)
            if column_slots > CATEGORY:
                key = ~u64(value if (value >= 0) & (value < MAX_LEVELS) else MAX_LEVELS)
                keys[u64(at + CATEGORY)] = key
                keys[u64(at + CATEGORY + MISSING_LEFT)] = key if known else u64(0)
            at += column_slots
