"""The prediction log, outcomes, live accuracy and retraining."""

import datetime
from typing import Annotated, Literal

from pydantic import Field

from tutti.schemas.models import Reason
from tutti.spec.base import Extensible, Metrics, Request, Response

DEFAULT_KEEP_DAYS, MAX_KEEP_DAYS = 30, 3650


class LoggingRequest(Request):
    """Keep a model's requests and answers."""

    id_column: Annotated[str, Field(min_length=1, max_length=1000)] = Field(
        description="The column of a request's rows by which outcomes find them."
    )
    keep_days: int | None = Field(
        None,
        ge=1,
        le=MAX_KEEP_DAYS,
        description=f"Default: {DEFAULT_KEEP_DAYS} for a new log, and otherwise what it has.",
    )
    reason: Reason = None


class Logging(Response):
    """A model's prediction log: its settings, what it holds, and what it has missed."""

    model: str
    id_column: str
    keep_days: int
    rows: int = Field(description="Stored answers, shadows' among them.")
    outcomes: int = Field(description="Stored outcomes, replaced ones among them.")
    bytes: int
    dropped_rows: int = Field(description="Rows that were answered, but could not be logged.")
    rows_without_id: int = Field(description="Logged rows that no outcome can find.")


class OutcomeCounts(Response):
    """What became of the rows of a table of outcomes."""

    matched: int = Field(description="Rows whose id is in the log.")
    unmatched: int = Field(description="Other rows. They count once their id is logged.")
    skipped: int = Field(description="Rows with no id or no outcome, which are not stored.")


class DayAccuracy(Response):
    """The scores of the predictions that were made on one day, in UTC."""

    day: datetime.date
    rows: int
    metrics: Metrics


class OutcomeComparison(Response):
    """A version against the live one. `improvement` is positive where the version is better."""

    live_version: int
    metric: str
    paired: bool = Field(
        description="True: both predicted the same rows, as a shadow does. False: each predicted "
        "its own share of the same period, as a canary does."
    )
    rows: int
    live_rows: int
    live: float
    candidate: float
    improvement: float
    improvement_low: float = Field(description="The ends of a 95% confidence interval.")
    improvement_high: float
    verdict: Extensible[Literal["better", "worse", "undecided"]]


class VersionAccuracy(Response):
    """A version's scores on the outcomes of its logged predictions."""

    version: int
    rows: int = Field(description="The ids that have both a prediction and an outcome.")
    scored_rows: int = Field(description="Fewer than `rows` if the scores are of a sample.")
    metrics: Metrics
    expected_metrics: Metrics = Field(description="Its held-out scores from training.")
    days: list[DayAccuracy]
    comparison: OutcomeComparison | None = None


class ModelAccuracy(Response):
    """The live accuracy of each version that has logged predictions."""

    model: str
    days: int
    versions: list[VersionAccuracy]


class LiveError(Response):
    """A version's recent error and the one that training promised. Lower is always better."""

    model: str
    version: int
    metric: str
    error: float
    expected: float | None


class RetrainRequest(Request):
    """Repeat the live version's training request on newer data."""

    dataset: str | None = Field(
        None, description="Default: the newest upload of the name that it was trained on."
    )
    include_outcomes: bool = Field(False, description="Add the logged rows that have an outcome.")
    promote: bool | Literal["if_better"] = "if_better"
    reason: Reason = None
