"""Scaling, imputation, one-hot coding and splines, for the learners that are not trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.model.learners.layer import LayerInput
from tutti.model.node import Node, in_range, require

MAX_STANDARDISED = 1e100
"""Its square, and any sum of such squares, is still finite."""


@dataclass(frozen=True, eq=False)
class Preprocessor(Node):
    """Turns encoded features into finite, scaled numbers. A row is laid out as

        | standardised numbers | missing indicators | one-hot levels | linear B-spline basis |

    A missing value is imputed with the centre, and is 0 in every one-hot and spline column.
    """

    numbers: Indices
    """The input columns that are standardised."""
    centres: Vector
    scales: Vector
    """What a number's distance from its centre is multiplied by."""
    soft_clip: Vector
    """Standardised values are clipped smoothly to 1 / soft_clip. With 0 they stay linear."""
    indicators: Indices
    """The input columns that get a missing indicator."""
    categories: Indices
    levels: Indices
    """How many columns each category has. Its last is shared by all higher, rarer codes."""
    splines: Indices
    """The input columns that also get a piecewise-linear spline."""
    knots: Matrix
    """Shape (splines, knots), each row ascending."""

    @property
    def dense_width(self) -> int:
        """The number of standardised and indicator columns."""
        return len(self.numbers) + len(self.indicators)

    @cached_property
    def width(self) -> int:
        """The number of output columns."""
        return self.dense_width + sum(self.levels.tolist()) + self.knots.size

    @property
    def compact_width(self) -> int:
        """The number of floats that `transform` gives for a row."""
        return self.dense_width + len(self.categories) + 2 * len(self.splines)

    def transform(self, x: Matrix) -> LayerInput:
        """Return the preprocessed rows, with the one-hot and spline columns kept sparse."""
        dense = _dense_columns(
            x, self.numbers, self.centres, self.scales, self.soft_clip, self.indicators
        )
        if self.width == dense.shape[1]:
            return LayerInput(dense)
        lookups = self.categories, self.levels, self.splines, self.knots
        return LayerInput(dense, *_sparse_columns(x, dense.shape[1], *lookups))

    def predict(self, x: Matrix) -> Matrix:
        return self.to_dense(self.transform(x))

    def to_dense(self, rows: LayerInput) -> Matrix:
        """Return the rows with all their zeros written out, of shape (rows, width)."""
        dense, indices, values = rows
        if dense.shape[1] == self.width:
            return dense
        out = np.zeros((len(dense), self.width))
        out[:, : dense.shape[1]] = dense
        out[np.arange(len(dense))[:, None], indices] = values
        return out

    def validate(self, width: int) -> int:
        read = np.concatenate([self.numbers, self.indicators, self.categories, self.splines])
        require(in_range(read, width), "input columns exist")
        sizes = {len(part) for part in (self.numbers, self.centres, self.scales, self.soft_clip)}
        require(len(sizes) == 1, "each number has a centre, a scale and a clip")
        require(len(self.levels) == len(self.categories), "each category has a count of levels")
        require((self.levels > 0).all(), "each category has levels")
        require(self.width <= 2**24, "the output's width is bounded")
        require(len(self.knots) == len(self.splines), "each spline has knots")
        require(self.knots.shape[1] >= 2, "a spline has two knots or more")
        return self.width

    @classmethod
    def example(cls, levels: int = 2) -> Self:
        """Return a preprocessor that applies every transformation to a single column."""
        first, one = np.zeros(1, np.int64), np.ones(1)
        knots = np.array([[0.0, 1.0]])
        return cls(first, one, one, one, first, first, first + levels, first, knots)


@kernel
def _dense_columns(
    x: Matrix,
    numbers: Indices,
    centres: Vector,
    scales: Vector,
    soft_clip: Vector,
    indicators: Indices,
) -> Matrix:
    """Return the standardised numbers and the missing indicators."""
    count, clips = len(numbers), False
    for at in range(count):
        clips |= soft_clip[at] != 0
    out = np.empty((len(x), count + len(indicators)))
    for row in range(len(x)):
        for at in range(count):
            # Halves, because the difference of two finite floats can overflow.
            z = (x[row, np.uint64(numbers[at])] / 2 - centres[at] / 2) * scales[at] * 2
            if not abs(z) < MAX_STANDARDISED:
                z = 0.0 if np.isnan(z) else np.copysign(MAX_STANDARDISED, z)
            out[row, at] = z
        for at in range(count if clips else 0):
            out[row, at] /= np.sqrt(1.0 + (out[row, at] * soft_clip[at]) ** 2)
        for at in range(len(indicators)):
            out[row, count + at] = np.isnan(x[row, indicators[at]])
    return out


@kernel
def _sparse_columns(
    x: Matrix, start: int, categories: Indices, levels: Indices, splines: Indices, knots: Matrix
) -> tuple[Indices, Matrix]:
    """Return the indices and values of the other columns, which begin at `start`.

    A category has one entry, and a spline has two: for the knot on either side of the value.
    """
    shape = (len(x), len(categories) + 2 * len(splines))
    indices, values = np.empty(shape, np.int64), np.empty(shape)
    for row in range(len(x)):
        first = start
        for at in range(len(categories)):
            code = x[row, categories[at]]
            known = code >= 0
            indices[row, at] = first + int(min(code if known else 0.0, levels[at] - 1.0))
            values[row, at] = known
            first += levels[at]
        for spline in range(len(splines)):
            value = x[row, splines[spline]]
            value = knots[spline, -1] if value > knots[spline, -1] else value
            below = 0
            for knot in range(1, knots.shape[1] - 1):
                below += value > knots[spline, knot]
            low, high = knots[spline, below], knots[spline, below + 1]
            fraction = (value / 2 - low / 2) / (high / 2 - low / 2)
            fraction = min(fraction, 1.0) if fraction > 0 else 0.0
            at = len(categories) + 2 * spline
            indices[row, at], indices[row, at + 1] = first + below, first + below + 1
            values[row, at], values[row, at + 1] = (value == value) - fraction, fraction
            first += knots.shape[1]
    return indices, values
