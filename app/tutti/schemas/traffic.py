"""Recent traffic to a model's versions: volume, latency, drift and shadow agreement."""

from pydantic import Field

from tutti.spec.base import Response


class Latency(Response):
    """Milliseconds from receiving a whole body to having the whole response."""

    mean: float
    p50: float
    p95: float
    p99: float


class DriftReport(Response):
    """How far served values have moved from those of training."""

    drift: float | None = Field(
        description="The population stability index against the training data, less what chance "
        "alone would give. Null until enough rows have come."
    )
    recent_drift: float | None = Field(description="The same for the latest rows alone.")
    drifted: bool = Field(description="Whether either is clearly above 0.2.")


class ColumnTraffic(DriftReport):
    """How one input column's served values compare with its training values."""

    name: str
    missing_rate: float
    training_missing_rate: float | None = Field(
        description="Null, like the drift, for a version imported without a dataset."
    )
    unseen_rate: float = Field(description="The share of rows with a level that training lacked.")
    out_of_range_rate: float = Field(description="The share far outside the training range.")


class ShadowTraffic(Response):
    """This version as a shadow, beside the version that answered."""

    against: int
    rows: int
    disagreement: float | None = Field(description="The share of rows with another prediction.")
    mean_difference: float | None = Field(
        description="For regression: the mean absolute difference."
    )
    failures: int = Field(description="Requests that this version could not read.")


class VersionTraffic(Response):
    """One version's recent traffic."""

    version: int
    requests: int
    rows: int
    latency_ms: Latency | None
    columns: list[ColumnTraffic]
    predictions: DriftReport
    shadow: list[ShadowTraffic]


class ModelTraffic(Response):
    """The traffic of each of a model's versions over the last `hours`."""

    model: str
    hours: int
    versions: list[VersionTraffic]
