"""Draw a tree's features, and arrange their codes so that histograms are quick to build.

Features with few codes are bundled into one byte, as the digits of a mixed-radix number, so that a
row costs one addition for all of them. Four bundles make a word. Up to eight words make a panel,
whose histograms about fit the first-level cache. A panel is stored row after row:

    words   | panel 0                                | panel 1 ...
            | row 0           | row 1           | ...
            | word 0 | word 1 | word 0 | word 1 |
              bundles 0 to 3, from the lowest byte

A feature with 16-bit codes is a bundle and a panel by itself, and is read from its own column.
"""

import numpy as np

from tutti.arrays import AnyArray, Uint64s
from tutti.jit import inlined, stage
from tutti.jit.rng import randint
from tutti.jit.simd import LONG_LANES
from tutti.training.boosting.binning import BYTE_CODES, Codes
from tutti.training.boosting.stages.categories import SORTED_LEVELS
from tutti.training.boosting.state import Layout, Record, Rules, record

PANEL_WORDS = 8
BUNDLE_STRIDE = BYTE_CODES + 8
"""Cells between bundles' accumulators. A power of two would map them to the same cache sets."""
VECTOR_CELLS = LONG_LANES
ROWS_PER_JOINT_CELL = 64
"""Taking a bundle apart costs by its cells at every node, which only enough rows repay."""
ROWS_PER_SEARCHED_CELL = 32
"""Over a tree, adding so many rows of the table to a bundle takes as long as searching a cell."""
GAP_CELLS = 1024 + VECTOR_CELLS
"""Between threads' memory, since a core prefetches past the end of its own."""
MAX_SCREENED_CODES = 16
"""With more, a search costs little beyond its gains, which screening would work out twice."""

CHOSEN = record(feature=np.int64, radix=np.int64, start=np.int64, stop=np.int64)
"""What a feature's code is multiplied by in its bundle, and its range of a histogram's cells."""
BUNDLE = record(first=np.int64, stop=np.int64, cells=np.int64, at=np.int64, screened=np.bool_)
"""A range of `chosen`, how many joint codes it has, where its accumulators are, and whether its
few cells are the left sides of all its splits, so that one look at them can rule it out."""
PANEL = record(first=np.int64, stop=np.int64, start=np.int64, wide=np.int64)
"""A range of `bundles`, where its words start, and whether it has 16-bit codes instead."""


@stage
def draw_features(features: int, chosen: AnyArray, random: Uint64s) -> None:
    """Fill `chosen` in ascending order, by selection sampling."""
    count = 0
    for feature in range(features):
        if randint(random, features - feature) < len(chosen) - count:
            chosen[count].feature = feature
            count += 1


@stage
def arrange(features: AnyArray, rows: int, rules: Rules, layout: Layout, now: Record) -> None:
    """Group the chosen features into bundles, and those into panels and the threads' shares."""
    bundles, narrow = _bundle(features, min(BYTE_CODES, rows // ROWS_PER_JOINT_CELL), layout)
    words = -(-narrow // 4)
    panels = -(-words // PANEL_WORDS)
    now.panels, at = panels + bundles - narrow, 0
    for index in range(now.panels):
        panel = layout.panels[index]
        panel.wide = index >= panels
        if panel.wide:
            panel.first = narrow + index - panels
            panel.stop = panel.first + 1
        else:
            panel.first = 4 * (index * words // panels)
            panel.stop = min(narrow, 4 * ((index + 1) * words // panels))
            panel.start = panel.first // 4 * rows
        # A thread that finishes one panel before the next can use the same, cached, memory again.
        at *= rows >= rules.min_shared_rows
        for bundle in layout.bundles[panel.first : panel.stop]:
            bundle.at = at
            at += _whole_vectors(bundle.cells) if panel.wide else BUNDLE_STRIDE
    _share_out(bundles, rows // ROWS_PER_SEARCHED_CELL, layout)


@stage
def _share_out(bundles: int, row_work: int, layout: Layout) -> None:
    """Give the threads runs of bundles with like work, and move their cells apart.

    A bundle's work is its cells, plus `row_work` for adding the rows to it.
    """
    threads, total = len(layout.shares) - 1, bundles * row_work + layout.chosen[-1].stop
    for thread in range(threads):
        layout.shares[thread + 1] = 0
    for index in range(bundles):
        own = layout.chosen[layout.bundles[index].first : layout.bundles[index].stop]
        middle = ((2 * index + 1) * row_work + own[0].start + own[-1].stop) // 2
        owner = min(middle * threads // total, threads - 1)
        for thread in range(owner, threads):
            layout.shares[thread + 1] = index + 1
        for chosen in own:
            chosen.start += owner * GAP_CELLS
            chosen.stop += owner * GAP_CELLS


@stage
def _bundle(features: AnyArray, most_cells: int, layout: Layout) -> tuple[int, int]:
    """Bundle neighbouring features. Return how many bundles there are, and how many are narrow."""
    bundles = narrow = start = 0
    for position in range(len(layout.chosen)):
        chosen = layout.chosen[position]
        feature, bundle = features[chosen.feature], layout.bundles[max(bundles - 1, 0)]
        if not bundles or feature.wide or bundle.cells * feature.codes > most_cells:
            bundle, start = layout.bundles[bundles], _whole_vectors(start)
            bundle.first, bundle.cells, bundle.screened = position, 1, True
            bundles += 1
            narrow += not feature.wide
        else:
            layout.chosen[position - 1].stop = start
        chosen.radix, chosen.start = bundle.cells, start
        start += feature.bins + 2 if feature.category else feature.codes
        chosen.stop = _whole_vectors(start)
        bundle.stop, bundle.cells = position + 1, bundle.cells * feature.codes
        if feature.category:
            bundle.screened &= feature.bins < SORTED_LEVELS
        else:
            bundle.screened &= feature.codes <= min(feature.bins, MAX_SCREENED_CODES)
    return bundles, narrow


@stage
def _whole_vectors(cells: int) -> int:
    return cells + -cells % VECTOR_CELLS


@inlined
def panel_words(words: AnyArray, panel: Record, first_row: int) -> tuple[AnyArray, int]:
    """Return a panel's words from that row on, and how many each row has."""
    width = (panel.stop - panel.first + 3) // 4
    return words[panel.start + first_row * width :], width


@stage
def pack(codes: Codes, layout: Layout, panels: int, start: int, joined: AnyArray) -> None:
    """Write the words of as many rows from `start` on as the scratch array `joined` is long."""
    for panel in layout.panels[:panels]:
        if panel.wide:
            break
        words, width = panel_words(layout.words, panel, start)
        for word in range(width):
            for row in range(len(joined)):
                joined[row] = 0
            first = panel.first + 4 * word
            for byte in range(min(4, panel.stop - first)):
                bundle = layout.bundles[first + byte]
                for chosen in layout.chosen[bundle.first : bundle.stop]:
                    column = codes.narrow[codes.features[chosen.feature].position][start:]
                    factor = np.uint32(chosen.radix << 8 * byte)
                    for row in range(len(joined)):
                        joined[row] += column[row] * factor
            for row in range(len(joined)):
                words[np.uint64(row * width + word)] = joined[row]
