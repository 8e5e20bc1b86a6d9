"""Several quantiles from one version: a node for each level, around the root's median."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Matrix
from tutti.model.node import Node, require

MEDIAN = 0.5


@dataclass(frozen=True, eq=False)
class Quantiles:
    """The levels that a version predicts, ascending, and a node for each but the median."""

    levels: tuple[float, ...]
    nodes: tuple[Node, ...]

    def predict(self, x: Matrix, median: Matrix) -> Matrix:
        """Return shape (rows, levels), given the root's predictions for the same rows."""
        return without_crossing(self.levels, median, [node.predict(x) for node in self.nodes])

    def validate(self, width: int) -> None:
        """Check that the levels are in order, and that each node is a safe regression."""
        require(self.levels and list(self.levels) == sorted(set(self.levels)), "levels ascend")
        require(len(self.nodes) == len(set(self.levels) - {MEDIAN}), "each level has a node")
        require(all(node.validate(width) == 1 for node in self.nodes), "a quantile is one value")


@dataclass(frozen=True, eq=False)
class Shifted(Node):
    """The inner node's value plus a constant."""

    inner: Node
    shift: float

    def predict(self, x: Matrix) -> Matrix:
        return self.inner.predict(x) + self.shift

    def validate(self, width: int) -> int:
        return self.inner.validate(width)


def without_crossing(levels: tuple[float, ...], median: Matrix, others: list[Matrix]) -> Matrix:
    """Return a column for each level, none of them nearer to the median than its inner neighbour.

    `others` holds the levels but the median, each of shape (rows, 1). Unlike sorting, this leaves
    the median, which the most rows support, as it is. Running minima and maxima also keep monotone
    constraints and proportionality.
    """
    middle = bisect_left(levels, MEDIAN)
    values = np.concatenate([*others[:middle], median, *others[middle:]], axis=1)
    values[:, middle:] = np.maximum.accumulate(values[:, middle:], axis=1)
    values[:, middle::-1] = np.minimum.accumulate(values[:, middle::-1], axis=1)
    return values if MEDIAN in levels else np.delete(values, middle, axis=1)
