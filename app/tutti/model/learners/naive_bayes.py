"""Naive Bayes: a Gaussian for each number and class, and tables for everything else."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Cube, Indices, Matrix
from tutti.jit import kernel
from tutti.jit.simd import DOUBLE_LANES, add_scaled, load, padded, store_at_least
from tutti.model.learners.layer import Layer, block_rows, in_blocks
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node, require
from tutti.model.outputs import softmax


@dataclass(frozen=True, eq=False)
class NaiveBayesClassifier(Node, kind="naive_bayes"):
    preparation: Preprocessor
    tables: Layer
    """Log priors, and the log likelihoods of levels, gaps and words."""
    bells: Indices
    """Which of the preparation's numbers have a Gaussian."""
    means: Matrix
    """Shaped (bells, classes), in scores."""
    variances: Matrix

    def predict(self, x: Matrix) -> Matrix:
        return in_blocks(self._answer, x, self._step)

    def _answer(self, x: Matrix) -> Matrix:
        rows = self.preparation.transform(x)
        logits = self.tables.apply(rows)
        _add_gaussians(logits, x, self.preparation.numbers, rows.dense, self.bells, self._curves)
        return softmax(logits, len(self.tables.bias))

    @cached_property
    def _curves(self) -> Cube:
        """Shaped (bells, 3, lanes): -2 log density is (shift + score * scale)^2 + spread."""
        scales = self.variances**-0.5
        return padded(np.stack([-self.means * scales, scales, np.log(self.variances)], axis=1))

    @cached_property
    def _step(self) -> int:
        return block_rows(max(self.preparation.compact_width, len(self.tables.bias), DOUBLE_LANES))

    def validate(self, width: int) -> int:
        classes = self.tables.validate(self.preparation.validate(width))
        numbers = len(self.preparation.numbers)
        require(((self.bells >= 0) & (self.bells < numbers)).all(), "Gaussians are over numbers")
        shapes = {self.means.shape, self.variances.shape, (len(self.bells), classes)}
        require(len(shapes) == 1, "each Gaussian has a mean and a variance for each class")
        require((self.variances > 0).all(), "variances are positive")
        return classes

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        preparation, ones = Preprocessor.example(), np.ones((1, 2))
        tables = Layer(np.ones((preparation.width, 2)), np.zeros(2))
        yield cls(preparation, tables, np.zeros(1, np.int64), ones, ones), np.zeros((1, 1))


@kernel
def _add_gaussians(
    logits: Matrix, x: Matrix, numbers: Indices, scores: Matrix, bells: Indices, curves: Cube
) -> None:
    """A missing number is left out of the product, which integrates it out."""
    width = logits.shape[1]
    zeros = np.zeros(DOUBLE_LANES)
    for row in range(len(x)):
        for classes in range(0, width, DOUBLE_LANES):
            squares = spreads = load(zeros, 0)
            for bell in range(len(bells)):
                number = np.uint64(bells[bell])
                if not np.isnan(x[row, np.uint64(numbers[number])]):
                    at = 3 * bell * width + classes
                    off = add_scaled(
                        load(curves, at), scores[row, number], load(curves, at + width)
                    )
                    squares = add_scaled(squares, off, off)
                    spreads = add_scaled(spreads, 1.0, load(curves, at + 2 * width))
            at = row * width + classes
            total = add_scaled(load(logits, at), -0.5, add_scaled(squares, 1.0, spreads))
            store_at_least(logits, at, total, -np.inf)
