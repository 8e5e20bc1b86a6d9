"""Support vector machines: RBF-kernel margins, and class probabilities from pairwise margins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.jit.simd import DOUBLE_LANES, add_scaled, load, padded, store_at_least
from tutti.model.learners.layer import BlockwiseNode, Layer
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node, in_range, require
from tutti.model.outputs import OutputScaler, softmax

MIN_EXPONENT = -600.0
"""Lower exponents add nothing, and lead to subnormal floats, which are slow."""

MAX_LOG_ODDS = 300.0


@dataclass(frozen=True, eq=False)
class KernelSvm(BlockwiseNode):
    """The one-against-one margins of an SVM with a Gaussian (RBF) kernel.

    There is one for each pair of classes (0, 1), (0, 2) ... (1, 2) ..., positive for the pair's
    first. Regression is a single pair whose second class has no support vectors.
    """

    preprocessor: Preprocessor
    gamma: float
    vectors: Matrix
    """The support vectors: preprocessed rows, grouped by class."""
    counts: Indices
    """How many vectors each class has."""
    duals: Matrix
    """Shape (vectors, classes - 1): a vector's dual coefficient against each other class."""
    intercepts: Vector
    scaler: OutputScaler

    def _predict_block(self, x: Matrix) -> Matrix:
        rows = self.preprocessor.transform(x)
        similarities = self._distances.apply(rows)
        _to_exponents(similarities, rows.dense, rows.values, self.gamma)
        np.exp(similarities, out=similarities)
        margins = _pair_margins(similarities, self.counts, self._duals, self.intercepts)
        return self.scaler.apply(margins, len(self.intercepts))

    @cached_property
    def _distances(self) -> Layer:
        return Layer.distances_to(self.vectors)

    @cached_property
    def _duals(self) -> Matrix:
        return padded(self.duals)

    def _block_width(self) -> int:
        return max(self.preprocessor.compact_width, len(self.vectors), len(self.intercepts))

    def validate(self, width: int) -> int:
        count, classes = sum(self.counts.tolist()), len(self.counts)
        require(classes >= 2 and (self.counts >= 0).all(), "two classes or more have vectors")
        columns = self.preprocessor.validate(width)
        require(self.vectors.shape == (count, columns), "vectors fit rows")
        require(self.duals.shape == (count, classes - 1), "vectors have their coefficients")
        require(len(self.intercepts) == classes * (classes - 1) // 2, "pairs have an intercept")
        return len(self.intercepts)


@kernel
def _to_exponents(partial: Matrix, dense: Matrix, values: Matrix, gamma: float) -> None:
    """Add each row's squared norm to complete its squared distances, and multiply by -gamma."""
    for row in range(len(partial)):
        norm = 0.0
        for at in range(dense.shape[1]):
            norm += dense[row, at] ** 2
        for at in range(values.shape[1]):
            norm += values[row, at] ** 2
        for at in range(partial.shape[1]):
            partial[row, at] = max(min(-gamma * (partial[row, at] + norm), 0.0), MIN_EXPONENT)


@kernel
def _pair_margins(
    similarities: Matrix, counts: Indices, duals: Matrix, intercepts: Vector
) -> Matrix:
    """Return the margins (rows, pairs) from the kernel values (rows, vectors)."""
    classes, width = len(counts), duals.shape[1]
    margins = np.empty((len(similarities), len(intercepts)))
    sums = np.empty((classes, width))
    zeros = np.zeros(DOUBLE_LANES)
    for row in range(len(similarities)):
        start = 0
        for own in range(classes):
            for others in range(0, width, DOUBLE_LANES):
                total = load(zeros, 0)
                for at in range(start, start + counts[own]):
                    similarity = similarities[row, np.uint64(at)]
                    total = add_scaled(total, similarity, load(duals, at * width + others))
                store_at_least(sums, own * width + others, total, -np.inf)
            start += counts[own]
        pair = 0
        for first in range(classes):
            for second in range(first + 1, classes):
                margin = sums[first, second - 1] + sums[second, first]
                margins[row, pair] = margin + intercepts[pair]
                pair += 1
    return margins


@dataclass(frozen=True, eq=False)
class PairwiseCoupling(BlockwiseNode):
    """Class probabilities from one-against-one margins (Price and others, 1995).

    `slope * margin` is a pair's log-odds, so a class has the probability 1 / (1 + the sum of the
    other classes' odds against it). That is exact where the pairs are consistent, and
    `inverse_temperature` and `bias` correct for where they are not. With two classes this is Platt
    scaling.
    """

    margins: Node
    classes: Indices
    """The classes that are paired: those present in training."""
    slope: float
    inverse_temperature: float
    bias: Vector
    """For every class, paired or not."""

    def _predict_block(self, x: Matrix) -> Matrix:
        margins, scale = self.margins.predict(x), self.inverse_temperature
        logits = coupled_logits(margins, self.classes, self.slope, scale, self.bias)
        return softmax(logits, len(self.bias))

    def _block_width(self) -> int:
        return max(len(self.classes) ** 2 // 2, 16)

    def validate(self, width: int) -> int:
        count = len(self.classes)
        require(self.margins.validate(width) == count * (count - 1) // 2 > 0, "pairs have a margin")
        require(in_range(self.classes, len(self.bias)), "paired classes exist")
        return len(self.bias)


def coupled_logits(
    margins: Matrix, classes: Indices, slope: float, scale: float, bias: Vector
) -> Matrix:
    """Return the logits, of shape (rows, len(bias)). `scale` is the inverse temperature."""
    if len(classes) == 2:
        logits = bias[None].repeat(len(margins), axis=0)
        logits[:, classes[0]] += scale * slope * margins[:, 0]
        return logits
    # NumPy's exponential is vectorised, and a kernel's is not.
    odds = _log_odds(margins, slope)
    np.exp(odds, out=odds)
    return _logits(odds, np.reciprocal(odds), classes, scale, bias)


@kernel
def _log_odds(margins: Matrix, slope: float) -> Matrix:
    out = np.empty(margins.shape)
    for row in range(len(margins)):
        for pair in range(margins.shape[1]):
            log_odds = slope * margins[row, pair]
            out[row, pair] = min(max(log_odds, -MAX_LOG_ODDS), MAX_LOG_ODDS)
    return out


@kernel
def _logits(odds: Matrix, inverse: Matrix, classes: Indices, scale: float, bias: Vector) -> Matrix:
    logits = np.empty((len(odds), len(bias)))
    denominators = np.empty(len(classes))
    for row in range(len(odds)):
        for at in range(len(bias)):
            logits[row, at] = bias[at]
        denominators[:] = 1.0
        pair = 0
        for first in range(len(classes)):
            own = denominators[first]
            for second in range(first + 1, len(classes)):
                own += inverse[row, np.uint64(pair)]
                denominators[np.uint64(second)] += odds[row, np.uint64(pair)]
                pair += 1
            logits[row, classes[first]] -= scale * np.log(own)
    return logits
