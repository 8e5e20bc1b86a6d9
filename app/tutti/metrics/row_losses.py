"""Losses row by row, for one model or for many members at once.

Reports compare by squared error (in classification, the Brier score). Unlike log loss it stays
finite for a single tree, and unlike the error rate it notices a rare class. A model that was
fitted for a deviance or a quantile is compared by that loss instead.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix, Vector
from tutti.model.node import Decision, MemberOutputs
from tutti.spec.base import Metrics

EPSILON = float(np.finfo(np.float64).eps)


def squared_errors(outputs: AnyArray, y: Vector) -> AnyArray:
    """Return each row's squared error, or its Brier score: (..., rows, outputs) to (..., rows).

    With two classes, only the second's probability counts, as in scikit-learn.
    """
    if outputs.shape[-1] <= 2:
        return np.square(outputs[..., -1] - y)
    of_truth = outputs[..., np.arange(len(y)), y.astype(np.int64)]
    squares: AnyArray = np.einsum("...k,...k->...", outputs, outputs) - 2 * of_truth + 1
    return squares.clip(min=0)


def log_losses(probabilities: Matrix, labels: Indices, floor: float = EPSILON) -> Vector:
    """Return each row's log loss. `floor` bounds the cost of a probability near 0."""
    return -np.log(np.maximum(probabilities[np.arange(len(labels)), labels], floor))


class RowLoss(NamedTuple):
    """A regression metric that is a mean over rows."""

    metric: str
    losses: Callable[[AnyArray, Vector], AnyArray]
    """Each row's loss, given outputs of shape (..., rows, 1) and the targets."""
    quantile: float | None = None
    """The level of the best constant prediction, where that is not the mean."""


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """The targets and weights of some rows, against which predictions are scored."""

    positions: Indices
    """The rows' indices among those given to `of`."""
    y: Vector
    weights: Vector
    classes: int
    """The number of classes, or 0 in regression."""
    unit: float = 1.0
    """Residuals are divided by this, so that no square overflows."""
    loss: RowLoss | None = None
    """What to compare by, if not squared error."""

    @classmethod
    def of(cls, y: Vector, weights: Vector, outputs: int) -> Self:
        """Wrap the targets of a model with so many outputs: one means regression."""
        classes = outputs if outputs > 1 else 0
        unit = 1.0 if classes else float(np.abs(y).max(initial=0)) or 1.0
        return cls(np.arange(len(y)), y, weights / weights.max(), classes, unit)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def labels(self) -> Indices:
        """The class indices. In regression they are all 0."""
        return self.y.astype(np.int64) if self.classes else np.zeros(len(self), np.int64)

    @property
    def measure(self) -> str:
        """The name of the metric that `losses` gives."""
        if self.loss is not None:
            return self.loss.metric
        return "brier" if self.classes else "rmse"

    def take(self, indices: Indices | Mask) -> Self:
        """Return some of the rows."""
        return replace(
            self,
            positions=self.positions[indices],
            y=self.y[indices],
            weights=self.weights[indices],
        )

    def draw(self, count: int, rng: np.random.Generator) -> Self:
        """Sample at most `count` rows in random order, favouring rare classes and weighting back.

        This is priority sampling (Duffield, Lund and Thorup, 2007), so weighted sums over the
        sample are unbiased.
        """
        if len(self) <= count:
            return self.take(rng.permutation(len(self)))
        size = 1 / np.bincount(self.labels)[self.labels]
        priority = size / (1 - rng.random(len(self)))
        ranked = np.argpartition(-priority, count)
        drawn, threshold = rng.permutation(ranked[:count]), priority[ranked[count]]
        weights = self.weights[drawn] * np.maximum(1, threshold / size[drawn])
        return replace(self.take(drawn), weights=weights)

    def constant(self) -> Decision:
        """Return the best constant prediction: the class frequencies, the mean or a quantile."""
        shares = self.weights / self.weights.sum()
        prior = (
            np.bincount(self.labels, shares, self.classes) if self.classes else [self.y @ shares]
        )
        if self.loss is not None and (level := self.loss.quantile) is not None:
            prior = [np.quantile(self.y, level, weights=shares, method="inverted_cdf")]
        outputs = np.broadcast_to(prior, (len(self), len(prior)))
        return Decision(outputs, np.full(len(self), np.argmax(prior)))

    def ideal_outputs(self) -> Matrix:
        """Return the outputs of a model that is always right."""
        return np.eye(self.classes)[self.labels] if self.classes else self.y[:, None]

    def squared_errors(self, outputs: AnyArray) -> AnyArray:
        """Return each row's squared error, in `unit`s: (..., rows, outputs) to (..., rows)."""
        return squared_errors(outputs, self.y) if self.classes else self._residuals(outputs) ** 2

    def losses(self, outputs: AnyArray) -> AnyArray:
        """Return each row's loss: (..., rows, outputs) to (..., rows)."""
        return self.loss.losses(outputs, self.y) if self.loss else self.squared_errors(outputs)

    def errors(self, predicted: Decision | MemberOutputs) -> AnyArray:
        """Return 1 for a wrong label or an abstention and otherwise 0, or the signed residual."""
        if self.classes:
            return np.asarray(predicted.labels != self.labels, np.float64)
        return self._residuals(predicted.outputs)

    def mean(self, values: AnyArray, mask: Mask | None = None) -> AnyArray:
        """Return the weighted mean over the last axis. Values outside `mask` may be NaN."""
        if mask is None:
            return np.asarray(values @ self.weights / self.weights.sum())
        total = mask.astype(np.float64) @ self.weights
        return np.asarray(np.where(mask, values, 0.0) @ self.weights / total)

    def scores(self, decision: Decision, rows: Mask | bool = True) -> Metrics:
        """Score one decision on those of `rows` for which it has a prediction."""
        members = MemberOutputs(decision.outputs[None], decision.labels[None])
        return self.member_scores(members, rows & ~np.isnan(members.outputs[..., 0]))[0]

    def member_scores(self, members: MemberOutputs, mask: Mask) -> list[Metrics]:
        """Return each member's Brier score and error rate, or RMSE, MAE and loss, in `mask`."""
        squared = self.mean(self.squared_errors(members.outputs), mask)
        plain = self.mean(np.abs(self.errors(members)), mask) * self.unit
        if self.classes:
            scores = {"brier": squared, "error_rate": plain}
        else:
            scores = {"rmse": np.sqrt(squared) * self.unit, "mae": plain}
        if self.loss is not None:
            scores[self.measure] = self.mean(self.losses(members.outputs), mask)
        return [
            {metric: finite_or_none(values[at]) for metric, values in scores.items()}
            for at in range(len(plain))
        ]

    def _residuals(self, outputs: AnyArray) -> AnyArray:
        residuals: AnyArray = (outputs[..., 0] - self.y) / self.unit
        return residuals


def finite_or_none(value: float) -> float | None:
    """Return None for NaN and infinity, which JSON cannot hold."""
    return float(value) if math.isfinite(value) else None


def error_reduction(error: float | None, other: float | None) -> float | None:
    """Return the fraction by which `error` is below `other`, if that is defined."""
    return None if error is None or not other else finite_or_none(1 - error / other)
