"""Histograms of a node's quantised gradients, by feature and bin.

A cell is one int64, `gradient << 32 | hessian`, so a row costs one addition for each bundle. The
sums are exact: their order cannot matter, and a sibling's histogram is the parent's less one's own.
Rows are added into a thread's accumulators, which are then stored feature after feature:

    number     | bin 0 | bins 0 to 1 | ... | all bins | total, with the missing | total ...
    category   | bin 0 | bin 1       | ... | missing  | rarer levels            | 0 ...

A number's cells are cumulative. So in both, a cell is the left side of a split that may be tried.

Only a bundle's last feature is padded to whole vectors, so flags and words lie close together.

A feature with a bundle to itself is spent in a node that has too few rows outside one bin to fill a
leaf, as sparse features soon do. Its first cell then says so, and the node's descendants skip it.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices
from tutti.jit import stage
from tutti.jit.intrinsics import prefetch
from tutti.jit.simd import load
from tutti.jit.simd import store as store_lanes
from tutti.training.boosting.binning import Codes
from tutti.training.boosting.stages.layout import (
    BUNDLE_STRIDE,
    PANEL_WORDS,
    VECTOR_CELLS,
    panel_words,
)
from tutti.training.boosting.stages.partition import rows_of
from tutti.training.boosting.state import IN_BAG, NONE, PLAIN, Layout, Record, Rows, Tree

ROWS_AHEAD = 24
"""How far ahead rows are prefetched. `Rows.order` is padded by as much."""
STREAMED_SHARE = 4
"""The processor prefetches by itself for a node that has one in so many of a segment's rows."""
SPENT = -1
"""No sum is this, as its hessian would be negative."""

u64 = np.uint64


@stage
def accumulate(
    codes: Codes,
    rows: Rows,
    layout: Layout,
    panel: Record,
    wanted: range,
    node: int,
    segments: range,
    sums: Indices,
) -> None:
    """Build in `sums` the histograms of a panel's `wanted` bundles, from a node's rows.

    Words are read whole, so the bundles that precede them in their first word are built too.
    """
    skipped = (wanted.start - panel.first) // 4
    bundles = layout.bundles[panel.first + 4 * skipped : wanted.stop]
    for bundle in bundles:
        cells = sums[bundle.at : bundle.at + bundle.cells]
        for cell in range(len(cells)):
            cells[cell] = 0
    first = bundles[0]
    for segment in segments:
        start, own = rows.segments[segment], rows_of(rows, segment, node, IN_BAG)
        values = rows.quantised[start:]
        if panel.wide:
            column = codes.wide[codes.features[layout.chosen[first.first].feature].position]
            _add_column(own, values, column[start:], sums[first.at :])
        else:
            words, width = panel_words(layout.words, panel, start)
            scattered = STREAMED_SHARE * len(own) < rows.segments[segment + 1] - start
            _add_words(
                own, values, words[skipped:], width, len(bundles), scattered, sums[first.at :]
            )


@stage
def _add_words(
    own: AnyArray,
    values: Indices,
    words: AnyArray,
    width: int,
    bundles: int,
    scattered: bool,
    sums: Indices,
) -> None:
    whole, rest, last = bundles // 4, bundles % 4, (bundles - 1) // 4
    for at in range(len(own)):
        if scattered:
            ahead = own[at + ROWS_AHEAD]
            prefetch(values, ahead)
            prefetch(words, ahead * width)
            prefetch(words, ahead * width + last)
        value, row = values[own[at]], own[at] * width
        # With a constant bound the loop is unrolled, and the cells' offsets become constants.
        for index in range(PANEL_WORDS):
            if index == whole:
                break
            _add_word(words[u64(row + index)], 4, value, 4 * BUNDLE_STRIDE * index, sums)
        if rest:
            _add_word(words[u64(row + whole)], rest, value, 4 * BUNDLE_STRIDE * whole, sums)


@stage
def _add_word(word: int, bundles: int, value: int, at: int, sums: Indices) -> None:
    for byte in range(4):
        if byte == bundles:
            break
        sums[u64(at + BUNDLE_STRIDE * byte + (np.int64(word) >> 8 * byte & 255))] += value


@stage
def _add_column(own: AnyArray, values: Indices, column: AnyArray, sums: Indices) -> None:
    for at in range(len(own)):
        sums[column[own[at]]] += values[own[at]]


@stage
def merge(accumulators: AnyArray, bundle: Record, part: int) -> None:
    """Add the other threads' sums for a bundle to those of thread `part`."""
    own = accumulators[part]
    for thread in range(len(accumulators)):
        if thread != part:
            other = accumulators[thread]
            for at in range(bundle.at, bundle.at + bundle.cells, VECTOR_CELLS):
                store_lanes(own, at, load(own, at) + load(other, at))


@stage
def store(
    features: AnyArray, chosen: AnyArray, bundle: Record, sums: Indices, tree: Tree, now: Record
) -> bool:
    """Store a bundle's histograms for the smaller child, and subtract them from the parent's.

    Return False if it is spent.
    """
    node = tree.nodes[now.smaller]
    start, stop = chosen[bundle.first].start, chosen[bundle.stop - 1].stop
    cells, parent = tree.histograms[node.slot], tree.histograms[tree.nodes[now.larger].slot]
    if now.larger != NONE and parent[u64(start)] == SPENT:
        cells[u64(start)] = SPENT
        return False
    for position in range(bundle.stop - 1, bundle.first - 1, -1):
        own = chosen[u64(position)]
        _store_feature(features[u64(own.feature)], own, sums, bundle.at, node.total, cells)
    if now.larger != NONE:
        for at in range(start, stop, VECTOR_CELLS):
            store_lanes(parent, at, load(parent, at) - load(cells, at))
    return True


@stage
def _store_feature(
    feature: Record, chosen: Record, sums: Indices, joint: int, total: int, cells: Indices
) -> None:
    """Write the cells of the highest digit that is left in a bundle's sums, from `joint` on.

    It is summed out, which leaves the same for the next lower digit.
    """
    start, codes, category = chosen.start, feature.codes, feature.category
    for at in range(start + codes, chosen.stop):
        cells[u64(at)] = 0 if category else total
    if chosen.radix > 1:
        for code in range(codes - 1, 0, -1):
            own = _fold(sums, joint, code, chosen.radix)
            cells[u64(start + code)] = own if category else total
            total -= own
        cells[u64(start)] = total
    elif category:
        for code in range(codes):
            cells[u64(start + code)] = sums[u64(joint + code)]
    else:
        left = 0
        for code in range(codes):
            left += sums[u64(joint + code)]
            cells[u64(start + code)] = left


@stage
def _fold(sums: Indices, joint: int, digit: int, radix: int) -> int:
    """Add the cells that have a highest digit to those that have 0 there, and return their sum."""
    total = 0
    for cell in range(joint, joint + radix):
        value = sums[u64(cell + digit * radix)]
        sums[u64(cell)] += value
        total += value
    return total


@stage
def is_spent(feature: Record, start: int, node: int, tree: Tree) -> bool:
    """Return whether the feature whose cells begin at `start` is spent, and mark it if so."""
    cells, at = tree.histograms[tree.nodes[node].slot], start + feature.median
    before = cells[u64(at - 1)] if feature.median and not feature.category else 0
    others = tree.nodes[node].total - cells[u64(at)] + before
    spent: bool = np.int32(others) < tree.terms[node, PLAIN].min_hessian
    if spent:
        cells[u64(start)] = SPENT
    return spent
