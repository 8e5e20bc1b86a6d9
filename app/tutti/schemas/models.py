"""Models, their versions and their aliases."""

import csv
from datetime import datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from tutti.schemas.card import Imported, ModelCard
from tutti.schemas.training import Validation
from tutti.spec.base import (
    Extensible,
    Metric,
    Metrics,
    Page,
    Request,
    Response,
    Task,
    VersionNumber,
)
from tutti.spec.reported import ReportedSpec

LIVE = "live"

AliasAction = Literal["set", "rollback", "train", "import", "delete"]
Reason = Annotated[str | None, Field(max_length=1000, description="Kept in the audit log.")]


class Canary(Request):
    """A version that is to answer a share of an alias's requests."""

    version: VersionNumber
    share: float = Field(ge=0, le=1)


class AliasRoute(Request):
    """Where an alias sends its requests."""

    version: VersionNumber
    canary: Canary | None = None
    shadow: VersionNumber | None = None

    @property
    def versions(self) -> dict[str, int]:
        """Every version that it names, by JSON pointer."""
        named = {
            "/version": self.version,
            "/canary/version": self.canary.version if self.canary else None,
            "/shadow": self.shadow,
        }
        return {pointer: number for pointer, number in named.items() if number is not None}


class AliasRequest(AliasRoute):
    """A route for an alias to take."""

    reason: Reason = None
    force: bool = Field(
        False, description="Allow another task, target, classes, quantiles or exposure."
    )
    from_version: VersionNumber | None = Field(
        None, description="Refuse a change unless the alias points at this version."
    )

    @property
    def route(self) -> AliasRoute:
        """The route alone."""
        return AliasRoute(version=self.version, canary=self.canary, shadow=self.shadow)


class RollbackRequest(Request):
    """The optional body of a rollback."""

    reason: Reason = None
    from_version: VersionNumber | None = Field(None, description="Refuse unless this is live.")


class CanaryInfo(Response):
    """A version that answers a share of an alias's requests."""

    version: int
    share: float


class Alias(Response):
    """Where an alias points, and since when."""

    model: str
    alias: str
    version: int
    canary: CanaryInfo | None = None
    shadow: int | None = None
    updated_at: datetime

    @property
    def route(self) -> AliasRoute:
        """The route in force."""
        return AliasRoute.model_validate(self.model_dump(include=set(AliasRoute.model_fields)))


class AliasChange(Alias):
    """One entry of an alias's history. A deletion shows the route that it ended."""

    action: Extensible[AliasAction]
    actor: str | None = Field(description="The name of the key that asked for it.")
    reason: str | None


class AliasHistory(Page[AliasChange]):
    """An alias's changes, newest first."""

    rollback_to: int | None = Field(description="For `live`: the version that a rollback gives.")


class ImportOptions(Request):
    """The query of an import. The last three fields are for other libraries' models."""

    # A query holds only text, which has to be converted.
    model_config = ConfigDict(strict=False)

    promote: bool | None = Field(None, description="Default: only a first version.")
    force: bool = Field(False, description="Promote even if that changes what callers get.")
    reason: Reason = None
    classes: str | None = Field(
        None, description="The labels in the order of the model's probabilities, as a CSV line."
    )
    dataset: str | None = Field(
        None, description="Held-out rows, for scores, intervals, explanations and drift."
    )
    target: str | None = Field(None, description="The column that the model predicts.")

    @property
    def labels(self) -> list[str] | None:
        """`classes`, split at the commas that are not in quotes."""
        if self.classes is None:
            return None
        return next(csv.reader(self.classes.splitlines(), skipinitialspace=True), [])


class VersionSummary(Response):
    """A version, as its model lists it."""

    version: int
    kind: str
    task: Extensible[Task]
    target: str | None = None
    metric: Extensible[Metric] | None = None
    metrics: Metrics
    folds_hash: str | None = None
    latency_us: float
    created_at: datetime


class Version(ModelCard):
    """A published model: its card, readable by older clients too, and where it came from."""

    task: Extensible[Task]
    ensemble: Imported | ReportedSpec = Field(union_mode="left_to_right")  # type: ignore[assignment]
    validation: Extensible[Validation]
    metric: Extensible[Metric] | None
    model: str
    version: int
    aliases: list[str]
    job: str | None
    dataset: str | None
    artifact_bytes: int
    created_at: datetime


class DefaultName(Response):
    """The name for a model that its user has not named."""

    name: str


class ModelInfo(Response):
    """A model, with its versions and aliases."""

    name: str
    versions: list[VersionSummary]
    aliases: dict[str, Alias]
    created_at: datetime
