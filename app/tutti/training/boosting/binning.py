"""Each feature as small integer codes, one for each histogram bin.

    number     0 .. bins - 1 in ascending order | bins: missing
    category   0 .. bins - 1, one level each    | bins: missing | bins + 1: every rarer level

The bins come from the training rows alone. Held-out rows are coded with them, and stand last.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.jit import helper, inlined, kernel, stage
from tutti.training.boosting.bins import category_bins, number_bins
from tutti.training.core.binning import gather

BYTE_CODES = 256
SAMPLED_ROWS = 2**15
"""The bins are placed on at most this many rows, or on 64 for each bin if that is more."""
SAMPLED_COLUMNS = 8
MEDIAN_ROWS = 32
BLOCK_ROWS = 256
TASK_ROWS = 2**14

FEATURE = np.dtype(
    [
        ("column", np.int32),  # Where it stands in the matrix that the finished trees read.
        ("category", np.bool_),
        ("wide", np.bool_),  # Its codes need 16 bits.
        ("position", np.int32),  # Its row in `Codes.narrow` or `Codes.wide`.
        ("bins", np.int32),
        ("codes", np.int32),  # One more than its highest code among the training rows.
        ("median", np.int32),  # Of the codes, and so the commonest if most rows have one.
        ("table", np.int64),  # Where its part of `Binned.tables` starts, and its length.
        ("table_size", np.int64),
        ("monotone", np.int32),
    ],
    align=True,
)

InThreads = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


class Codes(NamedTuple):
    """The codes of all rows, a feature after another."""

    features: AnyArray
    """FEATURE records, narrow ones first and in ascending order of `codes`."""
    narrow: AnyArray
    """uint8, shaped (features, rows)."""
    wide: AnyArray
    """uint16, likewise."""


@dataclass(frozen=True, eq=False)
class Binned:
    """Codes, and the tables that they were made with."""

    codes: Codes
    tables: Vector
    """For a number, each bin's upper threshold, padded with infinity to a power of two. For a
    category, each level's code."""


