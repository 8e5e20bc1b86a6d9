"""Naive Bayes over columns of mixed types."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Cube, Indices, Matrix
from tutti.jit import kernel
from tutti.jit.simd import DOUBLE_LANES, add_scaled, load, padded, store_at_least
from tutti.model.learners.layer import BlockwiseNode, Layer
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import in_range, require
from tutti.model.outputs import softmax


@dataclass(frozen=True, eq=False)
class NaiveBayesClassifier(BlockwiseNode):
    """A Gaussian for each number and class, and tables of log likelihoods for everything else."""

    preprocessor: Preprocessor
    tables: Layer
    """Log priors, and the log likelihoods of levels, missing values and words."""
    gaussian_columns: Indices
    """Which of the preprocessor's `numbers` have a Gaussian."""
    means: Matrix
    """Shape (Gaussians, classes), in standardised units, as are the variances."""
    variances: Matrix

    def _predict_block(self, x: Matrix) -> Matrix:
        rows = self.preprocessor.transform(x)
        logits = self.tables.apply(rows)
        numbers = self.preprocessor.numbers
        _add_gaussians(logits, x, numbers, rows.dense, self.gaussian_columns, self._terms)
        return softmax(logits, len(self.tables.bias))

    @cached_property
    def _terms(self) -> Cube:
        """Shape (Gaussians, 3, padded classes): a shift, a scale and the log variance.

        Up to a constant, -2 log density is `(shift + value * scale) ** 2 + log variance`.
        """
        scales = self.variances**-0.5
        return padded(np.stack([-self.means * scales, scales, np.log(self.variances)], axis=1))

    def _block_width(self) -> int:
        return max(self.preprocessor.compact_width, len(self.tables.bias), DOUBLE_LANES)

    def validate(self, width: int) -> int:
        classes = self.tables.validate(self.preprocessor.validate(width))
        numbers, columns = len(self.preprocessor.numbers), self.gaussian_columns
        require(in_range(columns, numbers), "Gaussians are over numbers")
        shapes = {self.means.shape, self.variances.shape, (len(columns), classes)}
        require(len(shapes) == 1, "each Gaussian has a mean and a variance for each class")
        require((self.variances > 0).all(), "variances are positive")
        return classes


@kernel
def _add_gaussians(
    logits: Matrix, x: Matrix, numbers: Indices, scaled: Matrix, columns: Indices, terms: Cube
) -> None:
    """Add the Gaussian log likelihoods to `logits`.

    A missing number is left out of the product, which marginalises it.
    """
    width = logits.shape[1]
    zeros = np.zeros(DOUBLE_LANES)
    for row in range(len(x)):
        for classes in range(0, width, DOUBLE_LANES):
            squares = log_variances = load(zeros, 0)
            for gaussian in range(len(columns)):
                number = np.uint64(columns[gaussian])
                if not np.isnan(x[row, np.uint64(numbers[number])]):
                    at = 3 * gaussian * width + classes
                    z = add_scaled(load(terms, at), scaled[row, number], load(terms, at + width))
                    squares = add_scaled(squares, z, z)
                    log_variances = add_scaled(log_variances, 1.0, load(terms, at + 2 * width))
            at = row * width + classes
            total = add_scaled(load(logits, at), -0.5, add_scaled(squares, 1.0, log_variances))
            store_at_least(logits, at, total, -np.inf)
