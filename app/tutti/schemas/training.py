"""The request for a training job."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tutti.spec.base import Folds, Label, Metric, ModelName, ProperShare, Request, Seed, Share, Task
from tutti.spec.ensembles import Auto, Spec

Cost = Annotated[float, Field(gt=0, le=1e12)]
Direction = Annotated[int, Field(ge=-1, le=1)]
Tag = Annotated[str, Field(min_length=1, max_length=200)]
Tags = Annotated[dict[Tag, Tag], Field(max_length=50)] | Annotated[list[Tag], Field(max_length=50)]
Levels = Annotated[
    list[ProperShare],
    Field(min_length=1, max_length=25),
    AfterValidator(lambda levels: sorted(set(levels))),
]


class Validation(Request):
    """How rows are held out to score the model. `group` and `time` name columns."""

    method: Literal["auto", "kfold", "holdout", "none"] = "auto"
    folds: Folds | None = None
    fraction: ProperShare | None = None
    group: str | None = None
    # Generators name a union after its title, and Go's has a Time already.
    time: str | Annotated[list[str], Field(min_length=1)] | None = Field(None, title="Time Columns")

    @property
    def time_columns(self) -> list[str]:
        """The columns that order the rows in time, if any."""
        return [self.time] if isinstance(self.time, str) else self.time or []


class Costs(Request):
    """The costs of the two errors of binary classification, which set the threshold."""

    false_negative: Cost = 1.0
    false_positive: Cost = 1.0


class LearningTask(Request):
    """What is to be learned from which rows: the part that training and analyses share."""

    dataset: str = Field(description="An id, or a name (its newest upload).")
    target: str | None = None
    task: Task | None = None
    features: Annotated[list[str], Field(min_length=1)] | None = None
    exclude: list[str] = Field(default_factory=list)
    weight: str | None = None
    validation: Validation = Validation()
    metric: Metric | None = None
    positive: Label | None = None
    seed: Seed = 0


class TrainingRequest(LearningTask):
    """Train an ensemble on a dataset, as the next version of `model`."""

    model: ModelName
    ensemble: Spec = Auto()
    monotone: dict[str, Direction] | None = Field(
        None, description="By column: 1 if the prediction may only rise with it, -1 only fall."
    )
    exposure: str | None = Field(None, description="A column that predictions are proportional to.")
    quantiles: Levels | None = Field(None, description="Levels to predict, beside the median.")
    costs: Costs | None = None
    min_precision: Share | None = None
    time_limit: float | None = Field(None, gt=0, le=7 * 86400)
    promote: bool | Literal["if_better"] | None = None
    description: str | None = Field(None, max_length=5000, description="What it is for, and why.")
    tags: Tags | None = Field(None, description="Labels, or names with values.")
