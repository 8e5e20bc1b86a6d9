"""Jobs, as users see them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from tutti.schemas.card import MemberScore, ValidationCheck
from tutti.schemas.training import Validation
from tutti.spec.base import (
    Extensible,
    Label,
    Metrics,
    ProblemDetails,
    Request,
    Response,
    Task,
    VersionNumber,
)

JobKind = Literal["training", "batch", "analysis"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ENDED: tuple[JobStatus, ...] = ("succeeded", "failed", "cancelled")


class BatchRequest(Request):
    """Predict for every row of a stored dataset, into a new dataset."""

    dataset: str
    model: str
    version: VersionNumber | str | None = Field(None, description="A number or an alias.")
    keep: list[str] = Field(default_factory=list)
    interval: float | None = Field(None, gt=0, lt=1, description="As in a prediction.")
    explain: bool = Field(False, description="As in a prediction, but for any number of rows.")


class LiveComparison(Response):
    """The new version against the live one, on the same held-out rows."""

    metric: str
    rows: int
    live_version: int
    live: float | None
    candidate: float | None
    promoted: bool
    reason: str


class JobState(Response):
    """Where a job stands in the queue."""

    id: str
    kind: Extensible[JobKind]
    status: Extensible[JobStatus]
    queue_position: int | None = Field(
        default=None,
        description="While queued: its place among the queued jobs, from 1 for the oldest.",
    )
    progress: float = 0.0
    stage: str | None = None
    leaderboard: list[MemberScore] = Field(default_factory=list)
    error: ProblemDetails | None = None
    attempts: int = 0
    dataset: str
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None


class JobDetails(Response):
    """What a job sets out to do and, once it has succeeded, what came of it."""

    analysis: str | None = Field(None, description="The `kind` of an analysis.")
    model: str | None = None
    version: int | None = None
    live: bool | None = Field(None, description="Whether the version went live when published.")
    task: Extensible[Task] | None = None
    target: str | None = None
    description: str | None = None
    tags: dict[str, str] | list[str] | None = None
    features: list[str] = Field(default_factory=list)
    rows_used: int | None = None
    notes: list[str] = Field(default_factory=list)
    validation: Extensible[Validation] | None = Field(
        None, description="What was used, with a detected `time` filled in."
    )
    validation_checks: list[ValidationCheck] = Field(default_factory=list)
    metrics: Metrics | None = None
    fold_metrics: list[Metrics] | None = None
    positive: Label | None = Field(None, description="Of two classes, the positive one.")
    threshold: float | None = None
    members: list[MemberScore] = Field(default_factory=list)
    truncated: bool = False
    comparison: LiveComparison | None = None
    result: dict[str, Any] | None = None


class Job(JobDetails, JobState):
    """A training, batch or analysis job."""

    @property
    def ended(self) -> bool:
        """Whether the job is over, even under a status from a newer release."""
        return self.status in ENDED or self.finished_at is not None
