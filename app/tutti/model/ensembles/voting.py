"""Members that are combined by a rule: a weighted average, a vote or a median.

Probabilities that multiply: each member's is raised to the power of its weight.

An average can be no surer than its surest member, so a diffident forest drags it down however well
it ranks. In a product, evidence adds up, and the sum of the weights acts as a temperature.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix, Vector
from tutti.model.ensembles.rules import combine
from tutti.model.node import Decision, Ensemble, MemberOutputs, Node, require
from tutti.model.outputs import softmax
from tutti.model.structural import Constant
from tutti.spec.base import Rule

POLL_CELLS = 2**19
FIRST_SLICE = 64


@dataclass(frozen=True, eq=False)
class WeightedEnsemble(Ensemble):
    """Subclasses say how members are polled, and may shortcut `average`."""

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
        return self.aggregate(x).outputs

    def predict(self, x: Matrix) -> Matrix:
        return self.average(x) if self.rule == "average" else self.aggregate(x).outputs

    def decide(self, x: Matrix) -> Decision:
        return super().decide(x) if self.rule == "average" else self.aggregate(x)

    def aggregate(self, x: Matrix, present: Mask | None = None) -> Decision:
        """Poll and combine. `present` (members, rows) limits who has a say on each row."""
        parts: list[Decision] = []
        start, step = 0, FIRST_SLICE
        while not parts or start < len(x):
            rows = slice(start, start + step)
            polls = self.predict_members(x[rows])
            voters = None if present is None else present[:, rows]
            parts.append(combine(polls, self.weights, self.rule, self.decision_weights, voters))
            start += step
            step = max(FIRST_SLICE, POLL_CELLS // (self.size * polls.outputs.shape[2]))
        return Decision.concatenate(parts)

    def validate_weights(self, members: int) -> None:
        require(len(self.weights) == members > 0, "each member has a weight")
        require((self.weights >= 0).all(), "no weight is negative")
        require(0 < self.weights.sum() < np.inf, "the weights have a positive sum")


@dataclass(frozen=True, eq=False)
class VotingEnsemble(WeightedEnsemble, kind="vote"):
    """A committee of any nodes."""

    members: tuple[Node, ...]
    names: tuple[str, ...]

    @property
    def member_names(self) -> tuple[str, ...]:
        return self.names

    def predict_members(self, x: Matrix) -> MemberOutputs:
        return predict_each(self.members, x)

    def average(self, x: Matrix) -> Matrix:
        (member, share), *others = self._voices
        total = member.predict(x) * share
        for member, share in others:
            total += member.predict(x) * share
        return total

    @cached_property
    def _voices(self) -> list[tuple[Node, float]]:
        shares = self.member_weights.tolist()
        return [voice for voice in zip(self.members, shares, strict=True) if voice[1] > 0]

    @cached_property
    def decision_weights(self) -> Vector | None:
        """The members' leans, averaged geometrically. In a vote each has leant already."""
        leans = [
            m.decision_weights**share for m, share in self._voices if m.decision_weights is not None
        ]
        return np.prod(leans, axis=0) if leans and self.rule == "average" else None

    def truncate(self, count: int) -> "VotingEnsemble":
        weights = self.weights[:count]
        return VotingEnsemble(
            weights if weights.any() else np.ones(count),
            self.rule,
            self.members[:count],
            self.names[:count],
        )

    def validate(self, width: int) -> int:
        self.validate_weights(len(self.members))
        require(len(self.names) == len(self.members), "each member has a name")
        return validate_members(self.members, width)

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        coin, value = Constant(np.array([0.5, 0.5])), Constant(np.ones(1))
        yield cls.of([coin]).with_rule("plurality"), np.zeros((1, 1))
        yield cls.of([value]).with_rule("median"), np.zeros((1, 1))

    @classmethod
    def of(cls, members: list[Node], stem: str = "member") -> "VotingEnsemble":
        """The plain average of numbered members."""
        return cls(
            np.ones(len(members)), "average", tuple(members), numbered_names(stem, len(members))
        )


def numbered_names(stem: str, count: int) -> tuple[str, ...]:
    return tuple(f"{stem}_{number}" for number in range(1, count + 1))


def predict_each(members: tuple[Node, ...], x: Matrix) -> MemberOutputs:
    decisions = [member.decide(x) for member in members]
    labels: Indices = np.array([decision.labels for decision in decisions])
    return MemberOutputs(np.array([decision.outputs for decision in decisions]), labels)


def validate_members(members: tuple[Node, ...], width: int) -> int:
    outputs = {member.validate(width) for member in members}
    require(len(outputs) == 1, "members give the same number of outputs")
    return outputs.pop()


# Spread over the classes, so that no member can rule a class out alone.
FLOOR = 3e-4


@dataclass(frozen=True, eq=False)
class ProductEnsemble(VotingEnsemble, kind="product"):
    def average(self, x: Matrix) -> Matrix:
        (member, share), *others = self._voices
        total = share * smoothed_log(member.predict(x))
        for member, share in others:
            total += share * smoothed_log(member.predict(x))
        return softmax(self._power * total, total.shape[1])

    @cached_property
    def _power(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def decision_weights(self) -> Vector | None:
        mean = super().decision_weights
        return None if mean is None else mean**self._power

    def with_rule(self, rule: Rule) -> VotingEnsemble:  # type: ignore[override]
        """Each of the four rules, the average too, is that of a plain vote."""
        return VotingEnsemble(self.weights, rule, self.members, self.names)

    def truncate(self, count: int) -> "ProductEnsemble":
        vote = super().truncate(count)
        return ProductEnsemble(
            vote.member_weights * self._power, self.rule, vote.members, vote.names
        )


def smoothed_log(probabilities: AnyArray) -> AnyArray:
    logs: AnyArray = np.log(probabilities + FLOOR / probabilities.shape[-1])
    return logs
