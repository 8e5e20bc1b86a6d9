"""The audit log: who changed what, and why."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from tutti.spec.base import Extensible, Response

AuditAction = Literal[
    "dataset.create",
    "dataset.delete",
    "job.submit",
    "job.cancel",
    "version.create",
    "version.delete",
    "model.delete",
    "alias.set",
    "alias.rollback",
    "alias.delete",
    "logging.set",
    "logging.delete",
    "outcomes.add",
    "key.create",
    "key.revoke",
]


class AuditRecord(Response):
    """One change."""

    at: datetime
    actor: str | None = Field(description="The name of the key that asked for it.")
    action: Extensible[AuditAction]
    subject: str | None = Field(description="The dataset's, job's or key's id, or the alias.")
    model: str | None
    version: int | None
    reason: str | None
