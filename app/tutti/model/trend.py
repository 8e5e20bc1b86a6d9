"""A straight line in time, added to another node's prediction."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.model.node import Node, require

MAX_SPANS = 1e6
"""How far the line is followed, in lengths of the training period. It keeps outputs finite."""


@dataclass(frozen=True, eq=False)
class LinearTrend(Node):
    """Predicts `base(x) + rise * (x[column] - end) / span`. A missing time counts as `end`."""

    base: Node
    column: int
    end: float
    """The last time in training."""
    span: float
    """The length of the training period, over which the line goes up by `rise`."""
    rise: float

    def predict(self, x: Matrix) -> Matrix:
        return self.base.predict(x) + self.line(x)[:, None]

    def line(self, x: Matrix) -> Vector:
        """Return the trend at each row's time, shaped (rows,)."""
        reach = MAX_SPANS * self.span
        elapsed = np.minimum(np.maximum(x[:, self.column] - self.end, -reach), reach)
        elapsed[np.isnan(elapsed)] = 0
        trend: Vector = elapsed / self.span * self.rise
        return trend

    def validate(self, width: int) -> int:
        require(0 <= self.column < width, "the time is among the features")
        require(np.isfinite([self.end, self.span, self.rise]).all(), "the trend is finite")
        require(self.span > 0, "the training period has a length")
        require(self.base.validate(width) == 1, "a trend is added to one value")
        return 1
