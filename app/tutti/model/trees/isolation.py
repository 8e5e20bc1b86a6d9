"""Isolation forest (Liu, Ting and Zhou, 2008): random splits isolate an anomaly in few steps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.jit import kernel
from tutti.model.node import require
from tutti.model.trees.predictor import TreeNode


@dataclass(frozen=True, eq=False)
class IsolationTrees(TreeNode):
    """A leaf holds its path length over the expected one. The anomaly score is 2 ** -mean."""

    cutoff: float
    """A row with a higher score is labelled an anomaly."""

    def predict(self, x: Matrix) -> Matrix:
        return _anomaly_scores(self._predictor.sums(x, divisor=float(self.size)))

    @cached_property
    def decision_weights(self) -> Vector:
        return np.array([self.cutoff, 1 - self.cutoff])

    @property
    def size(self) -> int:
        return len(self.trees)

    def truncate(self, count: int) -> "IsolationTrees":
        return replace(self, trees=self.trees.truncate(count))

    def validate(self, width: int) -> int:
        require(self.trees.validate(width) == 1, "an isolating leaf holds one length")
        require((self.trees.values.entries >= 0).all(), "no length is negative")
        require(0 < self.cutoff < 1, "the cutoff is a score")
        return 2


@kernel
def _anomaly_scores(lengths: Matrix) -> Matrix:
    outputs = np.empty((len(lengths), 2))
    for row in range(len(lengths)):
        outputs[row, 1] = 2.0 ** -lengths[row, 0]
        outputs[row, 0] = 1 - outputs[row, 1]
    return outputs
