"""Trees whose leaves hold whole answers: class shares, or one value."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tutti.arrays import Mask, Matrix
from tutti.runtime.committee import Committee, numbered
from tutti.runtime.node import Decision, Node, Polls, require
from tutti.runtime.rules import elect
from tutti.runtime.trees.arrays import Trees
from tutti.runtime.trees.leaf_values import MOST_DENSE_OUTPUTS, Lookup
from tutti.runtime.trees.runner import TreeRunner, example_trees
from tutti.spec.base import Rule


@dataclass(frozen=True, eq=False)
class SingleTree(Node, kind="tree"):
    trees: Trees

    def predict(self, x: Matrix) -> Matrix:
        return self._runner.sums(x)

    @cached_property
    def _runner(self) -> TreeRunner:
        return TreeRunner(self.trees)

    def check(self, width: int) -> int:
        require(len(self.trees) == 1, "a single tree has one root")
        return self.trees.check(width)


@dataclass(frozen=True, eq=False)
class Forest(Committee, kind="forest"):
    """Averages and votes are summed as the trees run, so neither needs each tree's own answer."""

    trees: Trees

    @property
    def member_names(self) -> tuple[str, ...]:
        return numbered("tree", self.size)

    def average(self, x: Matrix) -> Matrix:
        return self._runner.sums(x, None, self.weights, self._total_weight)

    def tally(self, x: Matrix, present: Mask | None = None) -> Decision:
        if self.rule == "median":
            return super().tally(x, present)
        if self.rule == "average":
            return Decision.of(self._mean(x, None, present), self.lean)
        both, classes = self._mean(x, self._ballots, present), self.trees.values.width
        votes, mean = both[:, :classes].copy(), both[:, classes:].copy()
        return Decision(*elect(votes, mean, self.rule == "majority"))

    def poll(self, x: Matrix) -> Polls:
        side_by_side = self._runner.sums(x, groups=self.size)
        by_row = side_by_side.reshape(len(x), self.size, self.trees.values.width)
        outputs = by_row.transpose(1, 0, 2).copy()
        return Polls(outputs, outputs.argmax(axis=2))

    def _mean(self, x: Matrix, values: Lookup | None, present: Mask | None) -> Matrix:
        if present is None:
            return self._runner.sums(x, values, self.weights, self._total_weight)
        present = np.broadcast_to(present, (self.size, len(x))).copy()
        sums = self._runner.sums(x, values, self.weights, present=present)
        with np.errstate(invalid="ignore"):
            sums /= np.einsum("m,mr->r", self.weights, present)[:, None]
        return sums

    @cached_property
    def _runner(self) -> TreeRunner:
        return TreeRunner(self.trees)

    @cached_property
    def _total_weight(self) -> float:
        # Added in the kernels' order, so that a unanimous forest gives exactly 1.
        return float(np.cumsum(self.weights)[-1])

    @cached_property
    def _ballots(self) -> Lookup:
        """For each leaf, its one vote and then its values."""
        return self.trees.values.after_votes().lookup()

    @cached_property
    def _under(self) -> dict[Rule, Self]:
        return {}

    def under(self, rule: Rule) -> Self:
        """A request may ask for another rule, and must not pay for a new layout each time."""
        if rule != self.rule and rule not in self._under:
            twin = super().under(rule)
            vars(twin)["_runner"] = self._runner
            self._under[rule] = twin
        return self._under.get(rule, self)

    def first(self, count: int) -> "Forest":
        if count >= self.size:
            return self
        weights = self.weights[:count]
        return Forest(
            weights if weights.any() else np.ones(count), self.rule, self.trees.first(count)
        )

    def check(self, width: int) -> int:
        self.check_weights(len(self.trees))
        return self.trees.check(width)

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        for trees, x in (*example_trees(), *example_trees(MOST_DENSE_OUTPUTS)):
            yield cls(np.ones(1), "plurality", trees), x
