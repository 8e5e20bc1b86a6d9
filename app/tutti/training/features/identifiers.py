"""The columns of a table whose values recur, and their levels. No target is read here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.data.encoding.categories import FEW_LEVELS, MANY_LEVELS
from tutti.data.encoding.feature import Feature

SAMPLED_ROWS, FIRST_ROWS = 5_000, 256
MAX_CANDIDATES = 32
MIN_ROWS_PER_LEVEL = 2


@dataclass(frozen=True, eq=False)
class Levels:
    """The distinct values of a pair of columns, which may be one column twice."""

    first: int
    second: int
    codes: Indices
    """The level of each row of the table. A number's levels are in the order of its values."""
    examples: Indices
    """For each level, a row that has it."""

    @classmethod
    def of(cls, first: int, second: int, values: Vector | Indices) -> "Levels":
        """Number the distinct `values`. Missing is a level too."""
        distinct, codes = np.unique(values, return_inverse=True)
        examples = np.empty(len(distinct), np.int64)
        examples[codes] = np.arange(len(codes))
        return cls(first, second, codes, examples)

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def recur(self) -> bool:
        """Whether there are many levels, and rows enough to learn about them."""
        return FEW_LEVELS < len(self) <= len(self.codes) / MIN_ROWS_PER_LEVEL


class Identifiers:
    """Finds a table's candidates for target statistics, once for all of its folds."""

    def __init__(self, x: Matrix, features: tuple[Feature, ...]) -> None:
        self._x, self._features = x, features
        self._levels: dict[tuple[int, int], Levels] = {}

    @cached_property
    def candidates(self) -> list[int]:
        """The categories, whole numbers and dates with many values, those with the most first."""
        x, features = self._x, self._features
        head, sample = x[:FIRST_ROWS], x[:: 1 + len(x) // SAMPLED_ROWS]
        counts = {}
        for column, (feature, whole) in enumerate(zip(features, _is_whole(head), strict=True)):
            if feature.kind == "category":
                counts[column] = feature.levels * (feature.levels > MANY_LEVELS)
            elif feature.name == f"{feature.column} (trend)" or (
                whole and feature.name == feature.column
            ):
                counts[column] = len(np.unique(sample[:, column]))
        many = [column for column, count in counts.items() if count > FEW_LEVELS]
        return sorted(many, key=lambda column: -counts[column])[:MAX_CANDIDATES]

    def levels(self, first: int, second: int) -> Levels:
        """Return the levels of a pair of columns, or of one column that is given twice."""
        if (first, second) not in self._levels:
            values: Vector | Indices = self._x[:, first]
            if second != first:
                one, other = self.levels(first, first), self.levels(second, second)
                values = one.codes * len(other) + other.codes
            self._levels[first, second] = Levels.of(first, second, values)
        return self._levels[first, second]


def _is_whole(x: Matrix) -> Mask:
    """Return, for each column, whether no value has a fraction."""
    whole: Mask = ~np.any(x > np.floor(x), axis=0)
    return whole
