"""Trees whose leaves hold complete predictions: class probabilities, or one value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tutti.arrays import Mask, Matrix
from tutti.model.ensembles.rules import decide_votes
from tutti.model.ensembles.voting import WeightedEnsemble, numbered_names
from tutti.model.node import Decision, MemberOutputs, require
from tutti.model.trees.leaf_values import KernelValues
from tutti.model.trees.predictor import TreeNode
from tutti.spec.base import Rule


@dataclass(frozen=True, eq=False)
class SingleTree(TreeNode):
    """One decision tree."""

    def predict(self, x: Matrix) -> Matrix:
        return self._predictor.sums(x)

    def validate(self, width: int) -> int:
        require(len(self.trees) == 1, "a single tree has one root")
        return self.trees.validate(width)


@dataclass(frozen=True, eq=False)
class Forest(TreeNode, WeightedEnsemble):
    """Trees combined by a rule. Its fields are `weights, rule, trees`.

    Averages and votes are summed as the trees run, so neither stores each tree's prediction.
    """

    @property
    def member_names(self) -> tuple[str, ...]:
        return numbered_names("tree", self.size)

    def average(self, x: Matrix) -> Matrix:
        return self._predictor.sums(x, None, self.weights, self._total_weight)

    def aggregate(self, x: Matrix, present: Mask | None = None) -> Decision:
        if self.rule == "median":
            return super().aggregate(x, present)
        if self.rule == "average":
            return Decision.of(self._mean(x, None, present), self.decision_weights)
        both, classes = self._mean(x, self._votes_and_values, present), self.trees.values.width
        votes, mean = both[:, :classes].copy(), both[:, classes:].copy()
        return Decision(*decide_votes(votes, mean, self.rule == "majority"))

    def predict_members(self, x: Matrix) -> MemberOutputs:
        side_by_side = self._predictor.sums(x, groups=self.size)
        by_row = side_by_side.reshape(len(x), self.size, self.trees.values.width)
        outputs = by_row.transpose(1, 0, 2).copy()
        return MemberOutputs(outputs, outputs.argmax(axis=2))

    def _mean(self, x: Matrix, values: KernelValues | None, present: Mask | None) -> Matrix:
        if present is None:
            return self._predictor.sums(x, values, self.weights, self._total_weight)
        present = np.broadcast_to(present, (self.size, len(x))).copy()
        sums = self._predictor.sums(x, values, self.weights, present=present)
        with np.errstate(invalid="ignore"):
            sums /= np.einsum("m,mr->r", self.weights, present)[:, None]
        return sums

    @cached_property
    def _total_weight(self) -> float:
        # Added in the kernels' order, so that a unanimous forest gives exactly 1.
        return float(np.cumsum(self.weights)[-1])

    @cached_property
    def _votes_and_values(self) -> KernelValues:
        return self.trees.values.with_votes().for_kernels()

    @cached_property
    def _by_rule(self) -> dict[Rule, Self]:
        return {}

    def with_rule(self, rule: Rule) -> Self:
        """Return a cached copy that shares this forest's layouts, so no request rebuilds them."""
        if rule != self.rule and rule not in self._by_rule:
            other = super().with_rule(rule)
            vars(other)["_predictor"] = self._predictor
            self._by_rule[rule] = other
        return self._by_rule.get(rule, self)

    def truncate(self, count: int) -> "Forest":
        if count >= self.size:
            return self
        return Forest(self.first_weights(count), self.rule, self.trees.truncate(count))

    def validate(self, width: int) -> int:
        self.validate_weights(len(self.trees))
        return self.trees.validate(width)
