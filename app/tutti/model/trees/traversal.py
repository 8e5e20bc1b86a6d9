"""Traverse trees of any size, without a branch to mispredict.

A cursor is one row's position in one tree. Cursors step eight at a time, so that none waits on its
own memory reads, and those that have reached a leaf drop out. Even a single row has a cursor in
every tree.

`traversal_layout.py` draws the arrays.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix, Uint64s, Vector
from tutti.jit import helper, kernel
from tutti.model.trees.leaf_values import SparseRows
from tutti.model.trees.traversal_layout import read_keys

# Unsigned indices spare Numba its test for negative ones.
u32 = np.uint32
u64 = np.uint64
Four = tuple[u64, u64, u64, u64]


CURSORS = 512
LATER_STEPS = 4
# A block's keys stay in the cache. Deeper trees do not, and a larger block repays fetching them.
BLOCK_ROWS = 2048
BLOCK_KEYS = 2**16
CACHED_STEPS = 12
WORDS_PER_LINE = 8
PREFETCH_WORDS_PER_CURSOR = 32

# The rows of `cursors`. Dropping out compacts the first three; END is looked up by ID.
OFFSET, KEYS, ID, END = range(4)


@kernel
def traversal_sums(
    sums: Matrix,
    x: Matrix,
    values: Matrix,
    sparse: SparseRows | None,
    weights: Vector,
    divisor: float,
    present: Mask,
    nodes: Uint64s,
    roots: Indices,
    sets: Uint64s,
    columns: Indices,
    column_slots: int,
    first_steps: int,
) -> None:
    """Fill `sums` as `TreePredictor.sums` describes. An empty `present` means that all trees count.

    The arguments from `nodes` on are the fields of a `TraversalLayout`.
    """
    slots = 1 + len(columns) * column_slots
    larger = min(max(first_steps - CACHED_STEPS, 0), 3)
    block = max(1, min(len(x), min(BLOCK_ROWS, BLOCK_KEYS // slots) << larger))
    keys = np.empty(block * slots, u64)
    batch = min(len(roots), max(1, CURSORS // block))
    cursors = np.zeros((4, block * batch + 8), u32)
    totals = sums.reshape(-1)
    for cell in range(len(totals)):
        totals[cell] = 0
    for start in range(0, len(x), block):
        rows = range(start, min(start + block, len(x)))
        read_keys(keys, x, rows, columns, column_slots)
        for first in range(0, len(roots), batch):
            trees = range(first, min(first + batch, len(roots)))
            count = _start_cursors(cursors, trees, rows, roots, slots, present)
            cursors[END, -1] = _prefetch(nodes, roots, trees, count)
            _descend(cursors, count, first_steps, nodes, keys, sets)
            if sparse is not None:
                width = values.shape[1]
                _add_sparse_leaves(sums, trees, rows, cursors[END], nodes, sparse, width, weights)
            elif len(rows) == 1 and sums.shape[1] == values.shape[1] <= 2:
                _add_one_row(sums[start], trees, cursors[END], nodes, values, weights)
            else:
                _add_leaves(sums, trees, rows, cursors[END], nodes, values, weights)
    for cell in range(len(totals)):
        totals[cell] /= divisor


@helper
def _start_cursors(
    cursors: AnyArray, trees: range, rows: range, roots: Indices, slots: int, present: Mask
) -> int:
    """Put a cursor at the root for each tree and row that counts; return their number."""
    if len(rows) == 1 and len(present) == 0:
        for cursor in range(len(trees)):
            cursors[OFFSET, cursor] = roots[u64(trees.start + cursor)]
            cursors[KEYS, cursor], cursors[ID, cursor] = 0, cursor
        return len(trees)
    count, cursor = u64(0), 0
    for tree in trees:
        root = roots[u64(tree)]
        for row in rows:
            cursors[OFFSET, count] = root
            cursors[KEYS, count] = (row - rows.start) * slots
            cursors[ID, count] = cursor
            count += u64(len(present) == 0 or present[u64(tree), u64(row)])
            cursor += 1
    for idle in range(cursor if len(present) else 0):
        cursors[END, idle] = 0
    return int(np.int64(count))


@helper
def _prefetch(nodes: Uint64s, roots: Indices, trees: range, count: int) -> u64:
    """Read trees into the cache in order, if cursors would fetch much of them at random.

    The caller stores the result, or the compiler would drop the reads.
    """
    start = roots[trees.start]
    stop = roots[trees.stop] if trees.stop < len(roots) else len(nodes)
    total = u64(0)
    if stop - start < count * PREFETCH_WORDS_PER_CURSOR:
        for word in range(start, stop, WORDS_PER_LINE):
            total ^= nodes[u64(word)]
    return total


@helper
def _descend(
    cursors: AnyArray, count: int, steps: int, nodes: Uint64s, keys: Uint64s, sets: Uint64s
) -> None:
    """Step all cursors down to their leaves, and record those in `cursors[END]`.

    Cursors past `count` step too, to fill the last group of eight. Their offsets are valid.
    """
    halves = nodes.view(u32)
    offsets, rows, ids, ends = cursors[OFFSET], cursors[KEYS], cursors[ID], cursors[END]
    while count:
        if len(sets):
            # These steps are too long to keep eight in registers, and long enough not to need it.
            for _ in range(steps):
                for at in range(count):
                    offsets[at] = _step_by_sets(nodes, halves, keys, sets, offsets[at], rows[at])
        else:
            for at in range(0, count, 8):
                some, some_rows = _four(offsets, at), _four(rows, at)
                more, more_rows = _four(offsets, at + 4), _four(rows, at + 4)
                for _ in range(steps):
                    some = _step_four(nodes, halves, keys, some, some_rows)
                    more = _step_four(nodes, halves, keys, more, more_rows)
                for k in range(4):
                    offsets[u64(at + k)], offsets[u64(at + k + 4)] = some[k], more[k]
        active = u64(0)
        for at in range(count):
            offset, cursor = offsets[at], ids[at]
            ends[cursor] = offset
            offsets[active], rows[active], ids[active] = offset, rows[at], cursor
            active += u64(halves[u64(2) * offset + u64(4)] != 0)
        count, steps = int(np.int64(active)), LATER_STEPS


@helper
def _four(numbers: AnyArray, at: int) -> Four:
    return (
        u64(numbers[u64(at)]),
        u64(numbers[u64(at + 1)]),
        u64(numbers[u64(at + 2)]),
        u64(numbers[u64(at + 3)]),
    )


@helper
def _step_four(nodes: Uint64s, halves: AnyArray, keys: Uint64s, offsets: Four, rows: Four) -> Four:
    return (
        _step(nodes, halves, keys, offsets[0], rows[0]),
        _step(nodes, halves, keys, offsets[1], rows[1]),
        _step(nodes, halves, keys, offsets[2], rows[2]),
        _step(nodes, halves, keys, offsets[3], rows[3]),
    )


@helper
def _step(nodes: Uint64s, halves: AnyArray, keys: Uint64s, offset: u64, row: u64) -> u64:
    """Return the offset of the child that a row goes to. A leaf leads to itself."""
    slot, left = halves[u64(2) * offset + u64(4)], halves[u64(2) * offset + u64(5)]
    return u64(left) + u64(keys[row + slot] > nodes[offset])


@helper
def _step_by_sets(
    nodes: Uint64s, halves: AnyArray, keys: Uint64s, sets: Uint64s, offset: u32, row: u32
) -> u64:
    """Do as `_step` does, in trees that also have categorical splits."""
    slot, left = halves[u64(2) * offset + u64(4)], halves[u64(2) * offset + u64(5)]
    key, cut = keys[u64(row) + slot], nodes[offset]
    level = ~key
    word = sets[(cut >> u64(32)) + (level >> u64(6)) & u64(len(sets) - 1)]
    in_set = word >> (level & u64(63)) & u64(level < u32(cut))
    return u64(left + u64(key > cut) - in_set)


@helper
def _add_leaves(
    sums: Matrix,
    trees: range,
    rows: range,
    ends: AnyArray,
    nodes: Uint64s,
    values: Matrix,
    weights: Vector,
) -> None:
    """Add each cursor's weighted leaf values to its row of `sums`."""
    width = values.shape[1]
    cursor, column = u64(0), trees.start * width % sums.shape[1]
    for tree in trees:
        for row in rows:
            leaf, weight = nodes[ends[cursor]], weights[u64(tree)] * (ends[cursor] != 0)
            cursor += u64(1)
            # The two commonest widths are too short to repay a loop.
            if width <= 2:
                sums[u64(row), u64(column)] += weight * values[leaf, 0]
                if width == 2:
                    sums[u64(row), u64(column + 1)] += weight * values[leaf, 1]
            else:
                for output in range(width):
                    sums[u64(row), u64(column + output)] += weight * values[leaf, output]
        column = 0 if column + width == sums.shape[1] else column + width


