"""Reading the audit log. Each service writes to it within its own transactions."""

from dataclasses import dataclass

from tutti.schemas.audit import AuditRecord
from tutti.spec.base import Page
from tutti.storage.db.database import Database


@dataclass(frozen=True)
class AuditService:
    """Lists changes. They outlive what they changed, so an unknown model is not an error."""

    _database: Database

    def page(
        self, limit: int, cursor: str | None, *, model: str | None = None, with_keys: bool = True
    ) -> Page[AuditRecord]:
        """Return a page of changes, newest first."""
        with self._database.read() as tx:
            return tx.audit.page(limit, cursor, model=model, with_keys=with_keys)
