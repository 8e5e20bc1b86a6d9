"""Nodes that set probabilities and labels apart."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.model.ensembles.voting import WeightedEnsemble
from tutti.model.node import Decision, Ensemble, Node, require
from tutti.spec.base import Rule


@dataclass(frozen=True, eq=False)
class Calibrated(Node, kind="calibrated"):
    """Probabilities in proportion to (p + floor) ** power * factors. Labels stay the inner node's.

    `power` is a temperature, `factors` undo class weights or balancing, and `floor` keeps a class
    that no member voted for from being impossible.
    """

    inner: Node
    power: float
    floor: float
    factors: Vector

    def adjust(self, probabilities: Matrix) -> Matrix:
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
        # Carry the point at which the inner node is undecided through the adjustment.
        undecided = np.ones(len(self.factors)) if inner is None else 1 / inner
        lean: Vector = 1 / self.adjust(undecided[None] / undecided.sum())[0]
        return lean

    @property
    def size(self) -> int:
        return self.inner.size

    def truncate(self, count: int) -> Node:
        return replace(self, inner=self.inner.truncate(count))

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
class HardVoted(Node, kind="voted"):
    """Answers by a vote, and keeps the inner node's correction for requests that average."""

    inner: Node
    rule: Rule

    @cached_property
    def _vote(self) -> Node:
        return self.inner.with_rule(self.rule)

    def predict(self, x: Matrix) -> Matrix:
        return self._vote.predict(x)

    def decide(self, x: Matrix) -> Decision:
        return self._vote.decide(x)

    @property
    def size(self) -> int:
        return self.inner.size

    def truncate(self, count: int) -> Node:
        return replace(self, inner=self.inner.truncate(count))

    def with_rule(self, rule: Rule) -> Node:
        return self.inner.with_rule(rule)

    @property
    def ensemble(self) -> Ensemble | None:
        return self._vote.ensemble

    def validate(self, width: int) -> int:
        outputs = self.inner.validate(width)
        require(isinstance(self.inner.ensemble, WeightedEnsemble), "a vote has members")
        require(self.rule in ("plurality", "majority"), "a vote is for labels")
        return outputs


@dataclass(frozen=True, eq=False)
class Thresholded(Node, kind="tilted"):
    """The inner node's probabilities, with labels at another threshold."""

    inner: Node
    tilt: Vector

    def predict(self, x: Matrix) -> Matrix:
        return self.inner.predict(x)

    @property
    def decision_weights(self) -> Vector:
        return self.tilt

    def validate(self, width: int) -> int:
        require(self.inner.validate(width) == len(self.tilt), "each class has a tilt")
        require((self.tilt > 0).all(), "tilts are positive")
        return len(self.tilt)
