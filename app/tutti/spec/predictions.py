"""Prediction requests and their answers."""

from typing import Any

from tutti.spec.base import Label, Request, Response


class PredictionRequest(Request):
    """One of `rows` and `columns`."""

    rows: list[dict[str, Any]] | None = None
    columns: dict[str, list[Any]] | None = None


class MemberPredictions(Response):
    name: str
    weight: float | None
    predictions: list[Label | None]


class Explanation(Response):
    base: float
    contributions: dict[str, float]


class Predictions(Response):
    """Fields that the task or the query does not call for are left out."""

    model_config = Response.model_config | {"json_schema_serialization_defaults_required": False}

    model: str
    version: int
    predictions: list[Label | None]
    classes: list[Label] | None = None
    probabilities: list[list[float]] | None = None
    scores: list[float] | None = None
    members: list[MemberPredictions] | None = None
    intervals: list[list[float]] | None = None
    sets: list[list[Label]] | None = None
    explanations: list[Explanation] | None = None
    kept: dict[str, list[Any]] | None = None
    warnings: list[str] | None = None
