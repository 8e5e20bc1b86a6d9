"""The weighted sum of the leaves that a row reaches."""

from collections.abc import Iterator

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.runtime.trees.arrays import Trees
from tutti.runtime.trees.walk import Routes


class TreeSums:
    def __init__(self, trees: Trees, weights: Vector, groups: int = 1) -> None:
        self.trees, self.weights, self.groups = trees, weights, groups
        self.routes = Routes.of(trees)

    def __call__(self, x: Matrix) -> Matrix:
        sums = np.zeros((len(x), self.groups))
        for tree, ends in enumerate(self.routes.ends(x)):
            sums[:, tree % self.groups] += self.trees.values[self.trees.child[ends], 0]
        return sums


def example_trees() -> Iterator[tuple[Trees, Matrix]]:
    yield from ()
