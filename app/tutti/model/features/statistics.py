"""Target statistics (Micci-Barreca, 2001): what the training rows of a level had, looked up."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Float32Matrix, Indices, Matrix, Uint64s
from tutti.jit import inlined, kernel
from tutti.model.node import Node, in_range, require
from tutti.model.row_hashes import mix


@dataclass(frozen=True, eq=False)
class TargetStatistics(Node):
    """The statistics of a row's level, for each of several identifiers. An unseen level has zeros.

    An identifier is a pair of columns, `firsts[i]` and `seconds[i]`, which may be one column twice.
    """

    firsts: Indices
    seconds: Indices
    keys: Uint64s
    """Sorted: the `level_keys` of every level of every identifier."""
    statistics: Float32Matrix
    """One row for each key."""

    def predict(self, x: Matrix) -> Matrix:
        return _look_up(x, self.firsts, self.seconds, self.keys, self.statistics)

    def validate(self, width: int) -> int:
        require(len(self.firsts) == len(self.seconds), "identifiers are pairs of columns")
        require(in_range(np.append(self.firsts, self.seconds), width), "identifiers exist")
        require(len(self.keys) == len(self.statistics) > 0, "each level has statistics")
        require(np.isfinite(self.statistics).all(), "target statistics are finite")
        return len(self.firsts) * int(self.statistics.shape[1])


@kernel
def level_keys(x: Matrix, rows: Indices, first: int, second: int) -> Uint64s:
    """Return the key of the level that each of these rows has in a pair of columns."""
    keys = np.empty(len(rows), np.uint64)
    for at, row in enumerate(rows):
        keys[at] = _key(x, row, first, second)
    return keys


@inlined
def _key(x: Matrix, row: int, first: int, second: int) -> np.uint64:
    identifier = mix(mix(np.uint64(0), float(first)), float(second))
    return mix(mix(identifier, x[row, first]), x[row, second])


@kernel
def _look_up(
    x: Matrix, firsts: Indices, seconds: Indices, keys: Uint64s, statistics: Float32Matrix
) -> Matrix:
    width = statistics.shape[1]
    found = np.zeros((len(x), len(firsts) * width))
    for row in range(len(x)):
        for identifier in range(len(firsts)):
            key = _key(x, row, firsts[identifier], seconds[identifier])
            at = _last_not_above(keys, key)
            if keys[at] == key:
                for column in range(width):
                    found[row, identifier * width + column] = statistics[at, column]
    return found


@inlined
def _last_not_above(keys: Uint64s, key: np.uint64) -> int:
    """Search without branches, which `np.searchsorted` mispredicts at every other step."""
    at, span = 0, len(keys)
    while span > 1:
        half = span >> 1
        at += half * (keys[at + half] <= key)
        span -= half
    return at
