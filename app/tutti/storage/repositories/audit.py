"""Rows of the audit log, which are never updated or deleted."""

from sqlalchemy import insert, select

from tutti.schemas.audit import AuditAction, AuditRecord
from tutti.spec.base import Page
from tutti.storage.db.schema import audit
from tutti.storage.repositories.base import Now, Repository, next_number


class AuditRepository(Repository):
    """Appends to the audit log, and pages through it."""

    def record(
        self,
        action: AuditAction,
        actor: str | None,
        reason: str | None = None,
        *,
        subject: str | None = None,
        model: str | None = None,
        version: int | None = None,
    ) -> None:
        """Record a change that this transaction makes, so that both are stored or neither is."""
        what = {"action": action, "subject": subject, "model": model, "version": version}
        row = {"seq": next_number(audit.c.seq), "at": Now(), "actor": actor, "reason": reason}
        self._execute(insert(audit).values(row | what))

    def page(
        self, limit: int, cursor: str | None, *, model: str | None, with_keys: bool
    ) -> Page[AuditRecord]:
        """Return a page of the changes to one model, or to everything, newest first."""
        query = select(audit) if model is None else select(audit).filter_by(model=model)
        if not with_keys:
            query = query.where(~audit.c.action.startswith("key."))
        return self._page(
            query, audit.c.seq, limit, cursor, lambda row: AuditRecord.model_validate(dict(row))
        )
