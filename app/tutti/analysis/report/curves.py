"""Confusion matrix, ROC, reliability and residual plots, each reduced to what a chart can show."""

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

MAX_CLASSES = 50
DECIMALS = 6
"""Of the rates on a curve: with many classes, a report holds thousands."""
CURVE_POINTS = 100
RELIABILITY_BINS = 10
HISTOGRAM_BINS = 30
RESIDUAL_POINTS = 400


def confusion(truth: GroundTruth, predicted: Indices, classes: Sequence[Label]) -> ConfusionMatrix:
    """Return the confusion matrix of the commonest classes, other classes and abstentions."""
    shown = np.sort(_commonest(truth))
    other, abstained, slots = len(shown), len(shown) + 1, len(shown) + 2
    slot = np.full(truth.classes + 1, other)
    slot[shown], slot[ABSTAIN] = np.arange(len(shown)), abstained
    cells = slot[truth.labels] * slots + slot[predicted]
    counts = np.bincount(cells, minlength=slots * slots).reshape(slots, slots)[:other]
    return ConfusionMatrix(
        classes=[classes[at] for at in shown],
        counts=counts[:, :other].tolist(),
        other=counts[:, other].tolist(),
        abstained=counts[:, abstained].tolist(),
    )


def rankings(
    truth: GroundTruth, probabilities: Matrix, classes: Sequence[Label], positive: int | None
) -> list[ClassCurves]:
    """Return ROC and precision-recall curves for the positive or else the commonest classes."""
    counts = np.bincount(truth.labels, minlength=truth.classes)
    return [
        _ranking(truth, probabilities[:, at], at, classes[at])
        for at in shown_outputs(truth, positive)
        if 0 < counts[at] < len(truth)
    ]


def reliability(
    truth: GroundTruth, probabilities: Matrix, positive: int | None
) -> ReliabilityCurve:
    """Return the reliability diagram of the positive class, or of each row's likeliest class."""
    label = probabilities.argmax(axis=1) if positive is None else positive
    probability = probabilities[np.arange(len(truth)), label]
    bins = np.clip((probability * RELIABILITY_BINS).astype(np.int64), 0, RELIABILITY_BINS - 1)
    weight = np.bincount(bins, truth.weights)
    filled = weight > 0

    def mean(values: Vector) -> list[float]:
        return list(np.bincount(bins, truth.weights * values)[filled] / weight[filled])

    return ReliabilityCurve(
        predicted=mean(probability),
        observed=mean(truth.labels == label),
        rows=np.bincount(bins)[filled].tolist(),
    )


def residuals(truth: GroundTruth, predicted: Vector, rng: np.random.Generator) -> Residuals:
    """Return a sample of predicted and actual values, and a histogram of all residuals."""
    shown = rng.choice(len(truth), min(len(truth), RESIDUAL_POINTS), replace=False)
    return Residuals(
        predicted=predicted[shown].tolist(),
        actual=truth.y[shown].tolist(),
        histogram=histogram(truth.y - predicted),
    )


def histogram(values: Vector) -> Histogram:
    """Count the finite values in bins of equal width."""
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    # Halved, so that the range between two huge values stays finite.
    edges = 2 * np.linspace(low / 2, high / 2, HISTOGRAM_BINS + 1 if high > low else 2)
    bins = np.searchsorted(edges[1:-1], values, side="right")
    counts = np.bincount(bins, minlength=len(edges) - 1)
    return Histogram(edges=edges.tolist(), counts=counts.tolist())


def shown_outputs(truth: GroundTruth, positive: int | None) -> list[int]:
    """Return the positive class, the commonest of more classes, or regression's one output."""
    return _commonest(truth).tolist() if positive is None else [positive]


def _commonest(truth: GroundTruth) -> Indices:
    counts = np.bincount(truth.labels, minlength=truth.classes)
    return np.argsort(-counts, kind="stable")[:MAX_CLASSES]


def _ranking(truth: GroundTruth, probability: Vector, at: int, label: Label) -> ClassCurves:
    positives = truth.weights * (truth.labels == at)
    thresholds, tp, fp = (part[1:] for part in binary_curve(probability, positives, truth.weights))
    recall, false_rate = tp / tp[-1], fp / fp[-1]
    # Even steps along the ROC curve keep its steep start, where a rare class is decided.
    kept = np.unique(np.searchsorted(recall + false_rate, np.linspace(0, 2, CURVE_POINTS)))
    kept = kept[kept < len(thresholds)]
    # Where recall stands still both curves are straight, so the two ends are enough.
    padded = np.pad(recall[kept], 1, constant_values=(-np.inf, np.inf))
    kept = kept[padded[:-2] < padded[2:]]
    return ClassCurves(
        label=label,
        threshold=thresholds[kept].tolist(),
        recall=recall[kept].round(DECIMALS).tolist(),
        false_positive_rate=false_rate[kept].round(DECIMALS).tolist(),
        precision=(tp[kept] / (tp[kept] + fp[kept])).round(DECIMALS).tolist(),
    )
