"""Walk rows down trees of any size, without a branch to mispredict.

A walker is one row in one tree. Hundreds advance in turn, so that none waits on another's memory
reads, and those that reach a leaf drop out. A lone row is walked as well as a batch is, since it
has a walker in every tree.

A row is first turned into integer keys, one for each slot. A slot is a column, read as a number
or as a category, with a side for NaN. Numbers keep their order, so comparing keys is exact:

    NaN going left < negative numbers < levels < other numbers < NaN going right < a leaf's cut

A node is two words, and the node after its `left` is its right child:

                 cut                                          left (high half)   slot (low half)
    number       the threshold's key                          its left child     its slot
    category     sign bit, the set's first word, its bits     its left child     its slot
    leaf         LEAF_CUT + its row in `values`               itself             0

A walker moves right if its key is above the cut, unless the key is a level in the node's set.
"""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Bytes, Indices, Int32s, Mask, Matrix, Vector, Words
from tutti.jit import inlined, kernel
from tutti.runtime.trees.arrays import CATEGORY, LEAF, MISSING_LEFT, Trees

LOW_HALF = 2**32 - 1
LOWEST = -(2**63)
LEAF_CUT = 0x7FFF << 48
BEYOND = LEAF_CUT - 1

WALKERS = 512
BLOCK_KEYS = 2**16

u32, u64 = np.uint32, np.uint64


class Routes(NamedTuple):
    nodes: Indices
    roots: Indices
    slots: Indices
    """Each is 4 * column + flags."""
    sets: Words

    @classmethod
    def of(cls, trees: Trees) -> "Routes":
        nodes = np.empty(2 * len(trees.feature), np.int64)
        slot_of = np.full(4 * (int(trees.feature.max()) + 1), -1, np.int64)
        slots = _lay_out(
            nodes,
            slot_of,
            trees.starts,
            trees.feature,
            trees.threshold,
            trees.child,
            trees.flags,
            trees.set_starts,
        )
        has_sets = len(trees.set_starts) > 1
        return cls(
            nodes, trees.starts[:-1], slots, np.append(trees.sets, np.zeros(int(has_sets), u64))
        )

    def ends(self, x: Matrix) -> AnyArray:
        """The node at which each row ends in each tree: int32, shaped (trees, rows)."""
        ends = np.empty((len(self.roots), len(x)), np.int32)
        walk_to_ends(ends, x, *self)
        return ends


def leaves(trees: Trees, x: Matrix) -> AnyArray:
    """The node at which each row ends in each tree: int32, shaped (rows, trees)."""
    return np.ascontiguousarray(Routes.of(trees).ends(x).T)


@inlined
def _number_key(value: float) -> int:
    bits = np.float64(value + 0.0).view(np.int64)  # Adding 0 makes -0 equal to 0.
    return int(bits + LOW_HALF + 1 if bits >= 0 else bits ^ ~LOWEST)


@kernel
def _lay_out(
    nodes: Indices,
    slot_of: Indices,
    starts: Indices,
    feature: Int32s,
    threshold: Vector,
    child: Int32s,
    flags: Bytes,
    set_starts: Indices,
) -> Indices:
    slots = np.empty(len(slot_of), np.int64)
    count = 0
    for tree in range(len(starts) - 1):
        for node in range(starts[tree], starts[tree + 1]):
            if feature[node] == LEAF:
                nodes[2 * node] = LEAF_CUT + child[node]
                nodes[2 * node + 1] = 2 * node << 32
                continue
            code = 4 * feature[node] + (flags[node] & (CATEGORY | MISSING_LEFT))
            if slot_of[code] < 0:
                slot_of[code], slots[count] = count, code
                count += 1
            if code & CATEGORY:
                number = int(threshold[node])
                first, end = set_starts[number], set_starts[number + 1]
                nodes[2 * node] = LOWEST | first << 32 | min(64 * (end - first), LOW_HALF)
            else:
                nodes[2 * node] = _number_key(threshold[node])
            nodes[2 * node + 1] = 2 * (starts[tree] + child[node]) << 32 | slot_of[code]
    return slots[:count]


@kernel
def _read_keys(keys: Indices, x: Matrix, start: int, rows: int, slots: Indices) -> None:
    for row in range(rows):
        for slot in range(len(slots)):
            code = slots[slot]
            value = x[u64(start + row), u64(code >> 2)]
            if code & CATEGORY:
                key = int(value) if 0 <= value < LOW_HALF else BEYOND
            else:
                key = _number_key(value)
            missing = LOWEST if code & MISSING_LEFT else BEYOND
            keys[u64(row * len(slots) + slot)] = key if value == value else missing


@inlined
def _step(nodes: Indices, keys: Indices, place: int, row: int) -> int:
    link = u64(nodes[place + u64(1)])
    right = keys[row + u32(link)] > nodes[place]
    return (link >> u64(32)) + u64(2) * u64(right)


@inlined
def _step_with_sets(nodes: Indices, keys: Indices, sets: Words, place: int, row: int) -> int:
    cut, link = nodes[place], u64(nodes[place + u64(1)])
    key = keys[row + u32(link)]
    covered = u64(u64(key) < u32(cut))
    word = sets[u64((cut >> 32 & 0x7FFFFFFF) + (key >> 6)) & -covered]
    right = u64(key > cut) & ~(word >> (u64(key) & u64(63)) & covered)
    return (link >> u64(32)) + u64(2) * right


@kernel
def _descend(nodes, keys, sets, places, rows, walking, count):
    while count:
        left = u64(0)
        if len(sets):
            for at in range(count):
                walker = walking[at]
                place = _step_with_sets(nodes, keys, sets, places[walker], rows[walker])
                places[walker] = place
                walking[left] = walker
                left += u64(nodes[place] < LEAF_CUT)
        else:
            for at in range(count):
                walker = walking[at]
                row = rows[walker]
                place = _step(nodes, keys, _step(nodes, keys, places[walker], row), row)
                places[walker] = place
                walking[left] = walker
                left += u64(nodes[place] < LEAF_CUT)
        count = np.int64(left)


@kernel
def walk_to_ends(ends, x, nodes, roots, slots, sets):
    block = max(1, min(len(x), WALKERS))
    keys = np.empty(block * len(slots) + 1, np.int64)
    places = np.empty(block, u32)
    rows = np.empty(block, u32)
    walking = np.empty(block, u32)
    for start in range(0, len(x), block):
        count = min(block, len(x) - start)
        _read_keys(keys, x, start, count, slots)
        for tree in range(len(roots)):
            for row in range(count):
                places[row] = 2 * roots[tree]
                rows[row] = row * len(slots)
                walking[row] = row
            _descend(nodes, keys, sets, places, rows, walking, count)
            for row in range(count):
                ends[tree, start + row] = places[row] // 2
