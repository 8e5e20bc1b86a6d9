"""Rows of aliases, each a stack of the routes that it has had."""

from sqlalchemy import RowMapping, delete, func, insert, select, tuple_

from tutti.spec.models import Alias, Route
from tutti.storage.rows import Now, Rows, next_in
from tutti.storage.schema import aliases

_TOPS = select(aliases.c.model, aliases.c.alias, func.max(aliases.c.step)).group_by(
    aliases.c.model, aliases.c.alias
)
_IN_FORCE = (
    select(aliases)
    .where(tuple_(aliases.c.model, aliases.c.alias, aliases.c.step).in_(_TOPS))
    .order_by(aliases.c.alias)
)


class AliasRows(Rows):
    def in_force(self) -> list[Alias]:
        return [_alias(row) for row in self._all(_IN_FORCE)]

    def of(self, model: str) -> list[Alias]:
        return [_alias(row) for row in self._all(_IN_FORCE.filter_by(model=model))]

    def history(self, model: str, alias: str, limit: int | None = None) -> list[Alias]:
        """Newest first."""
        query = select(aliases).filter_by(model=model, alias=alias).order_by(aliases.c.step.desc())
        return [_alias(row) for row in self._all(query.limit(limit))]

    def push(self, model: str, alias: str, route: Route) -> Alias:
        step = next_in(aliases.c.step, aliases.c.model == model, aliases.c.alias == alias)
        statement = insert(aliases).values(
            model=model, alias=alias, step=step, route=route.model_dump_json(), updated_at=Now()
        )
        return _alias(self._one(statement.returning(aliases)))

    def cut(self, model: str, alias: str, keep: int = 0) -> None:
        """Drop all but the oldest `keep` routes."""
        self._changes(
            delete(aliases).filter_by(model=model, alias=alias).where(aliases.c.step > keep)
        )


def _alias(row: RowMapping) -> Alias:
    return Alias.model_validate({**row, **dict(Route.model_validate_json(row["route"]))})
