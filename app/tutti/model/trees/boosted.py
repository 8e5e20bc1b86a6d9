"""Gradient-boosted trees: leaves sum to a margin, and an inverse link gives the outputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from tutti.arrays import Indices, Matrix
from tutti.jit import kernel
from tutti.model.node import require
from tutti.model.outputs import softmax
from tutti.model.trees.leaf_values import MAX_OUTPUTS
from tutti.model.trees.predictor import TreeNode

Link = Literal["identity", "exp", "logistic", "softmax"]
IDENTITY, EXP, LOGISTIC, SOFTMAX = range(4)


@dataclass(frozen=True, eq=False)
class BoostedTrees(TreeNode):
    """A round is one tree, whose leaves hold a value for each margin.

    Under softmax, leaves may hold one value instead. A round is then a tree for each margin.
    """

    base: float
    """The initial margin, to which the leaves are added. Softmax ignores it."""
    link: Link
    positions: Indices
    """The output column of each result of the link. A class that is not listed gets 0."""
    outputs: int

    @cached_property
    def margins(self) -> int:
        """The number of margins: one for each class under softmax, otherwise one."""
        return len(self.positions) if self.link == "softmax" else 1

    @cached_property
    def trees_per_round(self) -> int:
        """How many trees one round of boosting added."""
        return self.margins // self.trees.values.width

    @property
    def size(self) -> int:
        return len(self.trees) // self.trees_per_round

    def truncate(self, count: int) -> "BoostedTrees":
        return replace(self, trees=self.trees.truncate(count * self.trees_per_round))

    def predict(self, x: Matrix) -> Matrix:
        sums = self._predictor.sums(x, groups=self.trees_per_round)
        return link_outputs(sums, self.base, self._link, self.positions, self.outputs)

    @cached_property
    def _link(self) -> int:
        return get_args(Link).index(self.link)

    def validate(self, width: int) -> int:
        require(self.trees.validate(width) in (1, self.margins), "a leaf holds one margin or all")
        require(np.isfinite(self.base), "the base is a number")
        results = 2 if self.link == "logistic" else self.margins
        require(len(self.positions) == results > 0, "each result of the link has a column")
        require(
            0 <= self.positions.min() <= self.positions.max() < self.outputs <= MAX_OUTPUTS,
            "those columns are among the outputs",
        )
        require(len(self.trees) % self.trees_per_round == 0, "every round is whole")
        return self.outputs


def apply_link(sums: Matrix, base: float, link: Link, positions: Indices, width: int) -> Matrix:
    """Return the outputs of boosted trees with those fields. `sums` may be overwritten."""
    return link_outputs(sums, base, get_args(Link).index(link), positions, width)


@kernel
def link_outputs(sums: Matrix, base: float, link: int, positions: Indices, width: int) -> Matrix:
    """Do as `apply_link` does, given the link's number."""
    outputs = np.zeros((len(sums), width))
    results = softmax(sums, len(positions)) if link == SOFTMAX else sums
    for row in range(len(sums)):
        margin = sums[row, 0] + base
        if link == SOFTMAX:
            for at in range(len(positions)):
                outputs[row, positions[at]] = results[row, at]
        elif link == LOGISTIC:
            # The smaller probability is computed first, so that it keeps its digits.
            odds = np.exp(-abs(margin))
            smaller, likelier = odds / (1 + odds), int(margin > 0)
            outputs[row, positions[likelier]] += 1 - smaller
            outputs[row, positions[1 - likelier]] += smaller
        else:
            outputs[row, positions[0]] = np.exp(margin) if link == EXP else margin
    return outputs
