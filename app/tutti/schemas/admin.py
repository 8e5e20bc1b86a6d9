"""API keys and backups."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from tutti.spec.base import Extensible, Request, Response

Role = Literal["predict", "train", "admin"]
"""Each role may do all that the ones before it may."""


class KeyRequest(Request):
    """A key to create."""

    name: str = Field(min_length=1, max_length=100)
    role: Role = "predict"


class Key(Response):
    """An API key, without its secret."""

    id: str
    name: str
    role: Extensible[Role]
    created_at: datetime


class CreatedKey(Key):
    """A key that has just been created, with its secret."""

    key: str = Field(description="Shown once; only its hash is stored.")


class Identity(Response):
    """Who the service takes a request's sender for."""

    name: str = Field(description="The key's name, as the audit log records it.")
    role: Extensible[Role]
    roles: list[Extensible[Role]] = Field(description="Its role and the lower ones.")


class BackupSummary(Response):
    """What a backup holds."""

    datasets: int
    models: int
    versions: int
    jobs: int
    bytes: int
    left_out: list[str] = Field(
        default_factory=list, description="The datasets and versions whose files it lacks."
    )
