"""Bins each feature into 16-bit codes that keep its order.

Codes are much finer than a histogram. A node spreads its own range of codes over the buckets, so
the resolution grows as the tree goes down, and small nodes tell all their values apart.
"""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.jit import helper, kernel
from tutti.jit.simd import LANES
from tutti.training.core.binning import between, gather, run_bounds
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet

MISSING = 2**16 - 1
BUCKETS = 255
CODES = BUCKETS * 64
LOW, HIGH = 0, 1

# Wide tables get fewer codes a column, so that `bounds` stays small beside the table.
TOTAL_CODES = 2**21
MIN_CODES = 1024


class BinnedFeatures(NamedTuple):
    """The training features as codes, with what it takes to turn a code back into a value."""

    codes: AnyArray
    """uint16, shaped (features, rows). A category's code is its level."""
    by_row: AnyArray
    """The same codes, flat and row after row, with a block's worth of padding at the end."""
    bounds: Matrix
    """Shaped (codes, 2): the LOW and HIGH value of each. A feature's begin at its `starts`."""
    starts: Indices
    levels: Indices
    """0 for a feature that is split as a number, as a category of two levels can be."""
    columns: Indices
    """Where each feature stands in the matrix that the finished tree reads."""


def bin_features(data: TrainingSet, context: FitContext) -> BinnedFeatures:
    """Bin the rows and columns of `data`, one feature to a thread."""
    width = len(data.columns)
    levels = np.array([min(f.levels, MISSING) * (f.levels > 2) for f in data.features], np.int64)
    max_codes = min(CODES, max(MIN_CODES, TOTAL_CODES // max(width, 1)))
    codes = np.full((width, len(data)), MISSING, np.uint16)

    def bin_column(feature: int) -> Matrix:
        [values] = gather(data.table.x, data.rows, data.columns[[feature]])
        if not levels[feature]:
            return _bin_numbers(values, max_codes, codes[feature])
        codes[feature] = np.where(values < levels[feature], values, MISSING)
        return np.empty((0, 2))

    bounds = context.map_in_threads(bin_column, range(width))
    by_row = np.zeros(codes.size + LANES, np.uint16)
    by_row[: codes.size].reshape(len(data), width)[:] = codes.T
    return BinnedFeatures(
        codes=codes,
        by_row=by_row,
        bounds=np.concatenate([np.empty((0, 2)), *bounds]),
        starts=np.cumsum([0, *map(len, bounds)]),
        levels=levels,
        columns=data.columns.astype(np.int64),
    )


def _bin_numbers(values: Vector, max_codes: int, codes: AnyArray) -> Matrix:
    """Fill `codes` for the values that are not missing, and return the codes' bounds."""
    # NumPy's vectorised sort gives way to a slow one at the sight of a NaN.
    missing = np.isnan(values)
    order = np.where(missing, np.inf, values).argsort()[: len(values) - np.count_nonzero(missing)]
    ordered = values.take(order)
    runs = run_bounds(ordered)
    distinct = ordered.take(runs[:-1])
    rank_codes = _rank_codes(distinct, max_codes)
    codes[order] = rank_codes.repeat(np.diff(runs))
    return _bounds(distinct, rank_codes)


@kernel
def _rank_codes(distinct: Vector, max_codes: int) -> AnyArray:
    """Return a code for each ascending value: its rank or, if many, a mix of rank and distance.

    The mix is three parts to one. By rank alone, a few extreme values would share a bucket with
    ordinary ones. Distance leaves codes unused across a wide gap, so that buckets part there. It is
    logarithmic in the tails, or one huge value would hide every other gap.
    """
    count = len(distinct)
    rank_codes = np.empty(count, np.uint16)
    if count <= BUCKETS:
        for rank in range(count):
            rank_codes[rank] = rank
        return rank_codes
    by_rank = min(count, max_codes * 3 // 4)
    middle, scale = distinct[count // 2], distinct[count * 3 // 4] / 2 - distinct[count // 4] / 2
    first, last = _distance(distinct[0], middle, scale), _distance(distinct[-1], middle, scale)
    rank_step, distance_step = by_rank / count, by_rank // 3 / (last - first)
    for rank in range(count):
        distance = _distance(distinct[rank], middle, scale) - first
        rank_codes[rank] = int(rank * rank_step) + int(distance * distance_step)
    return rank_codes


@helper
def _distance(value: float, middle: float, scale: float) -> float:
    """Return a multiple of the signed log(1 + ratio). A float's bits are nearly its logarithm."""
    ratio = min(abs(value / 2 - middle / 2) / scale, 1e12)
    bits = np.float64(1 + ratio).view(np.int64) - np.float64(1).view(np.int64)
    return float(bits if value > middle else -bits)


@kernel
def _bounds(distinct: Vector, rank_codes: AnyArray) -> Matrix:
    """Return each code's lowest and highest value. An unused code gets the middle of its gap."""
    bounds = np.empty((rank_codes[-1] + 1 if len(rank_codes) else 0, 2))
    for rank in range(len(rank_codes) - 1, -1, -1):
        bounds[rank_codes[rank], LOW] = distinct[rank]
    for rank in range(len(rank_codes)):
        bounds[rank_codes[rank], HIGH] = distinct[rank]
    for rank in range(1, len(rank_codes)):
        for code in range(rank_codes[rank - 1] + 1, rank_codes[rank]):
            bounds[code, LOW] = bounds[code, HIGH] = between(
                distinct[rank - 1], distinct[rank], 0.5
            )
    return bounds
