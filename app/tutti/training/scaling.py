"""Regression targets are standardised in float64 before a library rounds them to float32."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Vector
from tutti.training.core.data import TrainingSet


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
