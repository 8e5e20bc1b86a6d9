"""Sum small trees over large batches, by applying every split to every row of a block.

That is more tests than a walk makes, but on bytes, so that one instruction makes 16 to 64 of them.
A block's columns become `lanes`, and `state` holds the first leaf that each row can still reach:

    lanes[lane]   17  203   4   90  ...      a test: bound 50, here 0, there 5
    state          0    0   0    9  ...
    state after    0    5   0    9  ...

A parent's tests come before its children's, so a row is at a node's first leaf exactly when its
path leads to that node. After the last test, it is at its own leaf.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Uint8s, Vector
from tutti.jit import kernel

BLOCK = 1024
CACHE_LINE = 64
TOGETHER = 4

u8 = np.uint8
u64 = np.uint64


@kernel
def sweep_sums(
    sums: Matrix,
    x: Matrix,
    values: Matrix,
    weights: Vector,
    divisor: float,
    sources: Indices,
    cuts: Matrix,
    test_starts: Indices,
    test_lanes: Indices,
    tests: AnyArray,
    leaf_starts: Indices,
    leaf_rows: Indices,
) -> None:
    """Fill `sums` as `TreeRunner.sums` describes. The arguments end with a `SweepPlan`."""
    width = values.shape[1]
    groups = sums.shape[1] // width
    lanes, states = _aligned(len(sources)), _aligned(TOGETHER)
    worths, totals = np.empty((width, TOGETHER, 256)), np.empty((width, BLOCK))
    for start in range(0, len(x), BLOCK):
        rows = min(BLOCK, len(x) - start)
        _read_lanes(lanes, x, start, rows, sources, cuts)
        for group in range(groups):
            totals.fill(0)
            held = 0
            for tree in range(group, len(weights), groups):
                own = range(test_starts[tree], test_starts[tree + 1], 2)
                _apply_tests(states[held], rows, lanes, own, test_lanes, tests)
                for output in range(width):
                    for leaf in range(leaf_starts[tree + 1] - leaf_starts[tree]):
                        value = values[u64(leaf_rows[u64(leaf_starts[tree] + leaf)]), output]
                        worths[output, held, leaf] = weights[tree] * value
                held += 1
                if held == TOGETHER or tree + groups >= len(weights):
                    for output in range(width):
                        _add_leaves(totals[output], rows, worths[output], states, held)
                    held = 0
            for output in range(width):
                for row in range(rows):
                    total = totals[output, row] / divisor
                    sums[u64(start + row), u64(group * width + output)] = total


@kernel
def _aligned(count: int) -> AnyArray:
    """Rows of bytes that start on a cache line: a vector that spans two takes twice as long."""
    raw = np.zeros(count * BLOCK + CACHE_LINE, u8)
    skip = -np.int64(raw.ctypes.data) % CACHE_LINE
    return raw[skip : skip + count * BLOCK].reshape(count, BLOCK)


@kernel
def _read_lanes(
    lanes: AnyArray, x: Matrix, start: int, rows: int, sources: Indices, cuts: Matrix
) -> None:
    column, counts = np.empty(rows), np.empty(rows, u8)
    for lane in range(len(sources)):
        feature, search, detail = sources[lane, 0], sources[lane, 1], sources[lane, 2]
        if lane == 0 or feature != sources[lane - 1, 0]:
            for row in range(rows):
                column[row] = x[u64(start + row), u64(feature)]
        if search >= 0:
            if lane == 0 or search != sources[lane - 1, 1]:
                _count_cuts(counts, column, cuts[search])
            for row in range(rows):
                count = counts[row]
                lanes[lane, row] = u8(detail) if np.isnan(column[row]) else count
        elif detail < 0:
            for row in range(rows):
                lanes[lane, row] = np.isnan(column[row])
        else:
            for row in range(rows):
                offset = column[row] - detail
                lanes[lane, row] = 1 << np.int32(offset if (offset >= 0) & (offset < 8) else 8.0)


@kernel
def _count_cuts(counts: Uint8s, column: Vector, cuts: Vector) -> None:
    """A binary search, one step for all rows at a time, so that no row waits on its last step."""
    depth = int(cuts[0])
    counts.fill(1)
    for _ in range(depth):
        for row in range(len(column)):
            counts[row] = 2 * counts[row] + (column[row] > cuts[counts[row]])
    for row in range(len(column)):
        counts[row] -= 1 << depth


@kernel
def _apply_tests(
    state: Uint8s, rows: int, lanes: AnyArray, pairs: range, test_lanes: Indices, tests: AnyArray
) -> None:
    whole_vectors = -(-rows // CACHE_LINE) * CACHE_LINE
    for row in range(whole_vectors):
        state[row] = 0
    for pair in pairs:
        first, second = u64(pair), u64(pair + 1)
        lane, next_lane = u64(test_lanes[first]), u64(test_lanes[second])
        test, next_test = _test(tests, first), _test(tests, second)
        for row in range(whole_vectors):
            leaf = _moved(state[row], lanes[lane, row], test)
            state[row] = _moved(leaf, lanes[next_lane, row], next_test)


@kernel
def _test(tests: AnyArray, at: u64) -> tuple[u8, u8, u8, u8]:
    return tests[at, 0], tests[at, 1], tests[at, 2], tests[at, 3]


@kernel
def _moved(leaf: u8, byte: u8, test: tuple[u8, u8, u8, u8]) -> u8:
    mask, bound, here, there = test
    return there if (leaf == here) & (u8(byte & mask) > bound) else leaf


@kernel
def _add_leaves(total: Vector, rows: int, worths: Matrix, states: AnyArray, trees: int) -> None:
    """Several trees in one pass over `total`, but one after another, as a walk adds them."""
    if trees == TOGETHER:
        for row in range(rows):
            running = total[row]
            for tree in range(TOGETHER):
                running += worths[tree, states[tree, row]]
            total[row] = running
    else:
        for tree in range(trees):
            for row in range(rows):
                total[row] += worths[tree, states[tree, row]]
