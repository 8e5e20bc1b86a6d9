"""Members that are combined by a rule: a weighted average, a vote or a median."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.runtime.node import Decision, Node, Panel, Polls, require
from tutti.runtime.rules import combine
from tutti.runtime.wiring import Constant
from tutti.spec.base import Rule

POLL_CELLS = 2**19
FIRST_SLICE = 64


@dataclass(frozen=True, eq=False)
class Committee(Panel):
    """Subclasses say how members are polled, and may shortcut `average`."""

    weights: Vector
    rule: Rule

    @cached_property
    def member_weights(self) -> Vector:
        return self.weights / float(self.weights.sum())

    @property
    def size(self) -> int:
        return len(self.weights)

    def under(self, rule: Rule) -> Self:
        return self if rule == self.rule else replace(self, rule=rule)

    def average(self, x: Matrix) -> Matrix:
        return self.tally(x).outputs

    def predict(self, x: Matrix) -> Matrix:
        return self.average(x) if self.rule == "average" else self.tally(x).outputs

    def decide(self, x: Matrix) -> Decision:
        return super().decide(x) if self.rule == "average" else self.tally(x)

    def tally(self, x: Matrix, present: Mask | None = None) -> Decision:
        """Poll and combine. `present` (members, rows) limits who has a say on each row."""
        parts: list[Decision] = []
        start, step = 0, FIRST_SLICE
        while not parts or start < len(x):
            rows = slice(start, start + step)
            polls = self.poll(x[rows])
            voters = None if present is None else present[:, rows]
            parts.append(combine(polls, self.weights, self.rule, self.lean, voters))
            start += step
            step = max(FIRST_SLICE, POLL_CELLS // (self.size * polls.outputs.shape[2]))
        return Decision.joined(parts)

    def check_weights(self, members: int) -> None:
        require(len(self.weights) == members > 0, "each member has a weight")
        require((self.weights >= 0).all(), "no weight is negative")
        require(0 < self.weights.sum() < np.inf, "the weights have a positive sum")


@dataclass(frozen=True, eq=False)
class Vote(Committee, kind="vote"):
    """A committee of any nodes."""

    members: tuple[Node, ...]
    names: tuple[str, ...]

    @property
    def member_names(self) -> tuple[str, ...]:
        return self.names

    def poll(self, x: Matrix) -> Polls:
        return poll_each(self.members, x)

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
    def lean(self) -> Vector | None:
        """The members' leans, averaged geometrically. In a vote each has leant already."""
        leans = [m.lean**share for m, share in self._voices if m.lean is not None]
        return np.prod(leans, axis=0) if leans and self.rule == "average" else None

    def first(self, count: int) -> "Vote":
        weights = self.weights[:count]
        return Vote(
            weights if weights.any() else np.ones(count),
            self.rule,
            self.members[:count],
            self.names[:count],
        )

    def check(self, width: int) -> int:
        self.check_weights(len(self.members))
        require(len(self.names) == len(self.members), "each member has a name")
        return common_outputs(self.members, width)

    @classmethod
    def examples(cls) -> Iterator[tuple[Node, Matrix]]:
        coin, value = Constant(np.array([0.5, 0.5])), Constant(np.ones(1))
        yield cls.of([coin]).under("plurality"), np.zeros((1, 1))
        yield cls.of([value]).under("median"), np.zeros((1, 1))

    @classmethod
    def of(cls, members: list[Node], stem: str = "member") -> "Vote":
        """The plain average of numbered members."""
        return cls(np.ones(len(members)), "average", tuple(members), numbered(stem, len(members)))


def numbered(stem: str, count: int) -> tuple[str, ...]:
    return tuple(f"{stem}_{number}" for number in range(1, count + 1))


def poll_each(members: tuple[Node, ...], x: Matrix) -> Polls:
    decisions = [member.decide(x) for member in members]
    labels: Indices = np.array([decision.labels for decision in decisions])
    return Polls(np.array([decision.outputs for decision in decisions]), labels)


def common_outputs(members: tuple[Node, ...], width: int) -> int:
    outputs = {member.check(width) for member in members}
    require(len(outputs) == 1, "members give the same number of outputs")
    return outputs.pop()
