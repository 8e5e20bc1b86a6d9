"""Nodes that wrap another, to calibrate its probabilities or to change how labels are chosen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.model.ensembles.voting import WeightedEnsemble
from tutti.model.node import Decision, Ensemble, Node, require
from tutti.spec.base import Rule


@dataclass(frozen=True, eq=False)
class Wrapper(Node):
    """A node that has the same members as `inner`."""

    inner: Node

    @property
    def size(self) -> int:
        return self.inner.size

    def truncate(self, count: int) -> Node:
        return replace(self, inner=self.inner.truncate(count))


@dataclass(frozen=True, eq=False)
class Calibrated(Wrapper):
    """Temperature scaling and prior correction. The labels stay those of the inner node.

    Probabilities are proportional to `(p + floor) ** power * factors`. `power` is the inverse
    temperature, `factors` undo class weights or balanced sampling, and `floor` keeps a class that
    no member voted for from being impossible.
    """

    power: float
    floor: float
    factors: Vector

    def adjust(self, probabilities: Matrix) -> Matrix:
        """Calibrate the inner node's probabilities, of shape (rows, classes)."""
        adjusted: Matrix = (probabilities + self.floor) ** self.power * self.factors
        adjusted /= adjusted.sum(axis=1, keepdims=True)
        return adjusted

    def predict(self, x: Matrix) -> Matrix:
        return self.adjust(self.inner.predict(x))

    def decide(self, x: Matrix) -> Decision:
        outputs, labels = self.inner.decide(x)
        return Decision(self.adjust(outputs), labels)

    @cached_property
    def decision_weights(self) -> Vector | None:
        inner = self.inner.decision_weights
        if inner is None and np.ptp(self.factors) == 0:
            return None
        # Calibrate the probabilities at which the inner node's classes all tie.
        tie = np.ones(len(self.factors)) if inner is None else 1 / inner
        weights: Vector = 1 / self.adjust(tie[None] / tie.sum())[0]
        return weights

    def with_rule(self, rule: Rule) -> Node:
        # Vote shares are counts, not estimates, so there is nothing to correct in them.
        inner = self.inner.with_rule(rule)
        return replace(self, inner=inner) if rule == "average" else inner

    @property
    def ensemble(self) -> Ensemble | None:
        return self.inner.ensemble

    def validate(self, width: int) -> int:
        require(self.inner.validate(width) == len(self.factors), "each class has a factor")
        require(self.power > 0 and self.floor >= 0, "the temperature is positive")
        require((self.factors > 0).all(), "class factors are positive")
        return len(self.factors)


@dataclass(frozen=True, eq=False)
class HardVoted(Wrapper):
    """Predicts by a hard vote, and keeps `inner`'s calibration for requests that ask to average."""

    rule: Rule

    @cached_property
    def _voting(self) -> Node:
        return self.inner.with_rule(self.rule)

    def predict(self, x: Matrix) -> Matrix:
        return self._voting.predict(x)

    def decide(self, x: Matrix) -> Decision:
        return self._voting.decide(x)

    def with_rule(self, rule: Rule) -> Node:
        return self.inner.with_rule(rule)

    @property
    def ensemble(self) -> Ensemble | None:
        return self._voting.ensemble

    def validate(self, width: int) -> int:
        outputs = self.inner.validate(width)
        require(isinstance(self.inner.ensemble, WeightedEnsemble), "a vote has members")
        require(self.rule in ("plurality", "majority"), "a vote is for labels")
        return outputs


@dataclass(frozen=True, eq=False)
class Thresholded(Node):
    """The inner node's probabilities, labelled under other decision weights."""

    inner: Node
    weights: Vector

    def predict(self, x: Matrix) -> Matrix:
        return self.inner.predict(x)

    @property
    def decision_weights(self) -> Vector:
        return self.weights

    def validate(self, width: int) -> int:
        require(self.inner.validate(width) == len(self.weights), "each class has a weight")
        require((self.weights > 0).all(), "decision weights are positive")
        return len(self.weights)
