"""Split a category's levels into two sets, by Fisher's method.

The best set is a run from one end of the levels, once they are sorted by their Newton step. So much
choice overfits, and is held back in the ways that LightGBM made usual: levels with few rows are
left out, steps are shrunk, the sets are small and tried at intervals, and the gain pays a penalty.
"""

import numpy as np

from tutti.arrays import Indices
from tutti.jit import stage
from tutti.training.boosting.stages.gain import beats, bounded_gain, halves
from tutti.training.boosting.state import MAX_SET_LEVELS, Record, Rules

f32 = np.float32

SORTED_LEVELS = 4
"""With fewer levels, each set is one level against the rest."""
SET_L2 = 10.0
CODE_BITS = 16
SORTED = -1
"""The `bin` of a split that was found by sorting."""


@stage
def search_sets(
    feature: Record,
    position: int,
    cells: Indices,
    parent: Record,
    rules: Rules,
    now: Record,
    chance: np.uint32,
    keys: Indices,
    best: Record,
) -> None:
    """Replace `best` if a set of this feature's levels gains more. `keys` is scratch memory."""
    least = f32(max(rules.min_level - 0.5, 0.5)) * parent.row_hessian
    smoothing, count = f32(rules.min_level * now.hessian_scale), 0
    for code in range(feature.bins + 1):
        keys[np.uint64(count)] = code
        count += halves(cells[code])[1] >= least
    for at in range(count):
        code = keys[at]
        gradient, hessian = halves(cells[np.uint64(code)])
        bits = np.int64(f32(f32(gradient) / (f32(hessian) + smoothing)).view(np.int32))
        # Integers in the order of those floats, each with its code.
        keys[at] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << CODE_BITS | code
    most = min(MAX_SET_LEVELS, (count + 1) // 2)
    _sort_ends(keys[:count], most)
    only = (np.int64(chance) * most) >> 32
    group = f32(rules.min_group - 0.5) * parent.row_hessian
    for end in range(2):
        left = tried = size = 0
        highest = f32(0)
        for at in range(most):
            left += cells[keys[count - 1 - at if end else at] & (2**CODE_BITS - 1)]
            gradient, hessian = halves(left)
            if parent.hessian - hessian < group:
                break
            if hessian - tried >= group and hessian >= parent.min_hessian:
                tried = int(np.int64(hessian))
                gain = bounded_gain(gradient, hessian, parent, f32(0))
                if gain > highest and (at == only or not rules.random_thresholds):
                    highest, size = gain, at + 1
        if beats(highest, position, best):
            best.gain, best.feature, best.bin = highest, position, SORTED
            set_levels(feature, keys[count - size : count] if end else keys[:size], best)


@stage
def _sort_ends(keys: Indices, most: int) -> None:
    """Put the `most` lowest keys first and the `most` highest last, in order, by insertion."""
    for end in range(2):
        # The second pass runs backwards, over what the first left unsorted.
        origin, sign = (len(keys) - 1, -1) if end else (0, 1)
        for at in range(1, len(keys) - end * most):
            key, hole = keys[origin + sign * at], min(at, most - 1)
            if at >= most:
                if sign * key > sign * keys[origin + sign * hole]:
                    continue
                keys[origin + sign * at] = keys[origin + sign * hole]
            while hole and sign * keys[origin + sign * (hole - 1)] > sign * key:
                keys[origin + sign * hole] = keys[origin + sign * (hole - 1)]
                hole -= 1
            keys[origin + sign * hole] = key


@stage
def set_levels(feature: Record, keys: Indices, split: Record) -> None:
    """Make a split send left the codes that are in the low bits of `keys`."""
    split.level_count, split.missing_left = 0, False
    for key in keys:
        code = key & (2**CODE_BITS - 1)
        if code == feature.bins:
            split.missing_left = True
        else:
            split.levels[split.level_count] = code
            split.level_count += 1
