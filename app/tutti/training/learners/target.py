"""Regression targets are standardised in float64 before a library rounds them to float32.

How a sample's target is shown to a library, and how the library's outputs map back.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.model.learners.layer import Layer
from tutti.model.learners.network import DenseNetwork
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node
from tutti.model.outputs import UNSEEN_CLASS_LOGIT, OutputScaler
from tutti.training.core.data import CONFIRMED_ROWS, TrainingSet
from tutti.training.core.fitted import confirm
from tutti.training.learners.preprocessing import unit_weights


@dataclass(frozen=True)
class TargetScale:
    centre: float
    spread: float

    @classmethod
    def of(cls, data: TrainingSet) -> "TargetScale":
        centre = float(data.mean_outputs()[0])
        variance = np.average((data.y - centre) ** 2, weights=data.weights)
        return cls(centre, float(np.sqrt(variance)) or 1.0)

    def standardise(self, y: Vector) -> Vector:
        return (y - self.centre) / self.spread


@dataclass(frozen=True, eq=False)
class EncodedTarget:
    y: AnyArray
    """Standard scores, or positions within `seen`."""
    seen: Indices
    """The outputs that the library knows of: the classes that the sample holds."""
    outputs: int
    scaler: OutputScaler | None

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        if data.classifies:
            seen, positions = np.unique(data.labels, return_inverse=True)
            return cls(positions, seen, data.table.outputs, None)
        scale = TargetScale.of(data)
        unscale = OutputScaler(float(scale.centre), float(scale.spread))
        return cls(scale.standardise(data.y), np.zeros(1, np.int64), 1, unscale)

    def widen(self, columns: Matrix, fill: float = 0.0) -> Matrix:
        """A column for every output of the table, from those of the outputs that were seen."""
        wide = np.full((len(columns), self.outputs), fill, np.float64)
        wide[:, self.seen[len(self.seen) - columns.shape[1] :]] = columns
        return wide

    def output_layer(self, weights: Matrix, bias: Vector) -> Layer:
        """A library gives two classes one logit, the second's; the first's is then 0."""
        logits = np.pad(bias, (len(self.seen) - len(bias), 0))
        return Layer(self.widen(weights), self.widen(logits[None], UNSEEN_CLASS_LOGIT)[0])

    def baseline(self, preparation: Preprocessor, data: TrainingSet) -> DenseNetwork:
        """The class shares or the mean, for a sample in which no column varies."""
        bias = np.zeros(1) if self.scaler else np.log(np.bincount(self.y, unit_weights(data)))
        layer = self.output_layer(np.zeros((preparation.width, len(bias))), bias)
        return DenseNetwork(preparation, (), layer, self.scaler)

    def confirm(self, kind: str, node: Node, x: Matrix, estimator: Any, prepared: Any) -> None:
        """Hold the node's answers for the first rows of `x` to the library's for `prepared`."""
        compiled, prepared = node.predict(x[:CONFIRMED_ROWS]), prepared[:CONFIRMED_ROWS]
        if self.scaler is None:
            confirm(kind, compiled, self.widen(estimator.predict_proba(prepared)))
        else:
            confirm(kind, compiled, self.scaler.apply(estimator.predict(prepared)[:, None], 1))
