"""Split a category's levels into two sets, by Fisher's method.

The best set is a run from one end of the levels, once they are sorted by their Newton step. So much
choice overfits, and is held back in the ways that LightGBM made usual: levels with few rows are
left out, steps are shrunk, the sets are small and tried at intervals, and the gain pays a penalty.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices
from tutti.jit import stage
from tutti.jit.simd import any_of, broadcast, shifted, store, where
from tutti.training.boosting.stages.gain import beats, bounded_gain, halves
from tutti.training.boosting.state import MAX_SET_LEVELS, Record, Rules

f32 = np.float32
u64 = np.uint64

SORTED_LEVELS = 4
"""With fewer levels, each set is one level against the rest."""
SET_L2 = 10.0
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
    keys: AnyArray,
    best: Record,
) -> None:
    """Replace `best` if a set of this feature's levels gains more. `keys` is scratch memory."""
    least = np.int64(np.ceil(f32(max(rules.min_level - 0.5, 0.5)) * parent.row_hessian))
    smoothing, count = f32(rules.min_level * now.hessian_scale), 0
    codes, mask = keys.view(np.int32), 1
    while mask < feature.bins:
        mask = 2 * mask + 1
    for code in range(feature.bins + 1):
        codes[u64(count)] = code
        count += bool(halves(cells[code])[1] >= least)
    for at in range(count):
        gradient, hessian = halves(cells[u64(codes[at])])
        # A key is a step, never 0, with its level's code in place of the last digits.
        step = (f32(gradient) + f32(0.5)) / (f32(hessian) + smoothing)
        codes[at] |= f32(step).view(np.int32) & ~mask
    most = min(MAX_SET_LEVELS, (count + 1) // 2)
    only = (np.int64(chance) * most) >> 32
    group = f32(rules.min_group - 0.5) * parent.row_hessian
    for end in range(2):
        _sort_lowest(keys, count, f32(1 - 2 * end))
        left = tried = size = 0
        highest = f32(0)
        for at in range(most):
            left += cells[u64(codes[u64(count + at)] & mask)]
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
            best.level_count, best.missing_left = 0, False
            for at in range(count, count + size):
                add_level(feature, codes[at] & mask, best)


@stage
def _sort_lowest(keys: AnyArray, count: int, sign: f32) -> None:
    """Write behind `count` keys the lowest of them, times `sign`, in ascending order.

    It is an insertion sort within one vector, so finding a key's place takes no branch.
    """
    lowest = broadcast(f32(np.inf))
    for at in range(count):
        key = broadcast(sign * keys[at])
        if any_of(key < lowest):
            before = shifted(lowest, f32(-np.inf))
            moved = where(key < before, before, key)
            lowest = where(moved < lowest, moved, lowest)
    store(keys, count, lowest)


@stage
def add_level(feature: Record, code: int, split: Record) -> None:
    """Make a split send one more code left."""
    if code == feature.bins:
        split.missing_left = True
    else:
        split.levels[split.level_count] = code
        split.level_count += 1
