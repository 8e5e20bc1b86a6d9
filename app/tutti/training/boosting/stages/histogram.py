"""Histograms of a node's quantised gradients, by feature and bin.

A cell is one int64, `gradient << 32 | hessian`, so a row costs one addition for each bundle. The
sums are exact: their order cannot matter, and a sibling's histogram is the parent's less one's own.
Rows are added into a thread's accumulators, which are then stored feature after feature:

    number     | bin 0 | bins 0 to 1 | ... | all bins | total, with the missing | total ...
    category   | bin 0 | bin 1       | ... | missing  | rarer levels            | 0 ...

A number's cells are cumulative. So in both, a cell is the left side of a split that may be tried.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices
from tutti.jit import stage
from tutti.jit.intrinsics import prefetch
from tutti.training.boosting.binning import Codes
from tutti.training.boosting.stages.layout import (
    BUNDLE_STRIDE,
    PANEL_WORDS,
    cell_count,
    panel_words,
)
from tutti.training.boosting.stages.partition import rows_of
from tutti.training.boosting.state import IN_BAG, NONE, Layout, Record, Rows, Tree

ROWS_AHEAD = 24
"""How far ahead rows are prefetched. `Rows.order` is padded by as much."""

u64 = np.uint64


@stage
def accumulate(
    codes: Codes, rows: Rows, layout: Layout, panel: Record, node: int, share: range, sums: Indices
) -> None:
    """Build a panel's histograms in `sums`, from a node's rows in a share of the segments."""
    for bundle in layout.bundles[panel.first : panel.stop]:
        cells = sums[bundle.at : bundle.at + bundle.cells]
        for cell in range(len(cells)):
            cells[cell] = 0
    first = layout.bundles[panel.first]
    for segment in share:
        start, own = rows.segments[segment], rows_of(rows, segment, node, IN_BAG)
        if panel.wide:
            column = codes.wide[codes.features[layout.chosen[first.first].feature].position]
            _add_column(own, rows.quantised[start:], column[start:], sums[first.at :])
        else:
            words, width = panel_words(layout.words, panel, start)
            _add_words(own, rows.quantised[start:], words, width, sums[first.at :])


@stage
def _add_words(own: AnyArray, values: Indices, words: AnyArray, width: int, sums: Indices) -> None:
    for at in range(len(own)):
        ahead = own[at + ROWS_AHEAD]
        prefetch(values, ahead)
        prefetch(words, ahead * width)
        prefetch(words, ahead * width + width - 1)
        value, row = values[own[at]], words[u64(own[at] * width) :]
        # With a constant bound the loop is unrolled, and the cells' offsets become constants.
        for index in range(PANEL_WORDS):
            if index == width:
                break
            word, cells = u64(row[index]), u64(4 * BUNDLE_STRIDE * index)
            sums[cells + (word & u64(255))] += value
            sums[cells + u64(BUNDLE_STRIDE) + (word >> u64(8) & u64(255))] += value
            sums[cells + u64(2 * BUNDLE_STRIDE) + (word >> u64(16) & u64(255))] += value
            sums[cells + u64(3 * BUNDLE_STRIDE) + (word >> u64(24))] += value


@stage
def _add_column(own: AnyArray, values: Indices, column: AnyArray, sums: Indices) -> None:
    for at in range(len(own)):
        sums[column[own[at]]] += values[own[at]]


@stage
def merge(accumulators: AnyArray, bundle: Record, part: int) -> None:
    """Add the other threads' sums for a bundle to those of thread `part`."""
    own = accumulators[part][bundle.at : bundle.at + bundle.cells]
    for thread in range(len(accumulators)):
        if thread != part:
            add(own, accumulators[thread][bundle.at :], 1)


@stage
def store(feature: Record, chosen: Record, joint: Indices, tree: Tree, now: Record) -> None:
    """Store a feature's histogram for the smaller child, and subtract it from the parent's.

    The feature must be the highest digit that is left in `joint`, its bundle's sums. It is summed
    out of them, which leaves the same for the next lower digit.
    """
    count, radix = cell_count(feature), chosen.radix
    cells = tree.histograms[tree.nodes[now.smaller].slot][chosen.start : chosen.start + count]
    counted = joint
    if radix > 1:
        counted = cells
        for code in range(feature.codes):
            block, total = joint[code * radix :], 0
            for cell in range(radix):
                total += block[cell]
            cells[code] = total
            if code:
                add(joint[:radix], block, 1)
    total = 0
    if feature.category:
        for code in range(feature.codes):
            cells[code] = counted[code]
    else:
        for code in range(feature.codes):
            total += counted[code]
            cells[code] = total
    for cell in range(feature.codes, count):
        cells[u64(cell)] = total
    if now.larger != NONE:
        parent = tree.histograms[tree.nodes[now.larger].slot]
        add(parent[chosen.start : chosen.start + count], cells, -1)


@stage
def add(cells: Indices, other: Indices, sign: int) -> None:
    """Add `sign` times the start of `other` to `cells`."""
    for cell in range(len(cells)):
        cells[cell] += sign * other[cell]
