"""Nodes that compute nothing themselves, and only pass values between other nodes."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.node import Decision, Node, in_range, require


@dataclass(frozen=True, eq=False)
class Constant(Node):
    """The same outputs for every row."""

    outputs: Vector

    def predict(self, x: Matrix) -> Matrix:
        return np.tile(self.outputs, (len(x), 1))

    def validate(self, width: int) -> int:
        return len(self.outputs)


@dataclass(frozen=True, eq=False)
class SelectColumns(Node):
    """Some columns of the input, in a given order."""

    columns: Indices

    def predict(self, x: Matrix) -> Matrix:
        return x.take(self.columns, axis=1)

    def validate(self, width: int) -> int:
        require(in_range(self.columns, width), "selected columns exist")
        return len(self.columns)


@dataclass(frozen=True, eq=False)
class Pipeline(Node):
    """Two nodes in sequence: `before` transforms the input, and `after` predicts from it."""

    before: Node
    after: Node

    def predict(self, x: Matrix) -> Matrix:
        return self.after.predict(self.before.predict(x))

    def decide(self, x: Matrix) -> Decision:
        return self.after.decide(self.before.predict(x))

    @property
    def decision_weights(self) -> Vector | None:
        return self.after.decision_weights

    def validate(self, width: int) -> int:
        return self.after.validate(self.before.validate(width))
