"""The model card, which is stored inside the artifact, and a running job's progress."""

from typing import Annotated, Literal

from pydantic import Field

from tutti.schemas.training import Validation
from tutti.spec.base import Extensible, Label, Metric, Metrics, Response, Task
from tutti.spec.ensembles import Spec


class MemberScore(Response):
    """One member's weight in the ensemble, and its own held-out metrics."""

    name: str
    weight: float | None = None
    metrics: Metrics = Field(default_factory=dict)
    seconds: float | None = None


class InputColumn(Response):
    """A column that a model reads."""

    name: str
    type: str
    levels: list[Label] | None = Field(None, description="A category's commonest levels.")
    spellings: list[str] | None = Field(None, description="A boolean's words for false and true.")


class ValidationCheck(Response):
    """How far random folds understate the error on later rows, or on new values of a column."""

    kind: Extensible[Literal["time", "group"]]
    column: str
    error_ratio: float = Field(description="That error over the error under random folds.")


class Imported(Response):
    """In place of a spec: the model was fitted by another library."""

    kind: Literal["imported"] = "imported"
    library: str
    method: str = Field(description="The library's name for its objective, or its estimator.")


class ModelCard(Response):
    """What a model predicts from which columns, how it was trained, and how it scored."""

    task: Task
    target: str | None
    ensemble: Annotated[Spec | Imported, Field(discriminator="kind")]
    seed: int
    validation: Validation
    metric: Metric | None
    dataset_hash: str
    rows_used: int
    libraries: dict[str, str]
    columns: list[InputColumn]
    classes: list[Label] | None
    positive: Label | None
    threshold: float | None
    metrics: Metrics
    fold_metrics: list[Metrics]
    members: list[MemberScore]
    latency_us: float = Field(description="The measured time to predict one row in process.")
    truncated: bool
    notes: list[str]
    description: str | None = None
    tags: dict[str, str] | list[str] | None = None
    monotone: dict[str, int] | None = None
    exposure: str | None = None
    quantiles: list[float] | None = None
    folds_hash: str | None = Field(
        None, description="Versions that share it were scored on the same rows in the same way."
    )
    validation_checks: list[ValidationCheck] = Field(default_factory=list)

    @property
    def has_trees_per_class(self) -> bool:
        """Whether its boosters grew a tree for each class, as LightGBM did for release 0.1.0."""
        return "lightgbm" in self.libraries and len(self.classes or ()) > 2


class Progress(Response):
    """How far a running job is."""

    share: float
    stage: str
    leaderboard: list[MemberScore] = Field(default_factory=list)
