"""Class probabilities from the margins between pairs of classes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.runtime.learners.layer import block_rows, in_blocks
from tutti.runtime.learners.output import softmax
from tutti.runtime.node import Node, require
from tutti.runtime.wiring import Select

LARGEST_LOG_ODDS = 300.0


@dataclass(frozen=True, eq=False)
class Coupling(Node, kind="coupling"):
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
        logits = couple(margins, self.seen, self.slope, self.sharpness, self.bias)
        return softmax(logits, len(self.bias))

    def check(self, width: int) -> int:
        count = len(self.seen)
        require(self.margins.check(width) == count * (count - 1) // 2 > 0, "pairs have a margin")
        require(((self.seen >= 0) & (self.seen < len(self.bias))).all(), "paired classes exist")
        return len(self.bias)

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        margins = Select(np.zeros(3, np.int64))
        yield cls(margins, np.arange(3), 1.0, 1.0, np.zeros(3)), np.zeros((1, 1))


def couple(margins: Matrix, seen: Indices, slope: float, sharpness: float, bias: Vector) -> Matrix:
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
