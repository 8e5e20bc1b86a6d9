"""An isolation forest: a row that random cuts soon set apart from the rest is an anomaly."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.jit import kernel
from tutti.model.node import Node, require
from tutti.model.trees.arrays import Trees
from tutti.model.trees.predictor import TreePredictor, example_trees


@dataclass(frozen=True, eq=False)
class IsolationTrees(Node, kind="isolation"):
    """A leaf holds its path's length over the usual length, and the score is 2 ** -mean."""

    trees: Trees
    cutoff: float
    """A higher score is an anomaly."""

    def predict(self, x: Matrix) -> Matrix:
        return _scores(self._runner.sums(x, divisor=float(self.size)))

    @cached_property
    def _runner(self) -> TreePredictor:
        return TreePredictor(self.trees)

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

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        for trees, x in example_trees():
            yield cls(trees, 0.5), x


@kernel
def _scores(lengths: Matrix) -> Matrix:
    outputs = np.empty((len(lengths), 2))
    for row in range(len(lengths)):
        outputs[row, 1] = 2.0 ** -lengths[row, 0]
        outputs[row, 0] = 1 - outputs[row, 1]
    return outputs
