"""Prediction requests and their responses."""

from typing import Any, Literal

from pydantic import Field

from tutti.schemas.datasets import ReadOptions, Repeatable
from tutti.spec.base import Label, Request, Response, Rule

OutputFormat = Literal["json", "csv", "arrow", "parquet"]

MEDIA_TYPES: dict[OutputFormat, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "arrow": "application/vnd.apache.arrow.file",
    "parquet": "application/vnd.apache.parquet",
}
MODEL_HEADER = "tutti-model"
VERSION_HEADER = "tutti-version"
WARNINGS_HEADER = "tutti-warnings"
"""A reply that is a table carries these. The warnings are a JSON list."""


class PredictionQuery(ReadOptions):
    """The query string of a prediction."""

    version: str | None = Field(None, description="A number or an alias. Default: `live`.")
    combine: Rule | None = Field(None, description="Another rule over the same members.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="The probability from which the positive class is predicted."
    )
    keep: Repeatable = Field(default_factory=list, description="Input columns to echo.")
    members: bool = Field(False, description="Add each member's own prediction.")
    interval: float | None = Field(
        None, gt=0, lt=1, description="Add intervals or label sets that cover this share."
    )
    explain: bool = Field(False, description="Add each column's contribution.")
    monitor: bool = Field(
        True, description="False keeps a trial out of traffic, drift and the log."
    )


class PredictionRequest(Request):
    """The rows to predict for, as either `rows` or `columns`."""

    rows: list[dict[str, Any]] | None = None
    columns: dict[str, list[Any]] | None = None


class MemberPredictions(Response):
    """One member's own prediction for each row."""

    name: str
    weight: float | None
    predictions: list[Label | None]


class Explanation(Response):
    """One row's Shapley values: each column's contribution, on top of `base`."""

    base: float
    contributions: dict[str, float]


class Predictions(Response):
    """A prediction for each row. Fields that the task or query does not call for are left out."""

    model_config = Response.model_config | {"json_schema_serialization_defaults_required": False}

    model: str
    version: int
    predictions: list[Label | None]
    classes: list[Label] | None = None
    probabilities: list[list[float]] | None = None
    scores: list[float] | None = None
    quantiles: dict[str, list[float]] | None = None
    members: list[MemberPredictions] | None = None
    intervals: list[list[float]] | None = None
    sets: list[list[Label]] | None = None
    explanations: list[Explanation] | None = None
    kept: dict[str, list[Any]] | None = None
    warnings: list[str] | None = None
