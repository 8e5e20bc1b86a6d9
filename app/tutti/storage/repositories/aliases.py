"""Rows of aliases: an append-only log of their changes, of which the newest is in force."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import RowMapping, Select, func, insert, select, tuple_

from tutti.schemas.audit import AuditAction
from tutti.schemas.models import Alias, AliasAction, AliasChange, AliasRoute
from tutti.spec.base import Page
from tutti.storage.db.schema import aliases
from tutti.storage.repositories.audit import AuditRepository
from tutti.storage.repositories.base import Now, Repository, next_number

_NEWEST = select(aliases.c.model, aliases.c.alias, func.max(aliases.c.step)).group_by(
    aliases.c.model, aliases.c.alias
)
_IN_FORCE = (
    select(aliases)
    .where(tuple_(aliases.c.model, aliases.c.alias, aliases.c.step).in_(_NEWEST))
    .where(aliases.c.action != "delete")
    .order_by(aliases.c.alias)
)
_AUDITED_AS: dict[AliasAction, AuditAction] = {
    "set": "alias.set",
    "train": "alias.set",
    "import": "alias.set",
    "rollback": "alias.rollback",
    "delete": "alias.delete",
}


@dataclass(frozen=True)
class ChangeCause:
    """What changed an alias, under which key's name, and why."""

    action: AliasAction
    actor: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class HistoryStep:
    """A route that an alias has had, linked to the step that a rollback goes to from there."""

    route: AliasRoute
    previous: int | None


class AliasRepository(Repository):
    """Queries of the log of aliases. None updates or deletes a row; each change is audited."""

    def in_force(self) -> list[Alias]:
        """Return every alias of every model."""
        return [_alias(row) for row in self._all(_IN_FORCE)]

    def of(self, model: str) -> list[Alias]:
        """Return a model's aliases."""
        return [_alias(row) for row in self._all(_IN_FORCE.filter_by(model=model))]

    def get(self, model: str, alias: str) -> Alias | None:
        """Return an alias, or None if it was never set or has been deleted."""
        row = self._current(model, alias)
        return None if row is None else _alias(row)

    def history(self, model: str, alias: str, limit: int, cursor: str | None) -> Page[AliasChange]:
        """Return a page of an alias's changes, newest first."""
        return self._page(_log(model, alias), aliases.c.step, limit, cursor, _change)

    def earlier_steps(self, model: str, alias: str) -> list[HistoryStep]:
        """Return the steps that rollbacks can still return to, nearest first."""
        current = self._current(model, alias)
        rows = {row["step"]: row for row in self._all(_log(model, alias))}
        steps = []
        row = current and rows.get(current["previous"])
        while row:
            steps.append(HistoryStep(AliasRoute.model_validate_json(row["route"]), row["previous"]))
            row = rows.get(row["previous"])
        return steps

    def append(self, model: str, alias: str, route: AliasRoute, cause: ChangeCause) -> Alias:
        """Record a change. The next rollback undoes it."""
        current = self._current(model, alias)
        return self._insert(model, alias, route, cause, current["step"] if current else None)

    def return_to(self, model: str, alias: str, step: HistoryStep, cause: ChangeCause) -> Alias:
        """Record a rollback to `step`. The next rollback goes on from there."""
        return self._insert(model, alias, step.route, cause, step.previous)

    def _current(self, model: str, alias: str) -> RowMapping | None:
        row = self._first(_log(model, alias).order_by(aliases.c.step.desc()).limit(1))
        return None if row is None or row["action"] == "delete" else row

    def _insert(
        self, model: str, alias: str, route: AliasRoute, cause: ChangeCause, previous: int | None
    ) -> Alias:
        AuditRepository(self.connection).record(
            _AUDITED_AS[cause.action],
            cause.actor,
            cause.reason,
            subject=alias,
            model=model,
            version=route.version,
        )
        statement = insert(aliases).values(
            model=model,
            alias=alias,
            step=next_number(aliases.c.step, aliases.c.model == model, aliases.c.alias == alias),
            route=route.model_dump_json(),
            updated_at=Now(),
            previous=previous,
            **asdict(cause),
        )
        return _alias(self._one(statement.returning(aliases)))


def _log(model: str, alias: str) -> Select[Any]:
    return select(aliases).filter_by(model=model, alias=alias)


def _alias(row: RowMapping) -> Alias:
    return Alias.model_validate({**row, **json.loads(row["route"])})


def _change(row: RowMapping) -> AliasChange:
    return AliasChange.model_validate({**row, **json.loads(row["route"])})
