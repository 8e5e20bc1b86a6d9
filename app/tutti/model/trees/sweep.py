"""Sum small trees over large batches, by applying every split to every row of a block.

The idea is akin to QuickScorer (Lucchese and others, 2015). It makes more tests than a traversal,
but on bytes, so that one instruction makes 16 to 64 of them. A block's columns are binned into
slots of one byte per row, and `state` holds the first leaf that each row can still reach:

    bins[slot]    17  203   4   90  ...      a test: bound 50, source 0, target 5
    state          0    0   0    9  ...
    state after    0    5   0    9  ...

A parent's tests come before its children's, so a row is at a node's first leaf exactly when its
path leads to that node. After the last test, it is at its own leaf.

In a symmetric tree, such as CatBoost grows, all nodes of one depth make the same test. Each test is
then made once, and sets one bit of the leaf's number.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Uint8s, Vector
from tutti.jit import helper, kernel
from tutti.jit.simd import DOUBLE_LANES, broadcast, load, store

BLOCK = 1024
CACHE_LINE = 64
TREES_PER_PASS = 4

u8 = np.uint8
u64 = np.uint64


@kernel
def sweep_sums(
    sums: Matrix,
    x: Matrix,
    values: Matrix,
    weights: Vector,
    divisor: float,
    slots: Indices,
    cuts: Matrix,
    test_starts: Indices,
    test_slots: Indices,
    tests: AnyArray,
    leaf_starts: Indices,
    leaf_rows: Indices,
    symmetric: bool,
) -> None:
    """Fill `sums` as `TreePredictor.sums` describes. The arguments end with a `SweepPlan`."""
    width = values.shape[1]
    groups = sums.shape[1] // width
    bins, states = _aligned(len(slots)), _aligned(TREES_PER_PASS)
    # A few outputs are summed for all rows, one at a time. Many fill a row's vectors.
    wide = width >= DOUBLE_LANES
    narrow, padded = (0, width + -width % DOUBLE_LANES) if wide else (width, width)
    leaf_values, totals = np.empty((narrow, TREES_PER_PASS, 256)), np.empty((padded, BLOCK))
    by_row = totals.reshape(BLOCK, padded)
    for start in range(0, len(x), BLOCK):
        rows = min(BLOCK, len(x) - start)
        _bin_rows(bins, x, start, rows, slots, cuts)
        for group in range(groups):
            totals.fill(0)
            pending = 0
            for tree in range(group, len(weights), groups):
                own = range(test_starts[tree], test_starts[tree + 1], 2)
                _apply_tests(states[pending], rows, bins, own, test_slots, tests, symmetric)
                if wide:
                    own_rows = leaf_rows[leaf_starts[tree] :]
                    _add_wide_leaves(by_row[:rows], values, own_rows, states[0], weights[tree])
                    continue
                for output in range(width):
                    for leaf in range(leaf_starts[tree + 1] - leaf_starts[tree]):
                        value = values[u64(leaf_rows[u64(leaf_starts[tree] + leaf)]), output]
                        leaf_values[output, pending, leaf] = weights[tree] * value
                pending += 1
                if pending == TREES_PER_PASS or tree + groups >= len(weights):
                    for output in range(width):
                        _add_leaves(totals[output], rows, leaf_values[output], states, pending)
                    pending = 0
            for output in range(width):
                lane = output if output < padded - DOUBLE_LANES else output + padded - width
                for row in range(rows):
                    total = by_row[row, lane] if wide else totals[output, row]
                    sums[u64(start + row), u64(group * width + output)] = total / divisor


@helper
def _aligned(count: int) -> AnyArray:
    """Allocate `count` rows of bytes on cache lines: a load that spans two takes twice as long."""
    raw = np.zeros(count * BLOCK + CACHE_LINE, u8)
    skip = -np.int64(raw.ctypes.data) % CACHE_LINE
    return raw[skip : skip + count * BLOCK].reshape(count, BLOCK)


@helper
def _bin_rows(
    bins: AnyArray, x: Matrix, start: int, rows: int, slots: Indices, cuts: Matrix
) -> None:
    """Fill `bins`, of shape (slots, BLOCK), from a block of rows, as `SweepPlan` describes."""
    column, counts = np.empty(rows), np.empty(rows, u8)
    for slot in range(len(slots)):
        feature, cut_row, detail = slots[slot, 0], slots[slot, 1], slots[slot, 2]
        if slot == 0 or feature != slots[slot - 1, 0]:
            for row in range(rows):
                column[row] = x[u64(start + row), u64(feature)]
        if cut_row >= 0:
            if slot == 0 or cut_row != slots[slot - 1, 1]:
                _count_cuts(counts, column, cuts[cut_row])
            for row in range(rows):
                count = counts[row]
                bins[slot, row] = u8(detail) if np.isnan(column[row]) else count
        elif detail < 0:
            for row in range(rows):
                bins[slot, row] = np.isnan(column[row])
        else:
            for row in range(rows):
                offset = column[row] - detail
                bins[slot, row] = 1 << np.int32(offset if (offset >= 0) & (offset < 8) else 8.0)


@helper
def _count_cuts(counts: Uint8s, column: Vector, cuts: Vector) -> None:
    """Count the cuts below each value, by binary search.

    Each step is taken for all rows before the next, so that no row waits on its previous step.
    """
    depth = int(cuts[0])
    counts.fill(1)
    for _ in range(depth):
        for row in range(len(column)):
            counts[row] = 2 * counts[row] + (column[row] > cuts[counts[row]])
    for row in range(len(column)):
        counts[row] -= 1 << depth


@helper
def _apply_tests(
    state: Uint8s,
    rows: int,
    bins: AnyArray,
    pairs: range,
    test_slots: Indices,
    tests: AnyArray,
    symmetric: bool,
) -> None:
    """Run one tree's tests, two at a time, leaving each row's leaf in `state`."""
    whole_vectors = -(-rows // CACHE_LINE) * CACHE_LINE
    for row in range(whole_vectors):
        state[row] = 0
    for pair in pairs:
        first, second = u64(pair), u64(pair + 1)
        slot, next_slot = u64(test_slots[first]), u64(test_slots[second])
        test, next_test = _test(tests, first), _test(tests, second)
        if symmetric:
            for row in range(whole_vectors):
                bit = _next_leaf(u8(0), bins[slot, row], test)
                state[row] |= bit | _next_leaf(u8(0), bins[next_slot, row], next_test)
        else:
            for row in range(whole_vectors):
                leaf = _next_leaf(state[row], bins[slot, row], test)
                state[row] = _next_leaf(leaf, bins[next_slot, row], next_test)


@helper
def _test(tests: AnyArray, at: u64) -> tuple[u8, u8, u8, u8]:
    return tests[at, 0], tests[at, 1], tests[at, 2], tests[at, 3]


@helper
def _next_leaf(leaf: u8, byte: u8, test: tuple[u8, u8, u8, u8]) -> u8:
    mask, bound, source, target = test
    return target if (leaf == source) & (u8(byte & mask) > bound) else leaf


@helper
def _add_leaves(
    total: Vector, rows: int, leaf_values: Matrix, states: AnyArray, trees: int
) -> None:
    """Add several trees in one pass over `total`, in the same order as a traversal does."""
    if trees == TREES_PER_PASS:
        for row in range(rows):
            running = total[row]
            for tree in range(TREES_PER_PASS):
                running += leaf_values[tree, states[tree, row]]
            total[row] = running
    else:
        for tree in range(trees):
            for row in range(rows):
                total[row] += leaf_values[tree, states[tree, row]]


@helper
def _add_wide_leaves(
    totals: Matrix, values: Matrix, leaf_rows: Indices, state: Uint8s, weight: float
) -> None:
    """Add one tree to `totals`, shaped (rows, whole vectors).

    The last vector ends at the last output, and so repeats some of the one before it.
    """
    width, padded, factor = values.shape[1], totals.shape[1], broadcast(weight)
    for row in range(len(totals)):
        leaf = leaf_rows[state[row]] * width
        for lane in range(0, padded, DOUBLE_LANES):
            added = factor * load(values, leaf + min(lane, width - DOUBLE_LANES))
            store(totals, row * padded + lane, load(totals, row * padded + lane) + added)
