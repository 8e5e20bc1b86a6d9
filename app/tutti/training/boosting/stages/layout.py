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
from tutti.training.boosting.state import Layout, Record, Rules

PANEL_WORDS = 8
BUNDLE_STRIDE = BYTE_CODES + 8
"""Cells between bundles' accumulators. A power of two would map them to the same cache sets."""
VECTOR_CELLS = LONG_LANES
ROWS_PER_JOINT_CELL = 64
"""Taking a bundle apart costs by its cells at every node, which only enough rows repay."""

CHOSEN = np.dtype([("feature", np.int64), ("radix", np.int64), ("start", np.int64)])
"""What a feature's code is multiplied by in its bundle, and where its cells are in a histogram."""
BUNDLE = np.dtype([("first", np.int64), ("stop", np.int64), ("cells", np.int64), ("at", np.int64)])
"""A range of `chosen`, how many joint codes it has, and where its accumulators are."""
PANEL = np.dtype([("first", np.int64), ("stop", np.int64), ("start", np.int64), ("wide", np.int64)])
"""A range of `bundles`, where its words start, and whether it has 16-bit codes instead."""


@stage
def cell_count(feature: Record) -> int:
    """Return a feature's cells in a stored histogram: one for each code, in whole vectors."""
    return int((feature.bins + feature.category) // VECTOR_CELLS + 1) * VECTOR_CELLS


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
    """Group the chosen features into bundles, and those into panels."""
    most_cells = min(BYTE_CODES, rows // ROWS_PER_JOINT_CELL)
    bundles = narrow = start = 0
    for position in range(len(layout.chosen)):
        chosen = layout.chosen[position]
        feature, bundle = features[chosen.feature], layout.bundles[max(bundles - 1, 0)]
        if not bundles or feature.wide or bundle.cells * feature.codes > most_cells:
            bundle = layout.bundles[bundles]
            bundle.first, bundle.cells = position, 1
            bundles += 1
            narrow += not feature.wide
        chosen.radix, chosen.start = bundle.cells, start
        bundle.stop, bundle.cells = position + 1, bundle.cells * feature.codes
        start += cell_count(feature)

    words = -(-narrow // 4)
    multiple = 1 if rules.threads_share_rows else rules.threads
    panels = min(words, -(-words // (PANEL_WORDS * multiple)) * multiple)
    now.bundles, now.panels, at = bundles, panels + bundles - narrow, 0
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
        at *= rules.threads_share_rows
        for bundle in layout.bundles[panel.first : panel.stop]:
            bundle.at = at
            at += bundle.cells + -bundle.cells % VECTOR_CELLS if panel.wide else BUNDLE_STRIDE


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
