"""Arithmetic on pairs of numeric features, which lets one split of a tree cut across two axes."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.model.node import Node, in_range, require

SUM, PRODUCT, RATIO = range(3)


@dataclass(frozen=True, eq=False)
class Combinations(Node):
    """Output i is `operations[i]` of column `firsts[i]` and `factors[i]` times `seconds[i]`.

    A result that is not finite, as after a division by 0, is a missing value.
    """

    firsts: Indices
    seconds: Indices
    operations: Indices
    factors: Vector

    def predict(self, x: Matrix) -> Matrix:
        return _combine(x, self.firsts, self.seconds, self.operations, self.factors)

    def take(self, at: Indices) -> "Combinations":
        """Return the node that has only these outputs."""
        return Combinations(
            self.firsts[at], self.seconds[at], self.operations[at], self.factors[at]
        )

    def validate(self, width: int) -> int:
        parts = self.firsts, self.seconds, self.operations, self.factors
        require(len(set(map(len, parts))) == 1, "a combination has two columns and an operation")
        require(in_range(np.append(self.firsts, self.seconds), width), "combined columns exist")
        return len(self.firsts)


@kernel
def _combine(
    x: Matrix, firsts: Indices, seconds: Indices, operations: Indices, factors: Vector
) -> Matrix:
    out = np.empty((len(x), len(firsts)))
    for row in range(len(x)):
        for at in range(len(firsts)):
            a, b, operation = x[row, firsts[at]], factors[at] * x[row, seconds[at]], operations[at]
            value = a + b if operation == SUM else a * b if operation == PRODUCT else a / b
            out[row, at] = value if abs(value) < np.inf else np.nan
    return out
