"""The margins of a support vector machine with a Gaussian kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.runtime.learners.lanes import LANES, add_scaled, load, padded, store
from tutti.runtime.learners.layer import Layer, block_rows, in_blocks
from tutti.runtime.learners.output import Unscale
from tutti.runtime.learners.preparation import Preparation
from tutti.runtime.node import Node, require

LEAST_EXPONENT = -600.0
"""Lower ones add nothing, and lead to subnormal floats, which are slow."""


@dataclass(frozen=True, eq=False)
class KernelMachine(Node, kind="kernel_machine"):
    """One margin for each pair of classes (0, 1), (0, 2) ... (1, 2) ..., positive for the first.

    Regression is a single pair whose second class has no vectors.
    """

    preparation: Preparation
    gamma: float
    vectors: Matrix
    """Prepared rows, grouped by class."""
    counts: Indices
    """How many vectors each class has."""
    duals: Matrix
    """Shaped (vectors, classes - 1): a vector's weight against each other class, in order."""
    intercepts: Vector
    unscale: Unscale

    def predict(self, x: Matrix) -> Matrix:
        return in_blocks(self._answer, x, self._step)

    def _answer(self, x: Matrix) -> Matrix:
        rows = self.preparation.rows(x)
        similarities = self._distances.apply(rows)
        _to_exponents(similarities, rows.dense, rows.values, self.gamma)
        np.exp(similarities, out=similarities)
        margins = _pair_margins(similarities, self.counts, self._duals, self.intercepts)
        return self.unscale.apply(margins, len(self.intercepts))

    @cached_property
    def _distances(self) -> Layer:
        return Layer.towards(self.vectors)

    @cached_property
    def _duals(self) -> Matrix:
        return padded(self.duals)

    @cached_property
    def _step(self) -> int:
        return block_rows(max(self.preparation.terms, len(self.vectors), len(self.intercepts)))

    def check(self, width: int) -> int:
        count, classes = sum(self.counts.tolist()), len(self.counts)
        require(classes >= 2 and (self.counts >= 0).all(), "two classes or more have vectors")
        require(self.vectors.shape == (count, self.preparation.check(width)), "vectors fit rows")
        require(self.duals.shape == (count, classes - 1), "vectors have a weight for each rival")
        require(len(self.intercepts) == classes * (classes - 1) // 2, "pairs have an intercept")
        return len(self.intercepts)

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        preparation, one = Preparation.example(), np.ones((1, 1))
        vectors, counts = preparation.predict(one), np.array([1, 0])
        yield cls(preparation, 1.0, vectors, counts, one, np.zeros(1), Unscale()), one


@kernel
def _to_exponents(partial: Matrix, dense: Matrix, values: Matrix, gamma: float) -> None:
    """Complete the squared distances with each row's own length, and scale them."""
    for row in range(len(partial)):
        length = 0.0
        for at in range(dense.shape[1]):
            length += dense[row, at] ** 2
        for at in range(values.shape[1]):
            length += values[row, at] ** 2
        for at in range(partial.shape[1]):
            partial[row, at] = max(min(-gamma * (partial[row, at] + length), 0.0), LEAST_EXPONENT)


@kernel
def _pair_margins(
    similarities: Matrix, counts: Indices, duals: Matrix, intercepts: Vector
) -> Matrix:
    classes, width = len(counts), duals.shape[1]
    margins = np.empty((len(similarities), len(intercepts)))
    pulls = np.empty((classes, width))
    zeros = np.zeros(LANES)
    for row in range(len(similarities)):
        start = 0
        for own in range(classes):
            for rivals in range(0, width, LANES):
                pull = load(zeros, 0)
                for at in range(start, start + counts[own]):
                    similarity = similarities[row, np.uint64(at)]
                    pull = add_scaled(pull, similarity, load(duals, at * width + rivals))
                store(pulls, own * width + rivals, pull, -np.inf)
            start += counts[own]
        pair = 0
        for first in range(classes):
            for second in range(first + 1, classes):
                pulled = pulls[first, second - 1] + pulls[second, first]
                margins[row, pair] = pulled + intercepts[pair]
                pair += 1
    return margins
