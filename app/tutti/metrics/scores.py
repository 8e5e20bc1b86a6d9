"""Metrics as scikit-learn defines them, but with abstentions and without its overhead.

With more than two classes, per-class metrics are macro averages over the classes that occur. A
metric that is undefined is None. An abstention counts as an error.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.metrics.regression_losses import Scoring, pinball_losses, tweedie_deviances
from tutti.metrics.row_losses import finite_or_none, log_losses, squared_errors
from tutti.model.node import ABSTAIN, Decision
from tutti.spec.base import Metric, Metrics, Task
from tutti.spec.losses import LOSS_OF_METRIC

ON_REQUEST = tuple(metric for metric in LOSS_OF_METRIC if metric)
"""The metrics that are reported only where a `Scoring` names them."""
REGRESSION_METRICS: tuple[Metric, ...] = ("rmse", "mae", "r2", *ON_REQUEST)
METRICS: dict[Task, tuple[Metric, ...]] = {
    "classification": tuple(m for m in get_args(Metric) if m not in REGRESSION_METRICS),
    "regression": REGRESSION_METRICS,
    "anomaly": (),
}
LOWER_IS_BETTER: tuple[Metric, ...] = ("log_loss", "brier", "rmse", "mae", *ON_REQUEST)
DEFAULT_SCORING = Scoring()


def score(
    task: Task,
    y: Vector,
    decision: Decision,
    weights: Vector | None = None,
    positive: int | None = None,
    scoring: Scoring = DEFAULT_SCORING,
    quantiles: Matrix | None = None,
) -> Metrics:
    """Return the task's metrics. In classification, `y` and `positive` are class indices.

    `pinball` scores `quantiles`, of shape (rows, levels), or without them the decision's outputs.
    """
    weights = np.ones(len(y)) if weights is None else weights
    metrics = _Metrics(y, decision, weights, positive, scoring, quantiles)
    reported = (m for m in METRICS[task] if m not in ON_REQUEST or m in scoring.metrics)
    return {metric: metrics.compute(metric) for metric in reported}


def loss(
    metric: Metric,
    y: Vector,
    decision: Decision,
    weights: Vector | None = None,
    positive: int | None = None,
    scoring: Scoring = DEFAULT_SCORING,
) -> float:
    """Return one metric, turned so that lower is better. It is infinite where undefined."""
    weights = np.ones(len(y)) if weights is None else weights
    return as_loss(metric, _Metrics(y, decision, weights, positive, scoring).compute(metric))


def as_loss(metric: Metric, value: float | None) -> float:
    """Turn a metric's value so that lower is better, and None into infinity."""
    if value is None:
        return math.inf
    return value if metric in LOWER_IS_BETTER else 1 - value


@dataclass(frozen=True)
class _Metrics:
    """One method for each metric, over intermediate sums that they share."""

    y: Vector
    decision: Decision
    weights: Vector
    positive: int | None
    scoring: Scoring
    quantiles: Matrix | None = None

    def compute(self, metric: Metric) -> float | None:
        if not len(self.y):
            return None
        with np.errstate(all="ignore"):
            return finite_or_none(getattr(self, metric)())

    def rmse(self) -> float:
        return math.sqrt(self._mean_squared_error)

    def mae(self) -> float:
        return self._mean(np.abs(self.decision.outputs[:, 0] - self.y))

    def r2(self) -> float:
        if np.ptp(self.y) == 0:
            return math.nan
        variance = np.float64(self._mean((self.y - self._mean(self.y)) ** 2))
        return float(1 - self._mean_squared_error / variance)

    def pinball(self) -> float:
        predicted = self.decision.outputs if self.quantiles is None else self.quantiles
        return self._mean(pinball_losses(predicted, self.y, self.scoring.quantiles))

    def poisson_deviance(self) -> float:
        return self._deviance(1)

    def tweedie_deviance(self) -> float:
        return self._deviance(self.scoring.tweedie_power)

    def gamma_deviance(self) -> float:
        return self._deviance(2)

    def accuracy(self) -> float:
        return float(self._hits.sum() / self._actual.sum())

    def balanced_accuracy(self) -> float:
        return float((self._hits / self._actual)[self._actual > 0].mean())

    def log_loss(self) -> float:
        return self._mean(log_losses(self.decision.outputs, self._truth))

    def brier(self) -> float:
        return self._mean_squared_error

    def precision(self) -> float:
        return self._over_classes(self._hits / self._predicted)

    def recall(self) -> float:
        return self._over_classes(self._hits / self._actual)

    def f1(self) -> float:
        return self._over_classes(2 * self._hits / (self._actual + self._predicted))

    def roc_auc(self) -> float:
        areas = [
            np.diff(false) @ (true[1:] + true[:-1]) / (2 * true[-1] * false[-1])
            for true, false in self._curves
        ]
        return float(np.mean(areas))

    def average_precision(self) -> float:
        areas = [
            np.diff(true) @ (true[1:] / (true[1:] + false[1:])) / true[-1]
            for true, false in self._curves
        ]
        return float(np.mean(areas))

    def _mean(self, values: Vector) -> float:
        return float((values * self.weights).sum() / self.weights.sum())

    def _deviance(self, power: float) -> float:
        return self._mean(tweedie_deviances(self.decision.outputs[:, 0], self.y, power))

    def _over_classes(self, values: Vector) -> float:
        if self._classes == 2:
            return float(values[self._ranked_classes[0]])
        return float(np.nan_to_num(values[self._actual + self._predicted > 0]).mean())

    @property
    def _classes(self) -> int:
        return int(self.decision.outputs.shape[1])

    @cached_property
    def _ranked_classes(self) -> list[int]:
        if self._classes == 2:
            return [1 if self.positive is None else self.positive]
        return np.flatnonzero(self._actual).tolist()

    @cached_property
    def _mean_squared_error(self) -> float:
        return self._mean(squared_errors(self.decision.outputs, self.y))

    @cached_property
    def _truth(self) -> Indices:
        return self.y.astype(np.int64)

    @cached_property
    def _actual(self) -> Vector:
        return self._per_class(self._truth, self.weights)

    @cached_property
    def _predicted(self) -> Vector:
        labels = self.decision.labels
        return self._per_class(np.maximum(labels, 0), self.weights * (labels != ABSTAIN))

    @cached_property
    def _hits(self) -> Vector:
        return self._per_class(self._truth, self.weights * (self.decision.labels == self._truth))

    def _per_class(self, labels: Indices, weights: Vector) -> Vector:
        return np.bincount(labels, weights, self._classes).astype(np.float64)

    @cached_property
    def _curves(self) -> list[tuple[Vector, Vector]]:
        outputs = self.decision.outputs
        return [
            binary_curve(outputs[:, label], self.weights * (self._truth == label), self.weights)[1:]
            for label in self._ranked_classes
        ]


def binary_curve(
    scores: Vector, positives: Vector, weights: Vector
) -> tuple[Vector, Vector, Vector]:
    """Return descending thresholds, and the weights of true and of false positives at each.

    The thresholds are infinity and then each distinct score. `positives` holds the weights of the
    positive rows, and 0 for the others.
    """
    order = np.argsort(-scores)
    ranked = scores[order]
    last = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(order) - 1)
    true, false = np.cumsum(positives[order]), np.cumsum((weights - positives)[order])
    return np.append(np.inf, ranked[last]), np.append(0.0, true[last]), np.append(0.0, false[last])
