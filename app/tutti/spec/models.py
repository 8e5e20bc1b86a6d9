"""Models, their versions and their aliases."""

from datetime import datetime

from pydantic import Field

from tutti.spec.base import Metrics, Request, Response, Task, VersionNumber
from tutti.spec.card import Card

LIVE = "live"


class Canary(Request):
    version: VersionNumber
    share: float = Field(ge=0, le=1)


class Route(Request):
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


class Alias(Response):
    model: str
    alias: str
    version: int
    canary: Canary | None = None
    shadow: int | None = None
    updated_at: datetime

    @property
    def route(self) -> Route:
        return Route(version=self.version, canary=self.canary, shadow=self.shadow)


class VersionSummary(Response):
    version: int
    kind: str
    task: Task
    metrics: Metrics
    latency_us: float
    created_at: datetime


class Version(Card):
    model: str
    version: int
    aliases: list[str]
    job: str | None
    dataset: str | None
    artifact_bytes: int
    created_at: datetime


class ModelInfo(Response):
    name: str
    versions: list[VersionSummary]
    aliases: dict[str, Alias]
    created_at: datetime
