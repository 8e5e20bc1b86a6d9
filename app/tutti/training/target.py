"""How a sample's target is shown to a library, and how the library's outputs map back."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.runtime.learners.layer import Layer
from tutti.runtime.learners.network import Network
from tutti.runtime.learners.output import IMPOSSIBLE, Unscale
from tutti.runtime.learners.preparation import Preparation
from tutti.runtime.node import Node
from tutti.training.core.data import CONFIRMED_ROWS, TrainingSet
from tutti.training.core.fitted import confirm
from tutti.training.preparation import unit_weights
from tutti.training.scaling import TargetScale


@dataclass(frozen=True, eq=False)
class Target:
    y: AnyArray
    """Standard scores, or positions within `seen`."""
    seen: Indices
    """The outputs that the library knows of: the classes that the sample holds."""
    outputs: int
    unscale: Unscale | None

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        if data.classifies:
            seen, positions = np.unique(data.labels, return_inverse=True)
            return cls(positions, seen, data.table.outputs, None)
        scale = TargetScale.of(data)
        unscale = Unscale(float(scale.centre), float(scale.spread))
        return cls(scale.standardise(data.y), np.zeros(1, np.int64), 1, unscale)

    def widen(self, columns: Matrix, fill: float = 0.0) -> Matrix:
        """A column for every output of the table, from those of the outputs that were seen."""
        wide = np.full((len(columns), self.outputs), fill, np.float64)
        wide[:, self.seen[len(self.seen) - columns.shape[1] :]] = columns
        return wide

    def last_layer(self, weights: Matrix, bias: Vector) -> Layer:
        """A library gives two classes one logit, the second's; the first's is then 0."""
        logits = np.pad(bias, (len(self.seen) - len(bias), 0))
        return Layer(self.widen(weights), self.widen(logits[None], IMPOSSIBLE)[0])

    def baseline(self, preparation: Preparation, data: TrainingSet) -> Network:
        """The class shares or the mean, for a sample in which no column varies."""
        bias = np.zeros(1) if self.unscale else np.log(np.bincount(self.y, unit_weights(data)))
        layer = self.last_layer(np.zeros((preparation.width, len(bias))), bias)
        return Network(preparation, (), layer, self.unscale)

    def confirm(self, kind: str, node: Node, x: Matrix, estimator: Any, prepared: Any) -> None:
        """Hold the node's answers for the first rows of `x` to the library's for `prepared`."""
        compiled, prepared = node.predict(x[:CONFIRMED_ROWS]), prepared[:CONFIRMED_ROWS]
        if self.unscale is None:
            confirm(kind, compiled, self.widen(estimator.predict_proba(prepared)))
        else:
            confirm(kind, compiled, self.unscale.apply(estimator.predict(prepared)[:, None], 1))
