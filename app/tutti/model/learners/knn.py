"""k-nearest neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.model.learners.layer import BlockwiseNode
from tutti.model.learners.neighbour_search import SCAN_POINTS, BruteForce, KdTree
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import in_range, require

MAX_KD_TREE_WIDTH = 15
"""In more dimensions than this, a k-d tree prunes too little to beat brute force."""


@dataclass(frozen=True, eq=False)
class NearestNeighbours(BlockwiseNode):
    """The weighted vote, or mean, of the `count` nearest training rows.

    Point `i` adds `values[i]` to output `labels[i]`: 1 to its class, or its target to output 0.
    """

    preprocessor: Preprocessor
    points: Matrix
    labels: Indices
    values: Vector
    weights: Vector
    count: int
    by_distance: bool
    outputs: int

    def _predict_block(self, x: Matrix) -> Matrix:
        rows = self.preprocessor.transform(x)
        dense = self.preprocessor.to_dense(rows)
        found = self._index.nearest(rows, dense, self.count)
        # A heap's order depends on the way that it was filled, and so would the sums.
        found.sort(axis=1)
        weights = self.weights[found]
        if self.by_distance:
            _weigh_by_distance(weights, dense, self.points, found)
        return _weighted_mean(found, weights, self.labels, self.values, self.outputs)

    @cached_property
    def _index(self) -> KdTree | BruteForce:
        is_narrow = 0 < self.points.shape[1] <= MAX_KD_TREE_WIDTH
        return KdTree(self.points) if is_narrow else BruteForce(self.points)

    def _block_width(self) -> int:
        searched = SCAN_POINTS // 2 if isinstance(self._index, BruteForce) else 0
        return max(self.preprocessor.width, self.count, searched)

    def validate(self, width: int) -> int:
        size = len(self.labels)
        require(self.points.shape == (size, self.preprocessor.validate(width)), "points fit rows")
        require(len(self.values) == len(self.weights) == size, "points have a value and a weight")
        require(0 < self.count <= size, "there are enough neighbours")
        require(0 < self.outputs <= 2**20, "the number of outputs is in range")
        require(in_range(self.labels, self.outputs), "points' classes exist")
        require((self.weights > 0).all(), "weights are positive")
        return self.outputs


@kernel
def _weigh_by_distance(weights: Matrix, x: Matrix, points: Matrix, found: Indices) -> None:
    """Divide each weight by its point's distance. If some points equal the row, only they count."""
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
            weights[row, at] *= 1.0 if distances[at] == least else least / distances[at]


@kernel
def _weighted_mean(
    found: Indices, weights: Matrix, labels: Indices, values: Vector, outputs: int
) -> Matrix:
    """Return the weighted mean of the `found` points' values, of shape (rows, outputs)."""
    out = np.zeros((len(found), outputs))
    for row in range(len(found)):
        # Counting in a power of two above the total keeps huge targets finite, and is exact.
        total = 0.0
        for at in range(found.shape[1]):
            total += weights[row, at]
        unit = 0.5 ** np.ceil(np.log2(total))
        for at in range(found.shape[1]):
            out[row, labels[found[row, at]]] += weights[row, at] * unit * values[found[row, at]]
        for label in range(outputs):
            out[row, label] /= total * unit
    return out
