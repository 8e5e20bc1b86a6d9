"""Keep predictions on the side of 0 on which all training targets lie."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tutti.arrays import AnyArray, Matrix, Vector
from tutti.model.calibration import Wrapper
from tutti.model.node import Ensemble, Node, require
from tutti.spec.base import Rule

Sign = Literal[-1, 0, 1]
"""1 for values that are never negative, -1 for those never positive, and 0 for all others."""


def sign_of(values: Vector) -> Sign:
    """Return the sign that all of the values share, zeros aside."""
    return 1 if values.min() >= 0 else -1 if values.max() <= 0 else 0


def keep_sign(values: AnyArray, sign: Sign) -> AnyArray:
    """Return the values, with those of the opposite sign replaced by 0."""
    if not sign:
        return values
    return np.maximum(values, 0.0) if sign > 0 else np.minimum(values, 0.0)


@dataclass(frozen=True, eq=False)
class SignClipped(Wrapper):
    """A regression whose predictions are clipped at 0."""

    sign: Sign

    def predict(self, x: Matrix) -> Matrix:
        return keep_sign(self.inner.predict(x), self.sign)

    def with_rule(self, rule: Rule) -> Node:
        return replace(self, inner=self.inner.with_rule(rule))

    @property
    def ensemble(self) -> Ensemble | None:
        return self.inner.ensemble

    def validate(self, width: int) -> int:
        require(self.inner.validate(width) == 1, "only a regression is clipped")
        return 1
