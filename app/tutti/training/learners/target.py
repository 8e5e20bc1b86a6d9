"""Encodes a target for a library, and maps the library's outputs back to the table's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.model.learners.layer import Layer
from tutti.model.learners.network import DenseNetwork
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node
from tutti.model.outputs import UNSEEN_CLASS_LOGIT, OutputScaler
from tutti.training.core.data import PARITY_ROWS, TrainingSet
from tutti.training.core.fitted import check_parity
from tutti.training.learners.preprocessing import mean_one_weights


def fit_scaler(data: TrainingSet) -> OutputScaler:
    """Return the weighted mean and standard deviation of a regression target."""
    centre = float(data.mean_outputs()[0])
    variance = np.average((data.y - centre) ** 2, weights=data.weights)
    return OutputScaler(centre, float(np.sqrt(variance)) or 1.0)


def standardise(y: Vector, scaler: OutputScaler) -> Vector:
    """Return what `scaler` turns into `y`. This is in float64, before a library rounds it."""
    return (y - scaler.centre) / scaler.scale


@dataclass(frozen=True, eq=False)
class EncodedTarget:
    """A training set's target and row weights, as scikit-learn is given them.

    The set may lack some of the table's classes, yet its node needs an output for each of them.
    """

    y: AnyArray
    """Standardised values, or each row's class as an index into `seen`."""
    weights: Vector
    seen: Indices
    """The outputs that the library knows of: the classes present, or 0 alone for regression."""
    outputs: int
    scaler: OutputScaler | None
    """Restores the units of a regression target. None for classification."""

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        """Encode the target of `data`."""
        if data.classifies:
            seen, positions = np.unique(data.labels, return_inverse=True)
            return cls(positions, mean_one_weights(data), seen, data.table.outputs, None)
        scaler = fit_scaler(data)
        return cls(
            standardise(data.y, scaler), mean_one_weights(data), np.zeros(1, np.int64), 1, scaler
        )

    def to_outputs(self, columns: Matrix, fill: float = 0.0) -> Matrix:
        """Spread the columns of the seen outputs over all outputs, with `fill` in the others."""
        wide = np.full((len(columns), self.outputs), fill, np.float64)
        wide[:, self.seen[len(self.seen) - columns.shape[1] :]] = columns
        return wide

    def output_layer(self, weights: Matrix, bias: Vector) -> Layer:
        """Return a layer with every output, from a library's (inputs, seen) weights and its bias.

        A library gives two classes one logit, the second's. The first's is then 0.
        """
        logits = np.pad(bias, (len(self.seen) - len(bias), 0))
        return Layer(self.to_outputs(weights), self.to_outputs(logits[None], UNSEEN_CLASS_LOGIT)[0])

    def baseline(self, preprocessor: Preprocessor) -> DenseNetwork:
        """Return a node that predicts the class shares or the mean, for when no column varies."""
        bias = np.zeros(1) if self.scaler else np.log(np.bincount(self.y, self.weights))
        layer = self.output_layer(np.zeros((preprocessor.width, len(bias))), bias)
        return DenseNetwork(preprocessor, (), layer, self.scaler)

    def check_parity(self, kind: str, node: Node, x: Matrix, estimator: Any, inputs: Any) -> None:
        """Raise unless `node` predicts the first rows of `x` as `estimator` does `inputs`."""
        compiled, inputs = node.predict(x[:PARITY_ROWS]), inputs[:PARITY_ROWS]
        if self.scaler is None:
            check_parity(kind, compiled, self.to_outputs(estimator.predict_proba(inputs)))
        else:
            check_parity(kind, compiled, self.scaler.apply(estimator.predict(inputs)[:, None], 1))
