"""The spec of gradient boosting."""

from typing import Literal

from pydantic import Field

from tutti.spec.base import Count, ProperShare, Share, Task
from tutti.spec.kind import ANY_REQUIREMENT, SUPERVISED, ClassWeighted, Estimators, Traits
from tutti.spec.trees import Tree

Loss = Literal[
    "log_loss",
    "squared_error",
    "absolute_error",
    "huber",
    "quantile",
    "poisson",
    "tweedie",
    "gamma",
]
LOG_LINK_LOSSES = ("poisson", "tweedie", "gamma")
DEFAULT_LEAVES, MAX_LEAVES = 31, 4096
MAX_COMBINATIONS = 32


class GradientBoosting(ClassWeighted):
    """Gradient-boosted trees: each round fits the gradient of the loss so far."""

    traits = Traits(
        role="learner",
        tasks=SUPERVISED,
        weighting="approximate",
        predict_cost="tiny",
        truncatable=True,
        keeps=ANY_REQUIREMENT,
    )

    kind: Literal["gradient_boosting"] = "gradient_boosting"
    n_estimators: Estimators = 100
    learning_rate: float = Field(0.1, gt=0, le=100)
    max_leaf_nodes: int | None = Field(
        None,
        ge=2,
        le=MAX_LEAVES,
        description="Default: 31, and up to 160 for more than two classes.",
    )
    max_depth: Count | None = None
    min_samples_leaf: Count | None = Field(None, description="Default: 20, less on small tables.")
    max_features: Literal["sqrt", "log2"] | Share = Field(
        1.0, description="The share of the features that each tree may use."
    )
    max_bins: int = Field(255, ge=2, le=4095)
    subsample: Share = 1.0
    l2_regularization: float | None = Field(
        None,
        ge=0,
        le=1e9,
        description="Default: 0, or 0.05 for many classes. Rare classes and the losses poisson, "
        "tweedie and gamma get more, in proportion to the noise.",
    )
    extra_trees: bool = Field(False, description="Draw each split's threshold at random.")
    symmetric: bool = Field(False, description="Use one split for all the nodes of a level.")
    categories: Literal["partition", "one_hot"] = Field(
        "partition", description="Split a category's levels into two sets, or one from the rest."
    )
    combinations: int = Field(
        0,
        ge=0,
        le=MAX_COMBINATIONS,
        description="How many sums, differences, products and ratios of two numbers to add.",
    )
    target_statistics: bool = Field(True, description="Learn from those of identifiers.")
    early_stopping: bool = False
    validation_fraction: ProperShare = 0.1
    n_iter_no_change: Count = 20
    loss: Loss | None = Field(None, description="Default: log_loss or squared_error.")
    quantile: ProperShare = 0.5
    tweedie_power: float = Field(1.5, gt=1, lt=2, description="Poisson is 1, and gamma 2.")

    def base_learner(self, task: Task) -> Tree:
        leaves = self.max_leaf_nodes or DEFAULT_LEAVES
        return Tree(max_depth=min(self.max_depth or 99, (leaves - 1).bit_length()))
