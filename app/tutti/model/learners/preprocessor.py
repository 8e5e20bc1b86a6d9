"""Turns encoded rows into the scaled, complete numbers that learners other than trees need."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.model.learners.layer import LayerInput
from tutti.model.node import Node, require

LARGEST_SCORE = 1e100
"""Its square, and any sum of such squares, is still finite."""


@dataclass(frozen=True, eq=False)
class Preprocessor(Node, kind="preparation"):
    """A prepared row is laid out as

        | a score per number | a flag per gapped column | one-hot levels | a hat per knot |

    A missing value scores 0 and lights no level and no hat.
    """

    numbers: Indices
    centres: Vector
    scales: Vector
    """What a number's distance from its centre is multiplied by."""
    softness: Vector
    """Scores bend smoothly towards a limit of 1 / softness. With 0 they stay linear."""
    gapped: Indices
    categories: Indices
    levels: Indices
    """How many columns each category has. Its last is shared by all higher, rarer codes."""
    curved: Indices
    """The numbers that also get a piecewise-linear spline."""
    knots: Matrix
    """Shaped (curved, knots), each row ascending."""

    @property
    def dense_width(self) -> int:
        return len(self.numbers) + len(self.gapped)

    @cached_property
    def width(self) -> int:
        return self.dense_width + sum(self.levels.tolist()) + self.knots.size

    @property
    def compact_width(self) -> int:
        """How many floats stand for a row."""
        return self.dense_width + len(self.categories) + 2 * len(self.curved)

    def transform(self, x: Matrix) -> LayerInput:
        dense = _scores(x, *self._scoring)
        if self.width == dense.shape[1]:
            return LayerInput(dense)
        return LayerInput(dense, *_terms(x, dense.shape[1], *self._lookups))

    def predict(self, x: Matrix) -> Matrix:
        return self.to_dense(self.transform(x))

    def to_dense(self, rows: LayerInput) -> Matrix:
        """The rows with all their zeros written out."""
        dense, slots, values = rows
        if dense.shape[1] == self.width:
            return dense
        out = np.zeros((len(dense), self.width))
        out[:, : dense.shape[1]] = dense
        out[np.arange(len(dense))[:, None], slots] = values
        return out

    def validate(self, width: int) -> int:
        read = np.concatenate([self.numbers, self.gapped, self.categories, self.curved])
        require(((read >= 0) & (read < width)).all(), "prepared columns exist")
        sizes = {len(part) for part in (self.numbers, self.centres, self.scales, self.softness)}
        require(len(sizes) == 1, "each number has a centre, a scale and a softness")
        require(len(self.levels) == len(self.categories), "each category has a count of levels")
        require((self.levels > 0).all(), "each category has levels")
        require(self.width <= 2**24, "a prepared row is of a bounded width")
        require(len(self.knots) == len(self.curved), "each spline has knots")
        require(self.knots.shape[1] >= 2, "a spline has two knots or more")
        return self.width

    @cached_property
    def _scoring(self) -> tuple[AnyArray, ...]:
        return self.numbers, self.centres, self.scales, self.softness, self.gapped

    @cached_property
    def _lookups(self) -> tuple[AnyArray, ...]:
        return self.categories, self.levels, self.curved, self.knots

    @classmethod
    def example(cls, levels: int = 2) -> Self:
        """Reads one column in every way."""
        first, one = np.zeros(1, np.int64), np.ones(1)
        knots = np.array([[0.0, 1.0]])
        return cls(first, one, one, one, first, first, first + levels, first, knots)

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        yield cls.example(), np.zeros((1, 1))


@kernel
def _scores(
    x: Matrix, numbers: Indices, centres: Vector, scales: Vector, softness: Vector, gapped: Indices
) -> Matrix:
    count, bends = len(numbers), False
    for at in range(count):
        bends |= softness[at] != 0
    out = np.empty((len(x), count + len(gapped)))
    for row in range(len(x)):
        for at in range(count):
            # Halves, because the difference of two finite floats can overflow.
            score = (x[row, np.uint64(numbers[at])] / 2 - centres[at] / 2) * scales[at] * 2
            if not abs(score) < LARGEST_SCORE:
                score = 0.0 if np.isnan(score) else np.copysign(LARGEST_SCORE, score)
            out[row, at] = score
        for at in range(count if bends else 0):
            out[row, at] /= np.sqrt(1.0 + (out[row, at] * softness[at]) ** 2)
        for at in range(len(gapped)):
            out[row, count + at] = np.isnan(x[row, gapped[at]])
    return out


@kernel
def _terms(
    x: Matrix, start: int, categories: Indices, levels: Indices, curved: Indices, knots: Matrix
) -> tuple[Indices, Matrix]:
    """A term for each category, and one for the knot on either side of each curved number."""
    shape = (len(x), len(categories) + 2 * len(curved))
    slots, values = np.empty(shape, np.int64), np.empty(shape)
    for row in range(len(x)):
        first = start
        for at in range(len(categories)):
            code = x[row, categories[at]]
            known = code >= 0
            slots[row, at] = first + int(min(code if known else 0.0, levels[at] - 1.0))
            values[row, at] = known
            first += levels[at]
        for curve in range(len(curved)):
            value = x[row, curved[curve]]
            value = knots[curve, -1] if value > knots[curve, -1] else value
            below = 0
            for knot in range(1, knots.shape[1] - 1):
                below += value > knots[curve, knot]
            low, high = knots[curve, below], knots[curve, below + 1]
            along = (value / 2 - low / 2) / (high / 2 - low / 2)
            along = min(along, 1.0) if along > 0 else 0.0
            at = len(categories) + 2 * curve
            slots[row, at], slots[row, at + 1] = first + below, first + below + 1
            values[row, at], values[row, at + 1] = (value == value) - along, along
            first += knots.shape[1]
    return slots, values
