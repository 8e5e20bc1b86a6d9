"""Find a feature's best split from its histogram, for one node or for a whole level of them."""

import numpy as np

from tutti.arrays import AnyArray, Indices
from tutti.jit import stage
from tutti.jit.rng import hashed
from tutti.training.boosting.stages.categories import SORTED_LEVELS, search_sets, set_levels
from tutti.training.boosting.stages.gain import beats, bounded_gain, free_gain, halves, terms_of
from tutti.training.boosting.stages.layout import cell_count
from tutti.training.boosting.state import OF_SETS, PLAIN, Record, Rules, Tree

f32 = np.float32

MISSING_RIGHT, MISSING_LEFT = 0, 1


@stage
def search_feature(
    feature: Record,
    position: int,
    start: int,
    nodes: range,
    tree: Tree,
    rules: Rules,
    now: Record,
    gains: AnyArray,
    levels: Indices,
    best: Record,
) -> None:
    """Replace `best` if a split on this feature gains more, summed over `nodes`.

    The feature is at `position` among the chosen, and its cells begin at `start`.
    """
    count, last = cell_count(feature), feature.bins - 1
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
            levels,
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
    sides = 1 + (has_missing and not feature.category)
    for side in range(sides):
        own = gains[first:stop]
        for index in nodes:
            node = tree.nodes[index]
            cells = tree.histograms[node.slot][start : start + count]
            parent = tree.terms[index, PLAIN]
            missing = node.total - cells[last] if side == MISSING_LEFT else 0
            # Most nodes have too few rows outside a sparse feature's first bin.
            if len(nodes) == 1 and halves(node.total - cells[0])[1] < parent.min_hessian:
                return
            if side == MISSING_LEFT and not missing and len(nodes) == 1:
                return
            if parent.bounded or feature.monotone or len(nodes) > 1:
                carried = f32(index > nodes.start)
                _add_gains(cells[first:], missing, parent, f32(feature.monotone), carried, own)
            else:
                _set_gains(cells[first:], missing, parent, own)
        highest = _highest(own)
        if not beats(highest, position, best):
            continue
        best.gain, best.feature, best.level_count = highest, position, 0
        best.bin = first + _place_of(highest, own, last - first, feature.category)
        best.missing_left = side == MISSING_LEFT
        if feature.category:
            levels[0] = best.bin
            set_levels(feature, levels[:1], best)
        elif node.total == cells[last] and (len(nodes) == 1 or not has_missing):
            # No row here says where missing values belong, so they follow the majority.
            best.missing_left = halves(cells[best.bin])[1] > halves(node.total)[1] // 2


@stage
def _set_gains(cells: Indices, missing: int, parent: Record, gains: AnyArray) -> None:
    """Write each cell's gain. They are read as int32 halves, of which a vector holds more."""
    pairs, terms = cells.view(np.int32), terms_of(parent)
    gradient, hessian = halves(missing)
    for at in range(len(gains)):
        left = np.int32(pairs[2 * at + 1] + gradient), np.int32(pairs[2 * at] + hessian)
        gains[at] = free_gain(*left, terms)


@stage
def _add_gains(
    cells: Indices, missing: int, parent: Record, monotone: f32, carried: f32, gains: AnyArray
) -> None:
    """Add each cell's gain under the constraints to `carried` times `gains`."""
    pairs = cells.view(np.int32)
    gradient, hessian = halves(missing)
    for at in range(len(gains)):
        left = np.int32(pairs[2 * at + 1] + gradient), np.int32(pairs[2 * at] + hessian)
        gains[at] = carried * gains[at] + bounded_gain(*left, parent, monotone)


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
