"""The weighted vote, or mean, of the nearest training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.model.learners.layer import block_rows, in_blocks
from tutti.model.learners.neighbour_search import SCAN_POINTS, BruteForce, KdTree
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node, require

TREE_WIDTH = 15
"""In more dimensions than this, a tree rules out too little to beat a scan."""


@dataclass(frozen=True, eq=False)
class NearestNeighbours(Node, kind="neighbours"):
    """Point i offers `values[i]` in output `labels[i]`: 1 in its class, or its target in 0."""

    preparation: Preprocessor
    points: Matrix
    labels: Indices
    values: Vector
    weights: Vector
    count: int
    by_distance: bool
    outputs: int

    def predict(self, x: Matrix) -> Matrix:
        return in_blocks(self._answer, x, self._step)

    def _answer(self, x: Matrix) -> Matrix:
        rows = self.preparation.transform(x)
        prepared = self.preparation.to_dense(rows)
        found = self._index.nearest(rows, prepared, self.count)
        # A heap's order depends on the way that it was filled, and so would the sums.
        found.sort(axis=1)
        says = self.weights[found]
        if self.by_distance:
            _weigh_by_distance(says, prepared, self.points, found)
        return _vote(found, says, self.labels, self.values, self.outputs)

    @cached_property
    def _index(self) -> KdTree | BruteForce:
        return (KdTree if 0 < self.points.shape[1] <= TREE_WIDTH else BruteForce)(self.points)

    @cached_property
    def _step(self) -> int:
        searched = SCAN_POINTS // 2 if isinstance(self._index, BruteForce) else 0
        return block_rows(max(self.preparation.width, self.count, searched))

    def validate(self, width: int) -> int:
        size = len(self.labels)
        require(self.points.shape == (size, self.preparation.validate(width)), "points fit rows")
        require(len(self.values) == len(self.weights) == size, "points have a value and a weight")
        require(0 < self.count <= size, "there are enough neighbours")
        require(0 < self.outputs <= 2**20, "outputs are few but some")
        require(((self.labels >= 0) & (self.labels < self.outputs)).all(), "points' classes exist")
        require((self.weights > 0).all(), "weights are positive")
        return self.outputs

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        x, one = np.zeros((1, 1)), np.ones(1)
        for preparation in (Preprocessor.example(), Preprocessor.example(levels=TREE_WIDTH)):
            points = preparation.predict(x)
            yield cls(preparation, points, np.zeros(1, np.int64), one, one, 1, True, 1), x


@kernel
def _weigh_by_distance(says: Matrix, x: Matrix, points: Matrix, found: Indices) -> None:
    """Divide by the distance. Where some points equal the row, they alone have a say."""
    distances = np.empty(found.shape[1])
    for row in range(len(x)):
        least = np.inf
        for at in range(len(distances)):
            total = 0.0
            for column in range(x.shape[1]):
                total += (x[row, column] - points[found[row, at], column]) ** 2
            distances[at] = np.sqrt(total)
            least = min(least, distances[at])
        for at in range(len(distances)):
            says[row, at] *= 1.0 if distances[at] == least else least / distances[at]


@kernel
def _vote(found: Indices, says: Matrix, labels: Indices, values: Vector, outputs: int) -> Matrix:
    out = np.zeros((len(found), outputs))
    for row in range(len(found)):
        # Counting in a power of two above the total keeps huge targets finite, and is exact.
        total = 0.0
        for at in range(found.shape[1]):
            total += says[row, at]
        unit = 0.5 ** np.ceil(np.log2(total))
        for at in range(found.shape[1]):
            out[row, labels[found[row, at]]] += says[row, at] * unit * values[found[row, at]]
        for label in range(outputs):
            out[row, label] /= total * unit
    return out
