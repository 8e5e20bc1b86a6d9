"""What derived features are fitted to, and the inner folds on which they are cross-fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.model.node import Node
from tutti.training.core.data import TrainingSet
from tutti.training.validation.splits import Fold, kfold

FOLDS, FORWARD_FOLDS = 5, 11
SEED = 0
"""Not the fit's own, so that all members of a fold get the same features."""


class CrossFitted(NamedTuple):
    """A node that computes some features, and the values that its training rows are given."""

    node: Node
    values: Matrix


@dataclass(frozen=True, eq=False)
class Targets:
    """A training set's target as standardised columns, with weights and folds."""

    data: TrainingSet

    @cached_property
    def weights(self) -> Vector:
        """The row weights, with a mean of 1."""
        shares = self.data.weights / self.data.weights.max()
        weights: Vector = shares / shares.mean()
        return weights

    @cached_property
    def folds(self) -> list[Fold]:
        """Groups and copies stay whole. In time, each block of rows learns from those before it."""
        return kfold(self.data, FOLDS if self.data.table.times is None else FORWARD_FOLDS, SEED)

    def columns(self, most: int) -> Matrix:
        """Return the value, or an indicator for each of the `most` commonest classes, centred.

        Of two classes, one is enough. The squares of a row's columns sum to 1 on average.
        """
        data = self.data
        if data.classifies:
            counts = np.bincount(data.labels)
            classes = np.argsort(-counts, stable=True)[: np.count_nonzero(counts)]
            classes = classes[: 1 if len(classes) == 2 else most]
            y = (data.labels[:, None] == classes).astype(np.float64)
        else:
            y = data.y[:, None] / (np.abs(data.y).max() or 1.0)
        y -= self.weights @ y / len(y)
        scaled: Matrix = y / (np.sqrt(self.mean_product(y, y)) or 1.0)
        return scaled

    def mean_product(self, a: Matrix, b: Matrix) -> float:
        """Return the weighted mean, over rows, of the dot products of `a` and `b`."""
        return float(np.einsum("r,rc,rc->", self.weights, a, b)) / len(a)

    def z_score(self, predicted: Matrix, y: Matrix) -> float:
        """Return how many standard errors the covariance of predictions and `y` is above 0."""
        products = self.weights * np.einsum("rc,rc->r", predicted, y)
        return float(products.sum() / (np.linalg.norm(products) or 1.0))
