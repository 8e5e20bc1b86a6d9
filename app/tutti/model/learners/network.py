"""Linear models and multilayer perceptrons."""

from dataclasses import dataclass

from tutti.arrays import Matrix
from tutti.model.learners.layer import BlockwiseNode, Layer, LayerInput
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.outputs import OutputScaler, softmax


@dataclass(frozen=True, eq=False)
class DenseNetwork(BlockwiseNode):
    """Dense layers over preprocessed rows. With no hidden layer, this is a linear model."""

    preprocessor: Preprocessor
    hidden: tuple[Layer, ...]
    """Each is followed by a ReLU."""
    last: Layer
    scaler: OutputScaler | None
    """None in classification, where the last layer gives logits."""

    def _predict_block(self, x: Matrix) -> Matrix:
        rows = self.preprocessor.transform(x)
        for layer in self.hidden:
            rows = LayerInput(layer.apply(rows, 0.0))
        sums, outputs = self.last.apply(rows), len(self.last.bias)
        return softmax(sums, outputs) if self.scaler is None else self.scaler.apply(sums, outputs)

    def _block_width(self) -> int:
        widths = (len(layer.bias) for layer in (*self.hidden, self.last))
        return max(self.preprocessor.compact_width, *widths, 16)

    def validate(self, width: int) -> int:
        width = self.preprocessor.validate(width)
        for layer in (*self.hidden, self.last):
            width = layer.validate(width)
        return width
