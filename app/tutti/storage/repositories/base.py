"""What the queries of every table share: the clock, row order and paging."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Double,
    Executable,
    RowMapping,
    Select,
    Table,
    func,
    literal,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from tutti.errors import Code, TuttiError, quoted
from tutti.spec.base import Page

T = TypeVar("T")


class Now(FunctionElement[float]):
    """The database's clock: the only one that all workers and replicas agree on."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_on_postgresql(*_: object, **__: object) -> str:
    return "date_part('epoch', clock_timestamp())"


def next_number(column: Column[int], *where: ColumnElement[bool]) -> ColumnElement[int]:
    """Return one more than the column's maximum. Writers take turns, so it is unique."""
    return select(func.coalesce(func.max(column), 0) + 1).where(*where).scalar_subquery()


@dataclass(frozen=True)
class Repository:
    """Queries within one transaction."""

    connection: Connection

    def _first(self, statement: Executable) -> RowMapping | None:
        return self.connection.execute(statement).mappings().first()

    def _one(self, statement: Executable) -> RowMapping:
        return self.connection.execute(statement).mappings().one()

    def _all(self, statement: Executable) -> list[RowMapping]:
        return list(self.connection.execute(statement).mappings())

    def _text(self, statement: Executable) -> str | None:
        text: str | None = self.connection.scalar(statement)
        return text

    def _execute(self, statement: Executable) -> int:
        """Run a statement, and return how many rows it changed."""
        return self.connection.execute(statement).rowcount

    def _upsert(self, table: Table, key: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        # Only the dialect in use is imported: the other would cost every process some megabytes.
        dialect = import_module(f"sqlalchemy.dialects.{self.connection.dialect.name}")
        statement = dialect.insert(table).values({**key, **values})
        self.connection.execute(statement.on_conflict_do_update(index_elements=key, set_=values))

    def _page(
        self,
        query: Select[Any],
        order: Column[int],
        limit: int,
        cursor: str | None,
        item: Callable[[RowMapping], T],
    ) -> Page[T]:
        """Return a page, newest first. The cursor is a value of `order`, so no row is skipped."""
        if cursor is not None:
            if not re.fullmatch("[0-9]{1,18}", cursor):
                raise TuttiError(
                    Code.INVALID_REQUEST,
                    f"The cursor {quoted(cursor)} is not one that this list gave. "
                    "Pass the previous page's 'next', or leave it out.",
                )
            query = query.where(order < literal(int(cursor), BigInteger))
        rows = self._all(query.order_by(order.desc()).limit(limit + 1))
        next_cursor = str(rows[limit - 1][order.name]) if len(rows) > limit else None
        return Page(items=[item(row) for row in rows[:limit]], next=next_cursor)
