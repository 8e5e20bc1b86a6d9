"""The kinds that hold other specs, and `Spec`, the recursive union of all kinds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from tutti.spec.base import (
    Count,
    Folds,
    ProperShare,
    Rule,
    Share,
    Task,
)
from tutti.spec.boosting import LOG_LINK_LOSSES, GradientBoosting
from tutti.spec.detectors import IsolationForest
from tutti.spec.external import ColumnMember, VersionMember
from tutti.spec.kind import (
    ANY_REQUIREMENT,
    ANY_TASK,
    EXPOSURE_ONLY,
    SUPERVISED,
    BaseSpec,
    ClassWeighted,
    Estimators,
    Traits,
)
from tutti.spec.learners import Knn, Linear, Mlp, NaiveBayes, Svm
from tutti.spec.trees import ExtraTrees, RandomForest, Tree


class Bagging(ClassWeighted):
    """Copies of any base, each fitted on a random draw of rows and features."""

    traits = Traits(
        role="meta",
        tasks=ANY_TASK,
        weighting="approximate",
        predict_cost="low",
        truncatable=True,
        keeps=ANY_REQUIREMENT,
    )

    kind: Literal["bagging"] = "bagging"
    base: "Spec | Annotated[list[Spec], Field(min_length=1)]" = Tree()
    n_estimators: Estimators = 10
    max_samples: Count | Share | None = None
    max_features: Count | Share | None = None
    bootstrap: bool = True
    balance: bool = False
    combine: Rule = "average"

    @property
    def bases(self) -> "list[Spec]":
        """`base` as a list. Members take its specs in turn."""
        return self.base if isinstance(self.base, list) else [self.base]

    def base_learner(self, task: Task) -> "Spec":
        return self.bases[0]


class AdaBoost(ClassWeighted):
    """Members fitted in turn, each with more weight on the rows that earlier ones got wrong."""

    traits = Traits(
        role="learner",
        tasks=SUPERVISED,
        weighting="approximate",
        predict_cost="low",
        truncatable=True,
        keeps=EXPOSURE_ONLY,
    )

    kind: Literal["adaboost"] = "adaboost"
    base: "Spec | None" = Field(None, description="Default: a stump, or depth 3 for regression.")
    n_estimators: Estimators = 50
    learning_rate: float = Field(1.0, gt=0, le=100)

    def base_learner(self, task: Task) -> "Spec":
        return self.base or Tree(max_depth=1 if task == "classification" else 3)


class Temporal(BaseSpec):
    """A base whose fit takes account of a time among the features."""

    time: str = Field(description="A column of dates or numbers.")
    base: "Spec" = GradientBoosting()

    def base_learner(self, task: Task) -> BaseSpec:
        return self.base.base_learner(task) or self.base


class Detrended(Temporal):
    """A straight line in time, which continues into the future, and a base for its residuals."""

    traits = Traits(
        role="meta",
        tasks=frozenset({"regression"}),
        weighting="approximate",
        predict_cost="tiny",
        truncatable=False,
        keeps=ANY_REQUIREMENT - {"monotone"},
    )

    kind: Literal["detrended"] = "detrended"

    @model_validator(mode="after")
    def _base_can_fit_residuals(self) -> Self:
        for _, part in walk(self.base):
            if part.traits.role == "external":
                raise ValueError(f"a '{part.kind}' predicts the target, not the trend's residuals")
            if (loss := getattr(part, "loss", None)) in LOG_LINK_LOSSES:
                raise ValueError(f"the loss '{loss}' cannot fit residuals, which may be negative")
        return self


class RecencyWeighted(Temporal):
    """A base that is fitted with more weight on later rows."""

    traits = Traits(
        role="meta",
        tasks=SUPERVISED,
        weighting="approximate",
        predict_cost="tiny",
        truncatable=False,
        keeps=ANY_REQUIREMENT,
    )

    kind: Literal["recency_weighted"] = "recency_weighted"
    half_life: float = Field(
        0.25, ge=1e-6, le=1, description="The share of the rows over which the weight halves."
    )


class HeterogeneousEnsemble(BaseSpec):
    """An ensemble of members that are each given their own spec."""

    members: "list[Spec]" = Field([RandomForest(), GradientBoosting(), Linear()], min_length=1)

    def base_learner(self, task: Task) -> "Spec":
        return self.members[0]


class Voting(HeterogeneousEnsemble):
    """Members fitted on all rows, and combined by a fixed rule and weights."""

    traits = Traits(
        role="meta",
        tasks=ANY_TASK,
        weighting="approximate",
        predict_cost="low",
        truncatable=False,
        keeps=ANY_REQUIREMENT,
    )

    kind: Literal["voting"] = "voting"
    weights: list[Annotated[float, Field(ge=0, le=1e12)]] | None = None
    combine: Rule = "average"

    @model_validator(mode="after")
    def _one_weight_a_member(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.members):
            raise ValueError(
                f"there are {len(self.members)} members but {len(self.weights)} weights; "
                "give one weight a member"
            )
        if self.weights is not None and not any(self.weights):
            raise ValueError("every weight is 0; give at least one member a positive weight")
        return self


class LearnedEnsemble(HeterogeneousEnsemble):
    """An ensemble whose combination is learned from its members' out-of-fold predictions."""

    traits = Traits(
        role="meta",
        tasks=SUPERVISED,
        weighting="approximate",
        predict_cost="low",
        truncatable=False,
        keeps=ANY_REQUIREMENT,
    )

    refit: bool = Field(True, description="False keeps and averages the fold models.")
    folds: Folds | None = Field(None, description="Default: the job's own folds.")
    holdout: ProperShare | None = Field(None, description="One held-out share in place of folds.")
    max_samples: Count | None = Field(None, description="The most rows that one fit learns from.")

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.folds is not None and self.holdout is not None:
            raise ValueError("both 'folds' and 'holdout' are set; give one of them")
        return self