@helper
def _add_sparse_leaves(
    sums: Matrix,
    trees: range,
    rows: range,
    ends: AnyArray,
    nodes: Uint64s,
    sparse: SparseRows,
    width: int,
    weights: Vector,
) -> None:
    starts, columns, entries = sparse
    cursor, column = u64(0), trees.start * width % sums.shape[1]
    for tree in trees:
        for row in rows:
            leaf, weight = nodes[ends[cursor]], weights[u64(tree)] * (ends[cursor] != 0)
            cursor += u64(1)
            for at in range(starts[leaf], starts[leaf + u64(1)]):
                sums[u64(row), u64(column) + columns[u64(at)]] += weight * entries[u64(at)]
        column = 0 if column + width == sums.shape[1] else column + width


@helper
def _add_one_row(
    sums: Vector, trees: range, ends: AnyArray, nodes: Uint64s, values: Matrix, weights: Vector
) -> None:
    """Add one row's one or two outputs in registers, where no addition waits for a store."""
    first, last = sums[0], sums[-1]
    for cursor in range(len(trees)):
        leaf, weight = nodes[ends[cursor]], weights[u64(trees.start + cursor)] * (ends[cursor] != 0)
        first += weight * values[leaf, 0]
        last += weight * values[leaf, -1]
    sums[0], sums[-1] = first, last
