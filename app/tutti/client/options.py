"""The keyword options of the client's methods. The service checks their values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:  # The command line imports this module at every start.
    from tutti.data.cells import ColumnType
    from tutti.schemas.training import Costs, Validation
    from tutti.spec.base import Label, Metric, Rule, Task


class ReadArgs(TypedDict, total=False):
    """How a file is read: the fields of `ReadOptions`. Each is detected when left out."""

    header: bool
    delimiter: str
    decimal: Literal[".", ","]
    encoding: str
    sheet: str | int
    dayfirst: bool
    missing: Sequence[str | float]
    literal: Sequence[str]
    types: Mapping[str, ColumnType] | Sequence[str]


class PredictArgs(ReadArgs, total=False):
    """What a prediction returns: the fields of `PredictionQuery`."""

    combine: Rule
    threshold: float
    keep: Sequence[str]
    members: bool
    interval: float
    explain: bool
    monitor: bool


class TrainArgs(TypedDict, total=False):
    """What is trained, and how it is validated: the fields of `TrainingRequest`."""

    target: str
    task: Task
    features: Sequence[str]
    exclude: Sequence[str]
    weight: str
    validation: Validation | Mapping[str, Any]
    metric: Metric
    positive: Label
    monotone: Mapping[str, int]
    exposure: str
    quantiles: Sequence[float]
    costs: Costs | Mapping[str, float]
    min_precision: float
    time_limit: float
    seed: int
    promote: bool | Literal["if_better"]
    description: str
    tags: Mapping[str, str] | Sequence[str]


def as_query(options: Mapping[str, Any]) -> dict[str, str | list[str]]:
    """Convert options to query parameters. One with several values is repeated."""
    return {name: _texts(value) for name, value in options.items() if value is not None}


def without_none(**options: Any) -> dict[str, Any]:
    """Return the options that were given, so that the others keep the service's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def csv_line(labels: Sequence[Label]) -> str:
    """Return labels as one line of CSV, with booleans as JSON writes them."""
    texts = (label if isinstance(label, str) else str(label).lower() for label in labels)
    return ",".join('"' + text.replace('"', '""') + '"' for text in texts)


def _texts(value: Any) -> str | list[str]:
    if isinstance(value, Mapping):
        return [f"{column}:{kind}" for column, kind in value.items()]
    if isinstance(value, list | tuple | set):
        return [str(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)
