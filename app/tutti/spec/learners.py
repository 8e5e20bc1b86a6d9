"""Specs of the single learners other than trees."""

from typing import Annotated, Literal

from pydantic import Field

from tutti.spec.kind import ClassWeighted

Positive = Annotated[float, Field(ge=1e-9, le=1e9)]


class Linear(ClassWeighted):
    """Logistic or ridge regression."""

    kind: Literal["linear"] = "linear"
    C: Positive = 1.0
    splines: bool = Field(False, description="Bend each number's effect with a spline.")
    max_iter: int = Field(200, ge=1, le=100_000, description="Ridge needs no iterations.")


class Svm(ClassWeighted):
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


class NaiveBayes(ClassWeighted):
    kind: Literal["naive_bayes"] = "naive_bayes"
    alpha: Positive = Field(1.0, description="Added to the count of each level and word.")
    var_smoothing: Positive = Field(1e-9, description="Added to the variance of each score.")


class Knn(ClassWeighted):
    kind: Literal["knn"] = "knn"
    n_neighbors: int = Field(5, ge=1, le=1000)
    weights: Literal["uniform", "distance"] = "uniform"


class Mlp(ClassWeighted):
    kind: Literal["mlp"] = "mlp"
    hidden_layer_sizes: list[Annotated[int, Field(ge=1, le=4096)]] = Field(
        [128, 128], min_length=1, max_length=8
    )
    splines: bool = Field(True, description="Also show each number as steps between quantiles.")
    alpha: float = Field(0.1, ge=0, le=1e6)
    learning_rate_init: float = Field(0.008, gt=0, le=1)
    batch_size: int | None = Field(None, ge=1, le=65_536, description="By default, suits the rows.")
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
