"""Boosted trees: their leaves add up to a margin, and a link turns margins into the answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from tutti.arrays import Indices, Matrix
from tutti.jit import kernel
from tutti.model.node import Node, require
from tutti.model.trees.arrays import Trees
from tutti.model.trees.leaf_values import MAX_OUTPUTS
from tutti.model.trees.predictor import TreePredictor, example_trees

Link = Literal["identity", "exp", "logistic", "softmax"]
IDENTITY, EXP, LOGISTIC, SOFTMAX = range(4)


@dataclass(frozen=True, eq=False)
class BoostedTrees(Node, kind="boosted"):
    """A round is one tree, or under softmax one tree for each of `positions` in turn."""

    trees: Trees
    base: float
    link: Link
    positions: Indices
    """Where the link's results stand among the outputs. A class that is not named gets 0."""
    outputs: int

    @cached_property
    def trees_per_round(self) -> int:
        return len(self.positions) if self.link == "softmax" else 1

    @property
    def size(self) -> int:
        return len(self.trees) // self.trees_per_round

    def truncate(self, count: int) -> "BoostedTrees":
        return replace(self, trees=self.trees.truncate(count * self.trees_per_round))

    def predict(self, x: Matrix) -> Matrix:
        sums = self._runner.sums(x, groups=self.trees_per_round)
        return _apply_link(sums, self.base, self._link, self.positions, self.outputs)

    @cached_property
    def _runner(self) -> TreePredictor:
        return TreePredictor(self.trees)

    @cached_property
    def _link(self) -> int:
        return get_args(Link).index(self.link)

    def validate(self, width: int) -> int:
        require(self.trees.validate(width) == 1, "a boosted leaf holds one value")
        require(np.isfinite(self.base), "the base is a number")
        results = 2 if self.link == "logistic" else self.trees_per_round
        require(len(self.positions) == results > 0, "each result of the link has a place")
        require(
            0 <= self.positions.min() <= self.positions.max() < self.outputs <= MAX_OUTPUTS,
            "those places are among the outputs",
        )
        require(len(self.trees) % self.trees_per_round == 0, "every round is whole")
        return self.outputs

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        for trees, x in example_trees():
            yield cls(trees, 0.0, "logistic", np.arange(2), 2), x


@kernel
def _apply_link(sums: Matrix, base: float, link: int, positions: Indices, width: int) -> Matrix:
    rows, margins = sums.shape
    outputs = np.zeros((rows, width))
    for row in range(rows):
        margin = sums[row, 0] + base
        if link == SOFTMAX:
            largest, total = sums[row, 0], 0.0
            for at in range(margins):
                largest = max(largest, sums[row, at])
            for at in range(margins):
                sums[row, at] = np.exp(sums[row, at] - largest)
                total += sums[row, at]
            for at in range(margins):
                outputs[row, positions[at]] = sums[row, at] / total
        elif link == LOGISTIC:
            # The smaller probability is computed first, so that it keeps its digits.
            odds = np.exp(-abs(margin))
            smaller = odds / (1 + odds)
            likelier = int(margin > 0)
            outputs[row, positions[likelier]] += 1 - smaller
            outputs[row, positions[1 - likelier]] += smaller
        else:
            outputs[row, positions[0]] = np.exp(margin) if link == EXP else margin
    return outputs
