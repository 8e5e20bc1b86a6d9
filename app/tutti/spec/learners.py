"""Specs of the single learners other than trees."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from tutti.spec.kind import (
    CLASSIFICATION,
    EXPOSURE_ONLY,
    SUPERVISED,
    ClassWeighted,
    SizeLimit,
    Traits,
)

Positive = Annotated[float, Field(ge=1e-9, le=1e9)]

# A kernel SVM's time grows faster than the square of its rows: these take minutes.
MAX_KERNEL_ROWS = 50_000
# An SVM has a margin for every pair of classes.
MAX_SVM_CLASSES = {"rbf": 300, "linear": 64}
MAX_STORED_CELLS = 100_000_000
MAX_NETWORK_WEIGHTS = 20_000_000


class Linear(ClassWeighted):
    """Logistic or ridge regression."""

    traits = Traits(
        role="learner",
        tasks=SUPERVISED,
        weighting="exact",
        predict_cost="low",
        truncatable=False,
        keeps=EXPOSURE_ONLY,
    )

    kind: Literal["linear"] = "linear"
    C: Positive = 1.0
    splines: bool = Field(False, description="Fit a spline for each numeric feature.")
    max_iter: int = Field(200, ge=1, le=100_000, description="Ridge needs no iterations.")


class Svm(ClassWeighted):
    """A support vector machine, with calibrated probabilities."""

    traits = Traits(
        role="learner",
        tasks=SUPERVISED,
        weighting="exact",
        predict_cost="dominant",
        truncatable=False,
        keeps=EXPOSURE_ONLY,
    )

    kind: Literal["svm"] = "svm"
    kernel: Literal["rbf", "linear"] = "rbf"
    C: Positive = 1.0
    gamma: Literal["scale"] | Annotated[float, Field(ge=1e-9, le=1e4)] = "scale"
    epsilon: float = Field(
        0.1, ge=0, le=10, description="Regression errors to ignore, in standard deviations."
    )
    max_samples: int | None = Field(
        None, ge=10, lt=2**31, description="Learn from at most this many rows, drawn at random."
    )

    def size_limits(self, rows: int, features: int, classes: int) -> Iterator[SizeLimit]:
        fix = "Use 'linear', 'mlp' or 'random_forest'."
        yield SizeLimit(classes, MAX_SVM_CLASSES[self.kernel], "classes", fix)
        if self.kernel == "rbf":
            rows = min(rows, self.max_samples or rows)
            fix = "Set its 'max_samples', or use the kernel 'linear' or the kind 'mlp'."
            yield SizeLimit(rows, MAX_KERNEL_ROWS, "rows", fix)
            yield SizeLimit(rows * features, MAX_STORED_CELLS, "cells to keep", fix)


class NaiveBayes(ClassWeighted):
    """Naive Bayes: Gaussian for numbers, categorical for categories, multinomial for words."""

    traits = Traits(
        role="learner",
        tasks=CLASSIFICATION,
        weighting="exact",
        predict_cost="high",
        truncatable=False,
        keeps=EXPOSURE_ONLY,
    )

    kind: Literal["naive_bayes"] = "naive_bayes"
    alpha: Positive = Field(1.0, description="Added to the count of each level and word.")
    var_smoothing: Positive = Field(
        1e-9, description="Added to each standardised feature's variance."
    )


class Knn(ClassWeighted):
    """k-nearest neighbours, on standardised features."""

    traits = Traits(
        role="learner",
        tasks=SUPERVISED,
        weighting="votes_only",
        predict_cost="dominant",
        truncatable=False,
        keeps=EXPOSURE_ONLY,
    )

    kind: Literal["knn"] = "knn"
    n_neighbors: int = Field(5, ge=1, le=1000)
    weights: Literal["uniform", "distance"] = "uniform"

    def size_limits(self, rows: int, features: int, classes: int) -> Iterator[SizeLimit]:
        fix = "Use 'random_forest' or 'gradient_boosting', or a bagging with a small 'max_samples'."
        yield SizeLimit(rows * features, MAX_STORED_CELLS, "cells to keep", fix)


class Mlp(ClassWeighted):
    """A multi-layer perceptron, fitted with Adam or Muon."""

    traits = Traits(
        role="learner",
        tasks=SUPERVISED,
        weighting="approximate",
        predict_cost="tiny",
        truncatable=False,
        keeps=EXPOSURE_ONLY,
    )

    kind: Literal["mlp"] = "mlp"
    hidden_layer_sizes: list[Annotated[int, Field(ge=1, le=4096)]] = Field(
        [128, 128], min_length=1, max_length=8
    )
    splines: bool = Field(True, description="Add a spline basis for each numeric feature.")
    solver: Literal["adam", "muon"] = Field(
        "adam",
        description="'muon' takes fewer and larger steps, and suits tables with little noise.",
    )
    dropout: float = Field(0.0, ge=0, le=0.9, description="The share of hidden units left out.")
    alpha: float = Field(0.1, ge=0, le=1e6)
    learning_rate_init: float = Field(0.008, gt=0, le=1)
    batch_size: int | None = Field(
        None, ge=1, le=65_536, description="Default: grows with the rows."
    )
    max_iter: int | None = Field(
        None, ge=1, le=100_000, description="Epochs. By default, fewer the more rows there are."
    )
    early_stopping: bool = True
    stage_steps: list[Annotated[int, Field(ge=0, lt=2**31)]] | None = Field(
        None,
        min_length=3,
        max_length=3,
        description="The most batches at each of three falling rates. A time limit sets these.",
    )

    def size_limits(self, rows: int, features: int, classes: int) -> Iterator[SizeLimit]:
        sizes = [features, *self.hidden_layer_sizes, max(classes, 1)]
        weights = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
        fix = "Make 'hidden_layer_sizes' smaller."
        yield SizeLimit(weights, MAX_NETWORK_WEIGHTS, "weights", fix)
