"""Find a feature's best split from its histogram, for one node or for a whole level of them."""

import numpy as np

from tutti.arrays import AnyArray, Indices
from tutti.jit import stage
from tutti.jit.rng import hashed
from tutti.training.boosting.stages.categories import SORTED_LEVELS, add_level, search_sets
from tutti.training.boosting.stages.gain import beats, bounded_gain, free_gain, halves, terms_of
from tutti.training.boosting.stages.layout import VECTOR_CELLS
from tutti.training.boosting.state import OF_SETS, PLAIN, Record, Rules, Tree

f32 = np.float32

MISSING_RIGHT, MISSING_LEFT = 0, 1


@stage
def search_feature(
    feature: Record,
    position: int,
    chosen: Record,
    nodes: range,
    tree: Tree,
    rules: Rules,
    now: Record,
    gains: AnyArray,
    best: Record,
) -> None:
    """Replace `best` if a split on this feature gains more, summed over `nodes`.

    `chosen` is its record, which is at `position` among them.
    """
    start, count, last = chosen.start, chosen.stop - chosen.start, feature.bins - 1
    chance = hashed(now.seed + nodes.start, position) if rules.random_thresholds else np.uint32(0)
    if feature.category and feature.bins >= SORTED_LEVELS and not rules.one_hot:
        node = tree.nodes[nodes.start]
        cells = tree.histograms[node.slot][start : start + count]
        search_sets(
            feature,
            position,
            cells,
            tree.terms[nodes.start, OF_SETS],
            rules,
            now,
            chance,
            gains,
            best,
        )
        return
    has_missing = feature.codes > feature.bins
    # A category's missing values may be split off like a level, but its rarer levels may not.
    first, stop = 0, min(feature.codes, feature.bins + 1) if feature.category else count
    if rules.random_thresholds:
        choices = stop if feature.category else max(1, last + has_missing)
        first = int(np.int64(chance) * choices >> 32)
        stop = first + 1
    elif len(nodes) == 1 and not feature.category and not has_missing:
        first, stop = _usable_cells(tree, nodes.start, start, count)
    sides = 1 + (has_missing and not feature.category)
    for side in range(sides):
        own = gains[first:stop]
        for index in nodes:
            node = tree.nodes[index]
            cells = tree.histograms[node.slot][start : start + count]
            parent = tree.terms[index, PLAIN]
            missing = node.total - cells[last] if side == MISSING_LEFT else 0
            if side == MISSING_LEFT and not missing and len(nodes) == 1:
                return
            _add_gains(cells[first:], missing, parent, feature.monotone, index > nodes.start, own)
        highest = _highest(own)
        if not beats(highest, position, best):
            continue
        best.gain, best.feature, best.level_count = highest, position, 0
        best.bin = first + _place_of(highest, own, last - first, feature.category)
        best.missing_left = side == MISSING_LEFT
        if feature.category:
            add_level(feature, best.bin, best)
        elif node.total == cells[last] and (len(nodes) == 1 or not has_missing):
            # No row here says where missing values belong, so they follow the majority.
            best.missing_left = halves(cells[best.bin])[1] > halves(node.total)[1] // 2


@stage
def _usable_cells(tree: Tree, node: int, start: int, count: int) -> tuple[int, int]:
    """Return a number's range of cells, less the vectors at each end where a side is too small."""
    cells, terms = tree.histograms[tree.nodes[node].slot], tree.terms[node, PLAIN]
    least, most = terms.min_hessian, terms.hessian - terms.min_hessian
    first, last = 0, count - VECTOR_CELLS
    while first < last and halves(cells[np.uint64(start + first + VECTOR_CELLS - 1)])[1] < least:
        first += VECTOR_CELLS
    while first < last and halves(cells[np.uint64(start + last)])[1] > most:
        last -= VECTOR_CELLS
    return first, last + VECTOR_CELLS


@stage
def _add_gains(
    cells: Indices, missing: int, parent: Record, monotone: int, carried: bool, gains: AnyArray
) -> None:
    """Write each cell's gain, plus what `gains` has if that is `carried`.

    Cells are read as int32 halves, of which a vector holds more. Each case has its own loop.
    """
    pairs, terms = cells.view(np.int32), terms_of(parent)
    if parent.bounded or monotone:
        for at in range(len(gains)):
            gain = bounded_gain(*_left(pairs, at, missing), parent, f32(monotone))
            gains[at] = gain + (gains[at] if carried else f32(0))
    elif carried:
        for at in range(len(gains)):
            gain = free_gain(*_left(pairs, at, missing), terms)
            gains[at] = max(gains[at], f32(0)) + max(gain, f32(0))
    else:
        for at in range(len(gains)):
            gains[at] = free_gain(*_left(pairs, at, missing), terms)


@stage
def _left(pairs: AnyArray, cell: int, missing: int) -> tuple[np.int32, np.int32]:
    gradient, hessian = halves(missing)
    return np.int32(pairs[2 * cell + 1] + gradient), np.int32(pairs[2 * cell] + hessian)


@stage
def _highest(gains: AnyArray) -> f32:
    """Return the highest gain, or 0. Positive floats are ordered as their bits are."""
    bits, highest = gains.view(np.int32), np.int32(0)
    for at in range(len(bits)):
        highest = max(highest, bits[at])
    return f32(np.int32(highest).view(f32))


@stage
def _place_of(gain: f32, gains: AnyArray, last: int, category: bool) -> int:
    """Return where a gain stands. Empty bins repeat it, and then the middle one is safest."""
    first = 0
    while gains[np.uint64(first)] != gain:
        first += 1
    end = first
    while not category and end + 1 < len(gains) and gains[end + 1] == gain:
        end += 1
    return last if end >= last and not category else (first + end) // 2
