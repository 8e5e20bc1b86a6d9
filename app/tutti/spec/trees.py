"""Specs of the kinds that the tree grower fits."""

from typing import Annotated, Literal, Self

from pydantic import Field

from tutti.spec.base import Count, ProperShare, Rule, Share, Task
from tutti.spec.kind import EXPOSURE_ONLY, SUPERVISED, ClassWeighted, Estimators, Traits

MaxFeatures = Literal["auto", "sqrt", "log2"] | Count | Share | None


class TreeParameters(ClassWeighted):
    """The fields that shape one tree."""

    criterion: Literal["gini", "squared_error"] | None = Field(
        None, description="Gini impurity for classification, and squared error for regression."
    )
    max_depth: Count | None = None
    min_samples_split: Annotated[int, Field(ge=2, lt=2**31)] | Share = 2
    min_samples_leaf: Count | ProperShare = 1
    max_features: MaxFeatures = Field(
        "auto",
        description="Features tried at a split: a count, a share, or null for all. "
        "'auto' is 'sqrt' in a classification forest, and otherwise all.",
    )

    def resolved(self, auto: MaxFeatures = None) -> Self:
        """Return the spec with `auto` in place of a `max_features` of 'auto'."""
        is_auto = self.max_features == "auto"
        return self.model_copy(update={"max_features": auto}) if is_auto else self


class Tree(TreeParameters):
    """A single decision tree."""

    traits = Traits(
        role="learner",
        tasks=SUPERVISED,
        weighting="exact",
        predict_cost="low",
        truncatable=False,
        keeps=EXPOSURE_ONLY,
    )

    kind: Literal["tree"] = "tree"


class ForestParameters(TreeParameters):
    """The fields that random forests and extra trees share."""

    traits = Traits(
        role="learner",
        tasks=SUPERVISED,
        weighting="approximate",
        predict_cost="low",
        truncatable=True,
        keeps=EXPOSURE_ONLY,
    )

    n_estimators: Estimators = 100
    max_samples: Count | Share | None = None
    balance: bool = False
    combine: Rule = "average"

    def base_learner(self, task: Task) -> Tree:
        shape = {"max_depth", "min_samples_split", "min_samples_leaf", "class_weight"}
        return Tree(**self.model_dump(include=shape))


class RandomForest(ForestParameters):
    """Trees on bootstrap samples, with a random subset of the features at each split."""

    kind: Literal["random_forest"] = "random_forest"
    bootstrap: bool = True


class ExtraTrees(ForestParameters):
    """Extremely randomised trees: a forest whose split thresholds are drawn at random."""

    kind: Literal["extra_trees"] = "extra_trees"
    bootstrap: bool = False