class Blending(LearnedEnsemble):
    """A weighted average, with weights chosen on the members' out-of-fold predictions."""

    kind: Literal["blending"] = "blending"
    pooling: Literal["mean", "product"] = Field(
        "mean", description="'product' is logarithmic pooling of probabilities, and is calibrated."
    )
    calibrate: bool = Field(False, description="Fit a temperature to a mean of probabilities.")
    combine: Rule = "average"


class Stacking(LearnedEnsemble):
    """A meta-learner, fitted on the members' out-of-fold predictions."""

    traits = replace(LearnedEnsemble.traits, keeps=EXPOSURE_ONLY)

    kind: Literal["stacking"] = "stacking"
    meta: "Spec" = Linear()
    passthrough: bool = False


class Auto(BaseSpec):
    """A search within the time limit, which ends in a blend or stack of the members that help."""

    traits = Traits(
        role="search",
        tasks=ANY_TASK,
        weighting="approximate",
        predict_cost="low",
        truncatable=False,
        keeps=ANY_REQUIREMENT,
    )

    kind: Literal["auto"] = "auto"
    max_latency_us: float | None = Field(None, gt=0)


Spec = Annotated[
    Tree
    | Linear
    | Svm
    | NaiveBayes
    | Knn
    | Mlp
    | Bagging
    | RandomForest
    | ExtraTrees
    | AdaBoost
    | GradientBoosting
    | Detrended
    | RecencyWeighted
    | Voting
    | Blending
    | Stacking
    | IsolationForest
    | ColumnMember
    | VersionMember
    | Auto,
    Field(discriminator="kind"),
]

SPEC_CLASSES: dict[str, type[Spec]] = {
    cls.model_fields["kind"].default: cls for cls in get_args(get_args(Spec)[0])
}
"""Every class of the union, by its `kind`."""

NESTING_FIELDS = ("base", "members", "meta")

for _recursive in (
    Bagging,
    AdaBoost,
    Temporal,
    Detrended,
    RecencyWeighted,
    HeterogeneousEnsemble,
    Voting,
    LearnedEnsemble,
    Blending,
    Stacking,
):
    _recursive.model_rebuild()


def children(spec: Spec) -> Iterator[tuple[str, Spec]]:
    """Yield the specs directly inside `spec`, each with its JSON pointer relative to `spec`."""
    for field in NESTING_FIELDS:
        inner = getattr(spec, field, None)
        if isinstance(inner, list):
            yield from ((f"/{field}/{index}", child) for index, child in enumerate(inner))
        elif inner is not None:
            yield f"/{field}", inner


def map_children(spec: Spec, change: Callable[[Spec], Spec]) -> Spec:
    """Return `spec` with `change` applied to each spec directly inside it."""
    update = {
        field: [change(child) for child in inner] if isinstance(inner, list) else change(inner)
        for field in NESTING_FIELDS
        if (inner := getattr(spec, field, None)) is not None
    }
    return spec.model_copy(update=update)


def walk(spec: Spec, pointer: str = "/ensemble") -> Iterator[tuple[str, Spec]]:
    """Yield `spec` and everything nested in it, parents first, each with its JSON pointer."""
    yield pointer, spec
    for step, child in children(spec):
        yield from walk(child, pointer + step)


def learners_in(spec: Spec) -> Iterator[Spec]:
    """Yield the specs that read the table: `spec` itself, or those that it is made of."""
    if not isinstance(spec, HeterogeneousEnsemble) or (
        isinstance(spec, Stacking) and spec.passthrough
    ):
        yield spec
    if isinstance(spec, HeterogeneousEnsemble):
        for member in spec.members:
            yield from learners_in(member)
