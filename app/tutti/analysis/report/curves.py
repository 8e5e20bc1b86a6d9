"""The usual pictures of held-out predictions, each cut down to what a chart can show."""

from collections.abc import Sequence

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.metrics.row_losses import GroundTruth
from tutti.metrics.scores import binary_curve
from tutti.model.node import ABSTAIN
from tutti.schemas.report import (
    ClassCurves,
    ConfusionMatrix,
    Histogram,
    ReliabilityCurve,
    Residuals,
)
from tutti.spec.base import Label

CONFUSED_CLASSES = 20
RANKED_CLASSES = 4
CURVE_POINTS = 100
RELIABILITY_BINS = 10
HISTOGRAM_BINS = 30
RESIDUAL_POINTS = 400


def confusion(key: GroundTruth, predicted: Indices, classes: Sequence[Label]) -> ConfusionMatrix:
    shown = np.sort(_commonest(key, CONFUSED_CLASSES))
    other, abstained, slots = len(shown), len(shown) + 1, len(shown) + 2
    slot = np.full(key.classes + 1, other)
    slot[shown], slot[ABSTAIN] = np.arange(len(shown)), abstained
    cells = slot[key.labels] * slots + slot[predicted]
    counts = np.bincount(cells, minlength=slots * slots).reshape(slots, slots)[:other]
    return ConfusionMatrix(
        classes=[classes[at] for at in shown],
        counts=counts[:, :other].tolist(),
        other=counts[:, other].tolist(),
        abstained=counts[:, abstained].tolist(),
    )


def rankings(
    key: GroundTruth, probabilities: Matrix, classes: Sequence[Label], positive: int | None
) -> list[ClassCurves]:
    """The positive class's curves, or those of the commonest classes."""
    shown = _commonest(key, RANKED_CLASSES).tolist() if positive is None else [positive]
    counts = np.bincount(key.labels, minlength=key.classes)
    return [
        _ranking(key, probabilities[:, at], at, classes[at])
        for at in shown
        if 0 < counts[at] < len(key)
    ]


def reliability(key: GroundTruth, probabilities: Matrix, positive: int | None) -> ReliabilityCurve:
    claimed = probabilities.argmax(axis=1) if positive is None else positive
    chance = probabilities[np.arange(len(key)), claimed]
    bins = np.clip((chance * RELIABILITY_BINS).astype(np.int64), 0, RELIABILITY_BINS - 1)
    weight = np.bincount(bins, key.weights)
    filled = weight > 0

    def mean(values: Vector) -> list[float]:
        return list(np.bincount(bins, key.weights * values)[filled] / weight[filled])

    return ReliabilityCurve(
        predicted=mean(chance),
        observed=mean(key.labels == claimed),
        rows=np.bincount(bins)[filled].tolist(),
    )


def residuals(key: GroundTruth, predicted: Vector, rng: np.random.Generator) -> Residuals:
    shown = rng.choice(len(key), min(len(key), RESIDUAL_POINTS), replace=False)
    return Residuals(
        predicted=predicted[shown].tolist(),
        actual=key.y[shown].tolist(),
        histogram=histogram(key.y - predicted),
    )


def histogram(values: Vector) -> Histogram:
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    # Halved, so that the range between two huge values stays finite.
    edges = 2 * np.linspace(low / 2, high / 2, HISTOGRAM_BINS + 1 if high > low else 2)
    bins = np.searchsorted(edges[1:-1], values, side="right")
    counts = np.bincount(bins, minlength=len(edges) - 1)
    return Histogram(edges=edges.tolist(), counts=counts.tolist())


def _commonest(key: GroundTruth, count: int) -> Indices:
    return np.argsort(-np.bincount(key.labels, minlength=key.classes), kind="stable")[:count]


def _ranking(key: GroundTruth, chance: Vector, at: int, label: Label) -> ClassCurves:
    positives = key.weights * (key.labels == at)
    thresholds, hits, alarms = (part[1:] for part in binary_curve(chance, positives, key.weights))
    recall, false_rate = hits / hits[-1], alarms / alarms[-1]
    # Even steps along the ROC curve keep its steep start, where a rare class is decided.
    kept = np.unique(np.searchsorted(recall + false_rate, np.linspace(0, 2, CURVE_POINTS)))
    kept = kept[kept < len(thresholds)]
    return ClassCurves(
        label=label,
        threshold=thresholds[kept].tolist(),
        recall=recall[kept].tolist(),
        false_positive_rate=false_rate[kept].tolist(),
        precision=(hits[kept] / (hits[kept] + alarms[kept])).tolist(),
    )
