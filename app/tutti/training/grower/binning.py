"""Each column as 16-bit codes that keep its order.

Codes are much finer than a histogram. A node spreads its own range of codes over the buckets, so
the resolution grows as the tree goes down, and small nodes tell all their values apart.
"""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.training.grower.lanes import LANES
from tutti.training.sample import Sample

MISSING = 2**16 - 1
BUCKETS = 255
CODES = BUCKETS * 64
LOW, HIGH = 0, 1

# Wide tables get fewer codes a column, so that `bounds` stays small beside the table.
ALL_CODES = 2**21
FEWEST_CODES = 1024


class Binned(NamedTuple):
    codes: AnyArray
    """uint16, shaped (features, rows). A category's code is its level."""
    by_row: AnyArray
    """The same codes, flat and row after row, with a block's worth of padding at the end."""
    bounds: Matrix
    """The LOW and HIGH value of each code. Those of a number's code `c` are in row `start + c`."""
    starts: Indices
    levels: Indices
    """0 for a feature that is split as a number, as a category of two levels can be."""
    columns: Indices
    """Where each feature stands in the matrix that the finished tree reads."""


def bin_sample(sample: Sample) -> Binned:
    x, width = sample.problem.x, len(sample.columns)
    rows = slice(None) if len(sample) == len(x) else sample.rows
    levels = np.array([min(f.levels, MISSING) * (f.levels > 2) for f in sample.features], np.int64)
    most = min(CODES, max(FEWEST_CODES, ALL_CODES // max(width, 1)))
    codes = np.full((width, len(sample)), MISSING, np.uint16)

    def bin_column(feature: int) -> Matrix:
        values = np.ascontiguousarray(x[rows, sample.columns[feature]])
        if not levels[feature]:
            return _bin_numbers(values, most, codes[feature])
        codes[feature] = np.where(values < levels[feature], values, MISSING)
        return np.empty((0, 2))

    bounds = sample.in_threads(bin_column, range(width))
    by_row = np.zeros(codes.size + LANES, np.uint16)
    by_row[: codes.size].reshape(len(sample), width)[:] = codes.T
    return Binned(
        codes=codes,
        by_row=by_row,
        bounds=np.concatenate([np.empty((0, 2)), *bounds]),
        starts=np.cumsum([0, *map(len, bounds)]),
        levels=levels,
        columns=sample.columns.astype(np.int64),
    )


def _bin_numbers(values: Vector, most: int, codes: AnyArray) -> Matrix:
    """Fill `codes`, and give their bounds. An unused code lies in the middle of its gap."""
    gaps = np.isnan(values)
    present = ~gaps if gaps.any() else slice(None)
    distinct, ranks = np.unique(values[present], return_inverse=True)
    if len(distinct) <= BUCKETS:
        codes[present] = ranks
        return np.column_stack([distinct, distinct])

    marks = _marks(distinct, most)
    codes[present] = marks[ranks]
    sizes = np.bincount(marks)
    ends = np.cumsum(sizes)
    low, high = distinct[ends - sizes], distinct[ends - 1]
    middle = np.clip(high / 2 + low / 2, high, np.nextafter(low, high))
    return np.column_stack([np.where(sizes, low, middle), np.where(sizes, high, middle)])


def _marks(distinct: Vector, most: int) -> AnyArray:
    """Codes for ascending values: three parts rank and one part distance.

    By rank alone, a few extreme values would share a bucket with ordinary ones. Distance leaves
    codes unused across a wide gap, so that buckets part there. It is logarithmic in the tails, or
    one huge value would hide every other gap.
    """
    count = len(distinct)
    by_rank = min(count, most * 3 // 4)
    lower, middle, upper = distinct[[count // 4, count // 2, count * 3 // 4]] / 2
    with np.errstate(over="ignore"):
        reach = ((distinct / 2 - middle) / (upper - lower)).clip(-1e12, 1e12)
    distance = np.maximum.accumulate(np.arcsinh(reach.astype(np.float32)))
    distance = (distance - distance[0]) * (by_rank // 3 / (distance[-1] - distance[0]))
    return (np.arange(count) * by_rank // count + distance.astype(np.int64)).astype(np.uint16)
