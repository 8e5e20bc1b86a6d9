"""Allocate all the memory that a fit needs, since the kernel allocates none."""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices, Vector
from tutti.jit.simd import LANES
from tutti.training.boosting.binning import Codes
from tutti.training.boosting.stages.histogram import ROWS_AHEAD
from tutti.training.boosting.stages.layout import (
    BUNDLE,
    BUNDLE_STRIDE,
    CHOSEN,
    GAP_CELLS,
    PANEL,
    VECTOR_CELLS,
)
from tutti.training.boosting.stages.partition import GROUP
from tutti.training.boosting.state import (
    GROWN_NODE,
    MAX_SET_LEVELS,
    NODE,
    PROGRESS,
    SPLIT,
    TERMS,
    TOTALS,
    Grown,
    Layout,
    Rows,
    Rules,
    Scratch,
    Tree,
)
from tutti.training.boosting.steps import PACKED_ROWS

MAX_SEGMENT_ROWS, MIN_SEGMENT_ROWS = 2**14, 2**12
EVEN_SEGMENTS = 8
"""The count of segments is a multiple of this where they stay long enough, to share out evenly."""
CACHE_LINE = 64


class Workspace(NamedTuple):
    """The kernel's first arguments."""

    codes: Codes
    rows: Rows
    layout: Layout
    tree: Tree
    scratch: Scratch
    progress: AnyArray


def cells_of(features: AnyArray) -> Indices:
    """Return at least the cells that each feature has in a histogram, the most first."""
    return np.sort(features["bins"].astype(np.int64) + 2 + VECTOR_CELLS)[::-1]


def allocate(
    codes: Codes,
    targets: AnyArray,
    weights: AnyArray,
    margins: AnyArray,
    penalties: Vector,
    rules: Rules,
    seed: int,
) -> Workspace:
    """Return the workspace for those rows."""
    (outputs, count), training, nodes = margins.shape, len(targets), 2 * rules.max_leaves - 1
    lines, threads, width = outputs + (outputs > 1), rules.threads, rules.features
    segments = np.append(segments_of(training), training + segments_of(count - training)[1:])
    cells = cells_of(codes.features)[:width]
    rows = Rows(
        segments=segments,
        targets=targets,
        weights=weights,
        margins=margins,
        gradients=np.empty((lines, training), np.float32),
        hessians=np.empty((lines, training), np.float32),
        quantised=np.empty(training, np.int64),
        order=np.zeros(count + ROWS_AHEAD, np.uint16),
        spans=np.zeros((len(segments) - 1, nodes + 8, 2, 2), np.uint16),
        totals=np.zeros(len(segments) - 1, TOTALS),
        sums=np.zeros((len(segments) - 1, nodes, outputs, 2)),
    )
    layout = Layout(
        chosen=np.zeros(width, CHOSEN),
        bundles=np.zeros(width, BUNDLE),
        panels=np.zeros(width, PANEL),
        words=np.empty(-(-min(width, len(codes.narrow)) // 4) * training, np.uint32),
        shares=np.zeros(threads + 1, np.int64),
    )
    tree = Tree(
        nodes=np.zeros(nodes, NODE),
        splits=np.zeros(nodes, SPLIT),
        terms=np.zeros((nodes, 2), TERMS),
        values=np.zeros((nodes, outputs)),
        histograms=_aligned(rules.histograms, cells.sum() + threads * GAP_CELLS, np.int64),
        goes_right=np.zeros(cells[0], np.uint8),
        direction=np.ones(outputs, np.float32),
        penalties=penalties,
        random=np.array([seed], np.uint64),
    )
    accumulated = np.maximum(cells, BUNDLE_STRIDE).sum()
    scratch = Scratch(
        accumulators=_aligned(threads, accumulated + GAP_CELLS, np.int64),
        gains=_aligned(threads, cells[0] + LANES + 2 * GAP_CELLS, np.float32),
        best=np.zeros((threads, 8 * GAP_CELLS // SPLIT.itemsize), SPLIT),
        rows=_aligned(threads, MAX_SEGMENT_ROWS + GROUP, np.uint16),
        bags=_aligned(threads, MAX_SEGMENT_ROWS, np.uint8),
        words=_aligned(threads, PACKED_ROWS, np.uint32),
    )
    return Workspace(codes, rows, layout, tree, scratch, np.zeros(1, PROGRESS))


def segments_of(rows: int) -> Indices:
    """Return the bounds of the segments that so many rows are cut into."""
    count = -(-rows // MAX_SEGMENT_ROWS)
    multiple = min(EVEN_SEGMENTS, 2 ** max((rows // MIN_SEGMENT_ROWS).bit_length() - 1, 0))
    count += -count % multiple
    return np.arange(count + 1) * rows // max(count, 1)


def _aligned(lines: int, length: int, dtype: type[np.generic]) -> AnyArray:
    """Return zeros whose lines start on cache lines, so that no two threads share one."""
    size = int(length) * np.dtype(dtype).itemsize
    size += -size % CACHE_LINE
    raw = np.zeros(lines * size + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][: lines * size].view(dtype).reshape(lines, -1)


def nothing_grown(outputs: int) -> Grown:
    """Return a record of no trees."""
    return Grown(
        np.zeros(0, GROWN_NODE), np.zeros((0, outputs), np.float32), np.zeros(0, np.uint16)
    )


def with_room(grown: Grown, progress: AnyArray, leaves: int) -> Grown:
    """Return the record of trees, enlarged if need be, to take that many more leaves."""
    now = progress[0]
    return Grown(
        _at_least(grown.nodes, now["grown_nodes"] + 2 * leaves),
        _at_least(grown.values, now["grown_leaves"] + leaves),
        _at_least(grown.levels, now["grown_levels"] + MAX_SET_LEVELS * leaves),
    )


def _at_least(array: AnyArray, length: int) -> AnyArray:
    if len(array) >= length:
        return array
    larger = np.zeros((2 * length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
