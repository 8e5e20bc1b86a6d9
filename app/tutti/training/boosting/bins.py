"""Place one feature's bins, given a sample of its values."""

import numpy as np

from tutti.arrays import Vector
from tutti.jit import kernel
from tutti.training.core.binning import between, run_bounds

MAX_LEVELS = 2**16 - 2


def number_bins(values: Vector, max_bins: int, margin: int) -> tuple[Vector, int]:
    """Return each bin's upper threshold, padded to a power of two, and the count of bins.

    `values` is sorted in place.
    """
    values.sort()
    present = int(values.searchsorted(np.nan))
    table = np.full(2 ** (max_bins - 1).bit_length(), np.inf)
    # Missing values may join either side, and make up its rows.
    bins = _place_thresholds(values[:present], max_bins, margin - (len(values) - present), table)
    return table[: 2 ** (bins - 1).bit_length()], bins


@kernel
def _place_thresholds(ordered: Vector, max_bins: int, margin: int, table: Vector) -> int:
    """Fill `table` so that the bins hold like numbers of rows, and return how many there are.

    A value that would fill a bin by itself counts for just one, which leaves the rest for others.
    No threshold has fewer than `margin` rows on one side, as no split could use it.
    """
    ends = run_bounds(ordered)
    distinct, size, total = len(ends) - 1, np.inf, float(len(ordered))
    while distinct > max_bins and total / max_bins < 0.99 * size:
        size, total = total / max_bins, 0.0
        for value in range(distinct):
            total += min(ends[value + 1] - ends[value], size)
    bins, filled = 1, 0.0
    for value in range(1, distinct):
        filled += min(ends[value] - ends[value - 1], size)
        middle = filled + min(ends[value + 1] - ends[value], size) / 2
        usable = bins < max_bins and margin <= ends[value] <= len(ordered) - margin
        if usable and (distinct <= max_bins or middle * max_bins > bins * total):
            table[bins - 1] = between(ordered[ends[value] - 1], ordered[ends[value]], 0.5)
            bins += 1
    return bins


def category_bins(values: Vector, levels: int, least: float) -> tuple[Vector, int]:
    """Return each level's code, and how many have the `least` rows that earn a bin of their own."""
    counts = np.bincount(values[values < levels].astype(np.int64), minlength=levels)
    kept = np.flatnonzero(counts >= least)[:MAX_LEVELS]
    table = np.full(levels, len(kept) + 1.0)
    table[kept] = np.arange(len(kept))
    return table, len(kept)