def bin_features(
    x: Matrix,
    rows: Indices,
    training_rows: int,
    columns: Indices,
    levels: Indices,
    max_bins: int,
    least_leaf_rows: int,
    least_level_rows: float,
    in_threads: InThreads,
) -> Binned:
    """Code those rows and columns of `x`. `levels` is 0 for each column that holds numbers."""
    sampled = _sampled(rows[:training_rows], max(SAMPLED_ROWS, 64 * max_bins))
    share = len(sampled) / training_rows
    least, margin = max(1.0, least_level_rows * share), int(least_leaf_rows * share)

    def place_bins(bounds: tuple[int, int]) -> list[tuple[Vector, int]]:
        some = slice(*bounds)
        return [
            category_bins(values, count, least) if count else number_bins(values, max_bins, margin)
            for values, count in zip(gather(x, sampled, columns[some]), levels[some], strict=True)
        ]

    groups = in_threads(place_bins, _tasks(len(columns), SAMPLED_COLUMNS))
    tables, bins = zip(*(placed for group in groups for placed in group), strict=True)
    features = _describe(columns, levels > 0, np.array(bins), np.array([len(t) for t in tables]))
    wide = features["wide"]
    codes = Codes(
        features,
        np.empty((np.count_nonzero(~wide), len(rows)), np.uint8),
        np.empty((np.count_nonzero(wide), len(rows)), np.uint16),
    )
    joined = np.concatenate(tables)
    searched = np.concatenate(
        [t if n else t.take(_breadth_first(len(t))) for t, n in zip(tables, levels, strict=True)]
    )
    tasks = _tasks(len(rows), TASK_ROWS)
    in_threads(lambda bounds: _code_rows(x, rows, bounds[0], bounds[1], searched, codes), tasks)
    for own, array in ((~wide, codes.narrow), (wide, codes.wide)):
        features["codes"][own] = array[:, :training_rows].max(axis=1).astype(np.int32) + 1
        some = np.sort(array[:, : training_rows : 1 + training_rows // MEDIAN_ROWS])
        features["median"][own] = some[:, some.shape[1] // 2]
    order = np.lexsort((features["codes"], wide))
    # No split can use a feature with one code. The kernel needs a feature, though.
    varied = order[features["codes"][order] > 1]
    return Binned(codes._replace(features=features[varied if len(varied) else order[:1]]), joined)


def _tasks(count: int, most: int) -> Iterable[tuple[int, int]]:
    """Return the bounds of an even number of like parts, so that two threads end together."""
    parts = 2 * -(-count // (2 * most))
    return pairwise(count * part // parts for part in range(parts + 1))


def _sampled(rows: Indices, most: int) -> Indices:
    """One row from each of `most` equal stretches: a fixed stride could follow a cycle."""
    if len(rows) <= most:
        return rows
    places = (np.arange(most) + np.random.default_rng(0).random(most)) * (len(rows) / most)
    return rows.take(places.astype(np.int64), mode="clip")


@cache
def _breadth_first(size: int) -> Indices:
    """Return the order that makes thresholds a search tree: node n has children 2n and 2n + 1."""
    ranks = np.arange(1, size + 1)
    return np.argsort(-(ranks & -ranks), kind="stable")


def _describe(columns: Indices, category: AnyArray, bins: Indices, sizes: Indices) -> AnyArray:
    features = np.zeros(len(columns), FEATURE)
    wide = bins + category >= BYTE_CODES
    features["column"], features["category"], features["bins"] = columns, category, bins
    features["wide"] = wide
    features["position"] = np.where(wide, np.cumsum(wide), np.cumsum(~wide)) - 1
    features["table"], features["table_size"] = np.cumsum(sizes) - sizes, sizes
    return features


@kernel
def _code_rows(
    x: Matrix, rows: Indices, first: int, stop: int, tables: Vector, codes: Codes
) -> None:
    """Code the rows from `first` to `stop`, in blocks that stay in the cache for all features."""
    values, found = np.empty(BLOCK_ROWS), np.empty(BLOCK_ROWS, np.uint32)
    for start in range(first, stop, BLOCK_ROWS):
        block = rows[start : min(start + BLOCK_ROWS, stop)]
        for feature in codes.features:
            table = tables[feature.table : feature.table + feature.table_size]
            column, missing = np.uint64(feature.column), np.uint32(feature.bins)
            for at in range(len(block)):
                values[at] = x[np.uint64(block[at]), column]
            if feature.category:
                for at in range(len(block)):
                    known = 0 <= values[at] < len(table)
                    found[at] = table[np.uint64(values[at])] if known else missing
            else:
                _search(table, values, missing, found)
            if feature.wide:
                _copy(found, codes.wide[feature.position, start : start + len(block)])
            else:
                _copy(found, codes.narrow[feature.position, start : start + len(block)])


@helper
def _search(tree: Vector, values: Vector, missing: np.uint32, found: AnyArray) -> None:
    """A binary search, two steps for all values at a time, so that none waits on its last step."""
    for at in range(len(values)):
        found[at] = 1
    level = 1
    while 4 * level <= len(tree):
        for at in range(len(values)):
            found[at] = _child(tree, _child(tree, found[at], values[at]), values[at])
        level *= 4
    for at in range(len(values) if level < len(tree) else 0):
        found[at] = _child(tree, found[at], values[at])
    for at in range(len(values)):
        found[at] = missing if np.isnan(values[at]) else found[at] - len(tree)


@stage
def _child(tree: Vector, node: np.uint32, value: float) -> np.uint32:
    return np.uint32(2 * node + (not value <= tree[node]))


@inlined
def _copy(source: AnyArray, target: AnyArray) -> None:
    for at in range(len(target)):
        target[at] = source[at]
