"""Dense layers over prepared rows. With a single layer this is a linear model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Matrix
from tutti.runtime.learners.layer import Layer, Rows, block_rows, in_blocks
from tutti.runtime.learners.output import Unscale, softmax
from tutti.runtime.learners.preparation import Preparation
from tutti.runtime.node import Node


@dataclass(frozen=True, eq=False)
class Network(Node, kind="network"):
    preparation: Preparation
    hidden: tuple[Layer, ...]
    """Each is followed by a ReLU."""
    last: Layer
    unscale: Unscale | None
    """None where the last layer gives the logits of classes."""

    def predict(self, x: Matrix) -> Matrix:
        return in_blocks(self._answer, x, self._step)

    def _answer(self, x: Matrix) -> Matrix:
        rows = self.preparation.rows(x)
        for layer in self.hidden:
            rows = Rows(layer.apply(rows, 0.0))
        sums, outputs = self.last.apply(rows), len(self.last.bias)
        return softmax(sums, outputs) if self.unscale is None else self.unscale.apply(sums, outputs)

    @cached_property
    def _step(self) -> int:
        widths = (len(layer.bias) for layer in (*self.hidden, self.last))
        return block_rows(max(self.preparation.terms, *widths, 16))

    def check(self, width: int) -> int:
        width = self.preparation.check(width)
        for layer in (*self.hidden, self.last):
            width = layer.check(width)
        return width

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        preparation = Preparation.example()
        layer = Layer(np.ones((preparation.width, 2)), np.zeros(2))
        for unscale in (None, Unscale()):
            yield cls(preparation, (), layer, unscale), np.zeros((1, 1))
