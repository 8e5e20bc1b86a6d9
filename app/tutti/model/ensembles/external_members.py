"""Members whose prediction arrives with the row. A missing one gives way to a constant guess."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.errors import Code, TuttiError, quoted
from tutti.model.node import Node, require
from tutti.model.structural import SelectColumns


@dataclass(frozen=True, eq=False)
class ExternalValue(Node, kind="given_value"):
    column: int
    guess: float

    def predict(self, x: Matrix) -> Matrix:
        return np.nan_to_num(x[:, [self.column]], nan=self.guess)

    def validate(self, width: int) -> int:
        require(0 <= self.column < width, "a member's column exists")
        return 1


@dataclass(frozen=True, eq=False)
class ExternalLabel(Node, kind="given_label"):
    """A cell equal to `cells[i]` stands for class `labels[i]`."""

    column: int
    cells: Vector
    labels: Indices
    guess: Vector

    def predict(self, x: Matrix) -> Matrix:
        outputs = np.tile(self.guess, (len(x), 1))
        rows, matches = np.nonzero(x[:, [self.column]] == self.cells)
        outputs[rows] = 0
        outputs[rows, self.labels[matches]] = 1
        return outputs

    def validate(self, width: int) -> int:
        require(0 <= self.column < width, "a member's column exists")
        require(len(self.cells) == len(self.labels), "each cell has a label")
        SelectColumns(self.labels).validate(len(self.guess))
        return len(self.guess)


@dataclass(frozen=True, eq=False)
class ExternalProbabilities(Node, kind="given_probabilities"):
    """A column for each class, or one column for the class `only` of two."""

    columns: Indices
    names: tuple[str, ...]
    only: int | None
    guess: Vector

    def predict(self, x: Matrix) -> Matrix:
        given = x.take(self.columns, axis=1)
        for row, place in np.argwhere((given < 0) | (given > 1))[:1]:
            raise TuttiError(
                Code.INVALID_VALUE,
                f"Column {quoted(self.names[place])} is a probability, but it holds "
                f"{given[row, place]:g}. Send a number from 0 to 1, or null.",
            )
        if self.only is not None:
            given = np.hstack([1 - given, given] if self.only else [given, 1 - given])
        given[~(given.sum(axis=1) > 0)] = self.guess
        shares: Matrix = given / given.sum(axis=1, keepdims=True)
        return shares

    def validate(self, width: int) -> int:
        columns = SelectColumns(self.columns).validate(width)
        require(len(self.names) == columns, "each probability column has a name")
        expected = (columns, columns) if self.only is None else (1, 2)
        require((columns, len(self.guess)) == expected, "each class has a probability")
        return len(self.guess)
