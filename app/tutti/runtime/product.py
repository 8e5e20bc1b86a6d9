"""Probabilities that multiply: each member's is raised to the power of its weight.

An average can be no surer than its surest member, so a diffident forest drags it down however well
it ranks. In a product, evidence adds up, and the sum of the weights acts as a temperature.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import AnyArray, Matrix, Vector
from tutti.runtime.committee import Vote
from tutti.runtime.learners.output import softmax
from tutti.spec.base import Rule

# Spread over the classes, so that no member can rule a class out alone.
FLOOR = 3e-4


@dataclass(frozen=True, eq=False)
class Product(Vote, kind="product"):
    def average(self, x: Matrix) -> Matrix:
        (member, share), *others = self._voices
        total = share * floored_logs(member.predict(x))
        for member, share in others:
            total += share * floored_logs(member.predict(x))
        return softmax(self._power * total, total.shape[1])

    @cached_property
    def _power(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def lean(self) -> Vector | None:
        mean = super().lean
        return None if mean is None else mean**self._power

    def under(self, rule: Rule) -> Vote:  # type: ignore[override]
        """Each of the four rules, the average too, is that of a plain vote."""
        return Vote(self.weights, rule, self.members, self.names)

    def first(self, count: int) -> "Product":
        vote = super().first(count)
        return Product(vote.member_weights * self._power, self.rule, vote.members, vote.names)


def floored_logs(probabilities: AnyArray) -> AnyArray:
    logs: AnyArray = np.log(probabilities + FLOOR / probabilities.shape[-1])
    return logs
