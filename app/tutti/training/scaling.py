"""Regression targets are standardised in float64 before a library rounds them to float32."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Vector
from tutti.training.sample import Sample


@dataclass(frozen=True)
class TargetScale:
    centre: float
    spread: float

    @classmethod
    def of(cls, sample: Sample) -> "TargetScale":
        centre = float(sample.mean_outputs()[0])
        variance = np.average((sample.y - centre) ** 2, weights=sample.weights)
        return cls(centre, float(np.sqrt(variance)) or 1.0)

    def standardise(self, y: Vector) -> Vector:
        return (y - self.centre) / self.spread
