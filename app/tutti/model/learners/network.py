"""Dense layers over prepared rows. With a single layer this is a linear model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Matrix
from tutti.model.learners.layer import Layer, LayerInput, block_rows, in_blocks
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node
from tutti.model.outputs import OutputScaler, softmax


@dataclass(frozen=True, eq=False)
class DenseNetwork(Node, kind="network"):
    preparation: Preprocessor
    hidden: tuple[Layer, ...]
    """Each is followed by a ReLU."""
    last: Layer
    unscale: OutputScaler | None
    """None where the last layer gives the logits of classes."""

    def predict(self, x: Matrix) -> Matrix:
        return in_blocks(self._answer, x, self._step)

    def _answer(self, x: Matrix) -> Matrix:
        rows = self.preparation.transform(x)
        for layer in self.hidden:
            rows = LayerInput(layer.apply(rows, 0.0))
        sums, outputs = self.last.apply(rows), len(self.last.bias)
        return softmax(sums, outputs) if self.unscale is None else self.unscale.apply(sums, outputs)

    @cached_property
    def _step(self) -> int:
        widths = (len(layer.bias) for layer in (*self.hidden, self.last))
        return block_rows(max(self.preparation.compact_width, *widths, 16))

    def validate(self, width: int) -> int:
        width = self.preparation.validate(width)
        for layer in (*self.hidden, self.last):
            width = layer.validate(width)
        return width

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        preparation = Preprocessor.example()
        layer = Layer(np.ones((preparation.width, 2)), np.zeros(2))
        for unscale in (None, OutputScaler()):
            yield cls(preparation, (), layer, unscale), np.zeros((1, 1))
