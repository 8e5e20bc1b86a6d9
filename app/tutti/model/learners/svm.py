"""The margins of a support vector machine with a Gaussian kernel.

Class probabilities from the margins between pairs of classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.jit.simd import DOUBLE_LANES, add_scaled, load, padded, store_at_least
from tutti.model.learners.layer import Layer, block_rows, in_blocks
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node, require
from tutti.model.outputs import OutputScaler, softmax
from tutti.model.structural import SelectColumns

LEAST_EXPONENT = -600.0
"""Lower ones add nothing, and lead to subnormal floats, which are slow."""


@dataclass(frozen=True, eq=False)
class KernelSvm(Node, kind="kernel_machine"):
    """One margin for each pair of classes (0, 1), (0, 2) ... (1, 2) ..., positive for the first.

    Regression is a single pair whose second class has no vectors.
    """

    preparation: Preprocessor
    gamma: float
    vectors: Matrix
    """Prepared rows, grouped by class."""
    counts: Indices
    """How many vectors each class has."""
    duals: Matrix
    """Shaped (vectors, classes - 1): a vector's weight against each other class, in order."""
    intercepts: Vector
    unscale: OutputScaler

    def predict(self, x: Matrix) -> Matrix:
        return in_blocks(self._answer, x, self._step)

    def _answer(self, x: Matrix) -> Matrix:
        rows = self.preparation.transform(x)
        similarities = self._distances.apply(rows)
        _to_exponents(similarities, rows.dense, rows.values, self.gamma)
        np.exp(similarities, out=similarities)
        margins = _pair_margins(similarities, self.counts, self._duals, self.intercepts)
        return self.unscale.apply(margins, len(self.intercepts))

    @cached_property
    def _distances(self) -> Layer:
        return Layer.distances_to(self.vectors)

    @cached_property
    def _duals(self) -> Matrix:
        return padded(self.duals)

    @cached_property
    def _step(self) -> int:
        return block_rows(
            max(self.preparation.compact_width, len(self.vectors), len(self.intercepts))
        )

    def validate(self, width: int) -> int:
        count, classes = sum(self.counts.tolist()), len(self.counts)
        require(classes >= 2 and (self.counts >= 0).all(), "two classes or more have vectors")
        require(self.vectors.shape == (count, self.preparation.validate(width)), "vectors fit rows")
        require(self.duals.shape == (count, classes - 1), "vectors have a weight for each rival")
        require(len(self.intercepts) == classes * (classes - 1) // 2, "pairs have an intercept")
        return len(self.intercepts)

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        preparation, one = Preprocessor.example(), np.ones((1, 1))
        vectors, counts = preparation.predict(one), np.array([1, 0])
        yield cls(preparation, 1.0, vectors, counts, one, np.zeros(1), OutputScaler()), one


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
    zeros = np.zeros(DOUBLE_LANES)
    for row in range(len(similarities)):
        start = 0
        for own in range(classes):
            for rivals in range(0, width, DOUBLE_LANES):
                pull = load(zeros, 0)
                for at in range(start, start + counts[own]):
                    similarity = similarities[row, np.uint64(at)]
                    pull = add_scaled(pull, similarity, load(duals, at * width + rivals))
                store_at_least(pulls, own * width + rivals, pull, -np.inf)
            start += counts[own]
        pair = 0
        for first in range(classes):
            for second in range(first + 1, classes):
                pulled = pulls[first, second - 1] + pulls[second, first]
                margins[row, pair] = pulled + intercepts[pair]
                pair += 1
    return margins


LARGEST_LOG_ODDS = 300.0


@dataclass(frozen=True, eq=False)
class PairwiseCoupling(Node, kind="coupling"):
    """`slope * margin` is a pair's log odds, so a class has the chance 1 / (1 + its rivals' odds).

    That is exact where the pairs agree with each other; `sharpness` and `bias` correct for where
    they do not. With two classes this is Platt's sigmoid.
    """

    margins: Node
    seen: Indices
    """The classes that are paired."""
    slope: float
    sharpness: float
    bias: Vector
    """For every class, seen or not."""

    def predict(self, x: Matrix) -> Matrix:
        return in_blocks(self._answer, x, block_rows(max(len(self.seen) ** 2 // 2, 16)))

    def _answer(self, x: Matrix) -> Matrix:
        margins = self.margins.predict(x)
        logits = coupled_logits(margins, self.seen, self.slope, self.sharpness, self.bias)
        return softmax(logits, len(self.bias))

    def validate(self, width: int) -> int:
        count = len(self.seen)
        require(self.margins.validate(width) == count * (count - 1) // 2 > 0, "pairs have a margin")
        require(((self.seen >= 0) & (self.seen < len(self.bias))).all(), "paired classes exist")
        return len(self.bias)

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        margins = SelectColumns(np.zeros(3, np.int64))
        yield cls(margins, np.arange(3), 1.0, 1.0, np.zeros(3)), np.zeros((1, 1))


def coupled_logits(
    margins: Matrix, seen: Indices, slope: float, sharpness: float, bias: Vector
) -> Matrix:
    """The logit of every class."""
    if len(seen) == 2:
        logits = bias[None].repeat(len(margins), axis=0)
        logits[:, seen[0]] += sharpness * slope * margins[:, 0]
        return logits
    # NumPy's exponential is vectorised, and a kernel's is not.
    odds = _log_odds(margins, slope)
    np.exp(odds, out=odds)
    return _logits(odds, np.reciprocal(odds), seen, sharpness, bias)


@kernel
def _log_odds(margins: Matrix, slope: float) -> Matrix:
    out = np.empty(margins.shape)
    for row in range(len(margins)):
        for pair in range(margins.shape[1]):
            log_odds = slope * margins[row, pair]
            out[row, pair] = min(max(log_odds, -LARGEST_LOG_ODDS), LARGEST_LOG_ODDS)
    return out


@kernel
def _logits(odds: Matrix, inverse: Matrix, seen: Indices, sharpness: float, bias: Vector) -> Matrix:
    logits = np.empty((len(odds), len(bias)))
    against = np.empty(len(seen))
    for row in range(len(odds)):
        for at in range(len(bias)):
            logits[row, at] = bias[at]
        against[:] = 1.0
        pair = 0
        for first in range(len(seen)):
            own = against[first]
            for second in range(first + 1, len(seen)):
                own += inverse[row, np.uint64(pair)]
                against[np.uint64(second)] += odds[row, np.uint64(pair)]
                pair += 1
            logits[row, seen[first]] -= sharpness * np.log(own)
    return logits
