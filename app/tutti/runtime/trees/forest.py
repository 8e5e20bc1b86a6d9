"""Trees whose leaves hold whole answers: class shares, or one value."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Matrix
from tutti.runtime.committee import Committee, numbered
from tutti.runtime.node import Node, Polls
from tutti.runtime.trees.arrays import Trees
from tutti.runtime.trees.walk import leaves


@dataclass(frozen=True, eq=False)
class SingleTree(Node, kind="tree"):
    trees: Trees

    def predict(self, x: Matrix) -> Matrix:
        return self.trees.values[self.trees.child[leaves(self.trees, x)[:, 0]]]

    def check(self, width: int) -> int:
        return self.trees.check(width)


@dataclass(frozen=True, eq=False)
class Forest(Committee, kind="forest"):
    trees: Trees

    @property
    def member_names(self) -> tuple[str, ...]:
        return numbered("tree", self.size)

    def poll(self, x: Matrix) -> Polls:
        outputs = self.trees.values[self.trees.child[leaves(self.trees, x).T.copy()]]
        return Polls(outputs, outputs.argmax(axis=2))

    def first(self, count: int) -> "Forest":
        weights = self.weights[:count]
        return Forest(
            weights if weights.any() else np.ones(count), self.rule, self.trees.first(count)
        )

    def check(self, width: int) -> int:
        self.check_weights(len(self.trees))
        return self.trees.check(width)
