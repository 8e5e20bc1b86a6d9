"""Ensembles that combine their members by a fixed rule: an average, a vote or a median."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import iadd
from typing import Self

import numpy as np

from tutti.arrays import AnyArray, Cube, Mask, Matrix, Vector
from tutti.jit import kernel
from tutti.model.ensembles import rules
from tutti.model.ensembles.joint_members import JointMembers
from tutti.model.node import Decision, Ensemble, MemberOutputs, Node, require
from tutti.model.outputs import softmax
from tutti.model.trees.predictor import MIN_SWEEP_ROWS
from tutti.spec.base import Rule

SLICE_CELLS, MIN_SLICE_ROWS = 2**19, 64
SMOOTHING = 3e-4
"""Probability that is spread over the classes, so that no member can rule one out alone."""


@dataclass(frozen=True, eq=False)
class WeightedEnsemble(Ensemble):
    """Members with weights, combined by a rule. Subclasses may override `average` for speed."""

    weights: Vector
    rule: Rule

    @cached_property
    def member_weights(self) -> Vector:
        return self.weights / float(self.weights.sum())

    @property
    def size(self) -> int:
        return len(self.weights)

    def with_rule(self, rule: Rule) -> Self:
        return self if rule == self.rule else replace(self, rule=rule)

    def average(self, x: Matrix) -> Matrix:
        """Return the outputs under the rule "average"."""
        return self.aggregate(x).outputs

    def predict(self, x: Matrix) -> Matrix:
        return self.average(x) if self.rule == "average" else self.aggregate(x).outputs

    def decide(self, x: Matrix) -> Decision:
        if self.rule == "average":
            return Decision.of(self.average(x), self.decision_weights)
        return self.aggregate(x)

    def aggregate(self, x: Matrix, present: Mask | None = None) -> Decision:
        """Predict with each member and combine the results, in slices that bound the memory.

        `present`, of shape (members, rows), says which members count for each row.
        """
        parts: list[Decision] = []
        start, step = 0, MIN_SLICE_ROWS
        while not parts or start < len(x):
            rows = slice(start, start + step)
            members = self.predict_members(x[rows])
            voters = None if present is None else present[:, rows]
            parts.append(self.combine(members, self.weights, voters))
            start += step
            step = max(MIN_SLICE_ROWS, SLICE_CELLS // (self.size * members.outputs.shape[2]))
        return Decision.concatenate(parts)

    def combine(self, members: MemberOutputs, weights: Vector, present: Mask | None) -> Decision:
        """Return what the ensemble would decide from these predictions, under these weights."""
        return rules.combine(members, weights, self.rule, self.decision_weights, present)

    def first_weights(self, count: int) -> Vector:
        """Return the weights of the first `count` members, or equal ones if those are all 0."""
        return self.weights[:count] if self.weights[:count].any() else np.ones(count)

    def validate_weights(self, members: int) -> None:
        """Check that there is a usable weight for each of so many members."""
        require(len(self.weights) == members > 0, "each member has a weight")
        require((self.weights >= 0).all(), "no weight is negative")
        require(0 < self.weights.sum() < np.inf, "the weights have a positive sum")


@dataclass(frozen=True, eq=False)
class NodeEnsemble(Ensemble):
    """An ensemble whose members are separate nodes, of any kinds."""

    members: tuple[Node, ...]
    names: tuple[str, ...]

    @property
    def member_names(self) -> tuple[str, ...]:
        return self.names

    def predict_members(self, x: Matrix) -> MemberOutputs:
        return MemberOutputs.of([member.decide(x) for member in self.members])

    def validate(self, width: int) -> int:
        require(len(self.names) == len(self.members), "each member has a name")
        outputs = {member.validate(width) for member in self.members}
        require(len(outputs) == 1, "members give the same number of outputs")
        return outputs.pop()


@dataclass(frozen=True, eq=False)
class VotingEnsemble(NodeEnsemble, WeightedEnsemble):
    """Any nodes, combined by a rule. Its fields are `weights, rule, members, names`."""

    @classmethod
    def of(cls, members: list[Node], stem: str = "member") -> Self:
        """Return the unweighted average of members, which are named by number."""
        names = numbered_names(stem, len(members))
        return cls(np.ones(len(members)), "average", tuple(members), names)

    def average(self, x: Matrix) -> Matrix:
        if len(x) < MIN_SWEEP_ROWS:
            members, weights = self._joint
            return _weighted_sum(members.predict(x), weights, 1.0, False)
        return reduce(iadd, (member.predict(x) * weight for member, weight in self._active))

    @cached_property
    def _joint(self) -> tuple[JointMembers, Vector]:
        """The same members and weights as `_active`, in the form that is quicker for a few rows."""
        members, weights = zip(*self._active, strict=True)
        return JointMembers(members), np.array(weights)

    @cached_property
    def _active(self) -> list[tuple[Node, float]]:
        """The members whose weight is not 0, each with its normalised weight."""
        pairs = zip(self.members, self.member_weights.tolist(), strict=True)
        return [(member, weight) for member, weight in pairs if weight > 0]

    @cached_property
    def decision_weights(self) -> Vector | None:
        """The weighted geometric mean of the members' decision weights.

        None under hard voting, where each member has already applied its own.
        """
        own = [m.decision_weights**w for m, w in self._active if m.decision_weights is not None]
        return np.prod(own, axis=0) if own and self.rule == "average" else None

    def with_rule(self, rule: Rule) -> "VotingEnsemble":
        """Return the members under `rule`, where "average" always means the arithmetic mean."""
        if rule == self.rule and type(self) is VotingEnsemble:
            return self
        return self._mean if rule == "average" else replace(self._mean, rule=rule)

    @cached_property
    def _mean(self) -> "VotingEnsemble":
        """Kept, so that no request has to join the members again."""
        return VotingEnsemble(self.weights, "average", self.members, self.names)

    def truncate(self, count: int) -> Self:
        members, names = self.members[:count], self.names[:count]
        return replace(self, weights=self.first_weights(count), members=members, names=names)

    def validate(self, width: int) -> int:
        self.validate_weights(len(self.members))
        return super().validate(width)


@dataclass(frozen=True, eq=False)
class ProductEnsemble(VotingEnsemble):
    """Logarithmic pooling: the product of the members' probabilities, each to its weight's power.

    An average is never more confident than its most confident member, so an underconfident forest
    drags it down however well it ranks. In a product, evidence adds up, and the sum of the weights
    acts as an inverse temperature.
    """

    def average(self, x: Matrix) -> Matrix:
        if len(x) < MIN_SWEEP_ROWS:
            joint, powers = self._joint
            return _weighted_sum(smoothed_log(joint.predict(x)), powers, self._power, True)
        members, weights = zip(*self._active, strict=True)
        return log_pool((smoothed_log(m.predict(x)) for m in members), weights, self._power)

    def combine(self, members: MemberOutputs, weights: Vector, present: Mask | None) -> Decision:
        if self.rule != "average":
            return super().combine(members, weights, present)
        pooled = log_pool(smoothed_log(members.outputs), weights / weights.sum(), self._power)
        return Decision.of(pooled, self.decision_weights)

    @cached_property
    def _power(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def decision_weights(self) -> Vector | None:
        mean = super().decision_weights
        return None if mean is None else mean**self._power

    def truncate(self, count: int) -> Self:
        first = super().truncate(count)
        return replace(first, weights=first.member_weights * self._power)


@kernel
def _weighted_sum(terms: Cube, weights: Vector, factor: float, are_logs: bool) -> Matrix:
    """Return `factor` times the weighted sum over the first axis, rounded as a batch's is.

    Of logs, return its softmax: a second call from Python would take longer than both steps.
    """
    members, rows, width = terms.shape
    sums = np.empty((rows, width))
    for row in range(rows):
        for column in range(width):
            total = weights[0] * terms[0, row, column]
            for member in range(1, members):
                total += weights[member] * terms[member, row, column]
            sums[row, column] = factor * total
    return softmax(sums, width) if are_logs else sums


def log_pool(logs: Iterable[Matrix], weights: Iterable[float], power: float = 1.0) -> Matrix:
    """Return the normalised product of the members' probabilities, each to its weight's power.

    `logs` holds each member's log probabilities, of shape (rows, classes). `power` multiplies
    every weight. The sum is in a fixed order, so a row's result does not depend on its batch.
    """
    # Most weights are often 0. The first term is always taken, to give the sum its shape.
    terms = enumerate(zip(logs, weights, strict=True))
    total = reduce(iadd, (weight * each for at, (each, weight) in terms if weight or at == 0))
    return softmax(power * total, total.shape[1])


def smoothed_log(probabilities: AnyArray) -> AnyArray:
    """Return the logarithms of probabilities of shape (..., classes), finite even at 0."""
    logs: AnyArray = probabilities + SMOOTHING / probabilities.shape[-1]
    np.log(logs, logs)
    return logs


def numbered_names(stem: str, count: int) -> tuple[str, ...]:
    """Return `stem_1`, `stem_2` and so on."""
    return tuple(f"{stem}_{number}" for number in range(1, count + 1))
