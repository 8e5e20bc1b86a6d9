"""Members whose prediction was made elsewhere, and arrives in columns of the row.

Where that prediction is missing, each uses a constant `fallback`.
"""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.errors import Code, TuttiError, quoted
from tutti.model.node import Node, require
from tutti.model.structural import SelectColumns


@dataclass(frozen=True, eq=False)
class ExternalValue(Node):
    """A regression prediction, read from one column."""

    column: int
    fallback: float

    def predict(self, x: Matrix) -> Matrix:
        return np.nan_to_num(x[:, [self.column]], nan=self.fallback)

    def validate(self, width: int) -> int:
        require(0 <= self.column < width, "a member's column exists")
        return 1


@dataclass(frozen=True, eq=False)
class ExternalLabel(Node):
    """A predicted label, as one-hot probabilities. The value `cells[i]` means class `labels[i]`."""

    column: int
    cells: Vector
    labels: Indices
    fallback: Vector

    def predict(self, x: Matrix) -> Matrix:
        outputs = np.tile(self.fallback, (len(x), 1))
        rows, matches = np.nonzero(x[:, [self.column]] == self.cells)
        outputs[rows] = 0
        outputs[rows, self.labels[matches]] = 1
        return outputs

    def validate(self, width: int) -> int:
        require(0 <= self.column < width, "a member's column exists")
        require(len(self.cells) == len(self.labels), "each cell has a label")
        SelectColumns(self.labels).validate(len(self.fallback))
        return len(self.fallback)


@dataclass(frozen=True, eq=False)
class ExternalProbabilities(Node):
    """Class probabilities: a column for each class, or one column for the class `only` of two."""

    columns: Indices
    names: tuple[str, ...]
    only: int | None
    fallback: Vector

    def predict(self, x: Matrix) -> Matrix:
        given = x.take(self.columns, axis=1)
        for row, column in np.argwhere((given < 0) | (given > 1))[:1]:
            raise TuttiError(
                Code.INVALID_VALUE,
                f"Column {quoted(self.names[column])} is a probability, but it holds "
                f"{given[row, column]:g}. Send a number from 0 to 1, or null.",
            )
        if self.only is not None:
            given = np.hstack([1 - given, given] if self.only else [given, 1 - given])
        given[~(given.sum(axis=1) > 0)] = self.fallback
        probabilities: Matrix = given / given.sum(axis=1, keepdims=True)
        return probabilities

    def validate(self, width: int) -> int:
        columns = SelectColumns(self.columns).validate(width)
        require(len(self.names) == columns, "each probability column has a name")
        expected = (columns, columns) if self.only is None else (1, 2)
        require((columns, len(self.fallback)) == expected, "each class has a probability")
        return len(self.fallback)
