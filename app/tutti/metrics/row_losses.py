"""Marking predictions against the truth, row by row and for many members at once.

Squared error (the Brier score, for classes) is the common measure. Unlike log loss it stays finite
for a single tree, and unlike the error rate it notices a rare class.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix, Vector
from tutti.model.node import Decision, MemberOutputs
from tutti.spec.base import Metrics
from tutti.training.core.data import TrainingSet


@dataclass(frozen=True, eq=False)
class GroundTruth:
    positions: Indices
    """Which rows these are, within a sample."""
    y: Vector
    weights: Vector
    classes: int
    """0 for regression."""
    unit: float = 1.0
    """Residuals are counted in these, so that no square overflows."""

    @classmethod
    def of(cls, y: Vector, weights: Vector, classes: int) -> Self:
        unit = 1.0 if classes else float(np.abs(y).max(initial=0)) or 1.0
        return cls(np.arange(len(y)), y, weights / weights.max(), classes, unit)

    @classmethod
    def of_sample(cls, data: TrainingSet) -> Self:
        classes = len(data.table.classes) if data.classifies else 0
        return cls.of(data.y, data.weights, classes)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def labels(self) -> Indices:
        return self.y.astype(np.int64) if self.classes else np.zeros(len(self), np.int64)

    @property
    def measure(self) -> Literal["brier", "rmse"]:
        return "brier" if self.classes else "rmse"

    def take(self, at: Indices | Mask) -> Self:
        return replace(self, positions=self.positions[at], y=self.y[at], weights=self.weights[at])

    def draw(self, count: int, rng: np.random.Generator) -> Self:
        """At most `count` rows in random order, rare classes favoured and weighted back.

        This is priority sampling, so weighted sums over the draw are unbiased.
        """
        if len(self) <= count:
            return self.take(rng.permutation(len(self)))
        favour = 1 / np.bincount(self.labels)[self.labels]
        priority = favour / (1 - rng.random(len(self)))
        ranked = np.argpartition(-priority, count)
        drawn, bar = rng.permutation(ranked[:count]), priority[ranked[count]]
        weights = self.weights[drawn] * np.maximum(1, bar / favour[drawn])
        return replace(self.take(drawn), weights=weights)

    def constant(self) -> Decision:
        """The best guess that reads no column."""
        shares = self.weights / self.weights.sum()
        guess = (
            np.bincount(self.labels, shares, self.classes) if self.classes else [self.y @ shares]
        )
        outputs = np.broadcast_to(guess, (len(self), len(guess)))
        return Decision(outputs, np.full(len(self), np.argmax(guess)))

    def ideal(self) -> Matrix:
        """The outputs of a model that is always right."""
        return np.eye(self.classes)[self.labels] if self.classes else self.y[:, None]

    def squared_errors(self, outputs: AnyArray) -> AnyArray:
        """From (..., rows, outputs) to (..., rows)."""
        if not self.classes:
            return self._residuals(outputs) ** 2
        if self.classes == 2:
            return np.square(outputs[..., 1] - self.y)
        on_truth = outputs[..., np.arange(len(self)), self.labels]
        squares: AnyArray = np.einsum("...k,...k->...", outputs, outputs) - 2 * on_truth + 1
        return squares.clip(min=0)

    def errors(self, said: Decision | MemberOutputs) -> AnyArray:
        """1 for a wrong label or an abstention and otherwise 0, or the signed residual."""
        if self.classes:
            return np.asarray(said.labels != self.labels, np.float64)
        return self._residuals(said.outputs)

    def mean(self, values: AnyArray, heard: Mask | None = None) -> AnyArray:
        """Weighted, along the last axis, over the rows that were answered: others may be NaN."""
        if heard is None:
            return np.asarray(values @ self.weights / self.weights.sum())
        total = heard.astype(np.float64) @ self.weights
        return np.asarray(np.where(heard, values, 0.0) @ self.weights / total)

    def scores(self, decision: Decision, among: Mask | bool = True) -> Metrics:
        polls = MemberOutputs(decision.outputs[None], decision.labels[None])
        return self.scores_of_each(polls, among & ~np.isnan(polls.outputs[..., 0]))[0]

    def scores_of_each(self, polls: MemberOutputs, heard: Mask) -> list[Metrics]:
        squared = self.mean(self.squared_errors(polls.outputs), heard)
        plain = self.mean(np.abs(self.errors(polls)), heard) * self.unit
        measured = squared if self.classes else np.sqrt(squared) * self.unit
        other = "error_rate" if self.classes else "mae"
        return [
            {self.measure: finite_or_none(first), other: finite_or_none(second)}
            for first, second in zip(measured.tolist(), plain.tolist(), strict=True)
        ]

    def _residuals(self, outputs: AnyArray) -> AnyArray:
        residuals: AnyArray = (outputs[..., 0] - self.y) / self.unit
        return residuals


def finite_or_none(value: float) -> float | None:
    """What is undefined travels as null."""
    return float(value) if math.isfinite(value) else None


def error_reduction(error: float | None, other: float | None) -> float | None:
    return None if error is None or not other else finite_or_none(1 - error / other)
