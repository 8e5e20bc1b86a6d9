"""The stored rules that turn a table's columns, or a request's, into a model's matrix."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, model_validator

from tutti.arrays import AnyArray, Indices, Matrix
from tutti.data.cells import Column
from tutti.data.encoding.categories import FEW_LEVELS, CategoryCoder
from tutti.data.encoding.coders import BooleanCoder, Coder, NumberCoder, UnseenLevels
from tutti.data.encoding.datetimes import DatetimeCoder
from tutti.data.encoding.feature import Feature
from tutti.data.encoding.matrix import MatrixBuilder
from tutti.data.encoding.text import TextCoder
from tutti.data.io.context import ExpectedColumns
from tutti.data.io.request_files import apply_options, overrides_rules, read_request
from tutti.data.table import Table
from tutti.errors import listed, quoted
from tutti.processes.pool import InlinePool
from tutti.schemas.card import InputColumn
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

AnyCoder = Annotated[
    NumberCoder | BooleanCoder | CategoryCoder | DatetimeCoder | TextCoder,
    Field(discriminator="kind"),
]

_COLUMN_TYPES: dict[type[Coder], Collection[str]] = {
    NumberCoder: ["number"],
    BooleanCoder: ["boolean"],
    DatetimeCoder: ["datetime"],
    CategoryCoder: ["category", "text"],
    TextCoder: ["text"],
}
_MAX_WARNINGS = 20
_MAX_DESCRIBED_LEVELS = 100


class Encoded(NamedTuple):
    x: Matrix
    warnings: list[str]
    unseen: dict[str, int]
    """For each column that has any, the number of cells with a level that training lacked."""


class Encoder(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    coders: tuple[AnyCoder, ...]
    table_columns: tuple[str, ...] = Field(description="All that the training table had, in order.")

    @model_validator(mode="after")
    def _coders_suit_their_columns(self) -> "Encoder":
        for coder in self.coders:
            if coder.column.type not in _COLUMN_TYPES[type(coder)]:
                raise ValueError(f"a {coder.column.type} column cannot be coded as {coder.kind}")
        return self

    @classmethod
    def fit(
        cls,
        table: Table,
        names: Iterable[str],
        rows: Indices | None = None,
        calendar_only: Collection[str] = (),
    ) -> "Encoder":
        """Features for the named columns, in that order, from the rows at the given positions."""
        columns = [table.column(name) for name in names]
        texts = sum(column.type == "text" for column in columns)
        coders: list[AnyCoder] = []
        for column in columns:
            if column.type in ("number", "boolean"):
                coders.append(_single_feature_coder(column, table, rows))
                continue
            cells = _cells(table, column, rows)
            if column.type == "datetime":
                coders.append(
                    DatetimeCoder.learn(column, cells, trend=column.name not in calendar_only)
                )
            elif column.type == "text" and not (
                column.identifier and column.distinct <= FEW_LEVELS
            ):
                coders.append(TextCoder.learn(column, cells, text_columns=texts))
            else:
                coders.append(CategoryCoder.learn(column, cells))
        return cls._over(table, (coder for coder in coders if coder.features))

    @classmethod
    def fit_one_to_one(
        cls, table: Table, names: Iterable[str], rows: Indices | None = None
    ) -> "Encoder":
        """Exactly one feature for each column: a number, 0 or 1, or a code that pools nothing."""
        return cls._over(
            table, (_single_feature_coder(table.column(name), table, rows) for name in names)
        )

    @classmethod
    def concatenate(cls, encoders: Sequence["Encoder"]) -> "Encoder":
        """Their features end to end. A column that several read is read by each one's rules."""
        coders = tuple(coder for encoder in encoders for coder in encoder.coders)
        return cls(coders=coders, table_columns=encoders[0].table_columns if encoders else ())

    @classmethod
    def _over(cls, table: Table, coders: Iterable[AnyCoder]) -> "Encoder":
        return cls(coders=tuple(coders), table_columns=tuple(c.name for c in table.columns))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for coder in self.coders for feature in coder.features)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The distinct input columns, in the order of the training table."""
        place = {name: position for position, name in enumerate(self.table_columns)}
        first: dict[str, Column] = {}
        for coder in self.coders:
            first.setdefault(coder.column.name, coder.column)
        return tuple(sorted(first.values(), key=lambda c: place.get(c.name, len(place))))

    def levels(self, column: str) -> tuple[str, ...]:
        """A category's levels in the order of their codes; none for any other column."""
        return self._levels.get(column, ())

    def describe(self) -> list[InputColumn]:
        return [
            InputColumn(
                name=column.name,
                type=column.type,
                levels=[*self.levels(column.name)[:_MAX_DESCRIBED_LEVELS]] or None,
            )
            for column in self.columns
        ]

    def with_options(self, options: ReadOptions) -> "Encoder":
        """The same features, for a request that states its own marks, markers or date order."""
        if not overrides_rules(options):
            return self
        coders = [
            type(coder).model_validate(
                coder.model_dump() | {"column": apply_options(coder.column, options)}
            )
            for coder in self.coders
        ]
        return Encoder(coders=tuple(coders), table_columns=self.table_columns)

    def read_request(
        self,
        source: Path | bytes,
        options: ReadOptions,
        limits: Limits,
        pool: InlinePool | None = None,
    ) -> pl.DataFrame:
        """A file in any format as a frame for `encode_frame`. Its other columns are kept."""
        expected = ExpectedColumns(self.columns, self.table_columns)
        return read_request(source, expected, options, limits, pool)

    def encode_rows(self, rows: Sequence[Mapping[str, Any]]) -> Encoded:
        unseen: UnseenLevels = {}
        return _with_warnings(self._assembler.rows(rows, unseen), unseen)

    def encode_chunks(self, runs: Iterable[Sequence[Mapping[str, Any]]]) -> Encoded:
        """Rows that come in runs. Each run needs every column, and errors count rows within it."""
        unseen: UnseenLevels = {}
        return _with_warnings(
            np.concatenate([self._assembler.rows(run, unseen) for run in runs]), unseen
        )

    def encode_columns(self, columns: Mapping[str, Sequence[Any] | AnyArray]) -> Encoded:
        unseen: UnseenLevels = {}
        return _with_warnings(self._assembler.columns(columns, unseen), unseen)

    def encode_frame(self, frame: pl.DataFrame, first_row: int = 0) -> Encoded:
        """Where the frame is part of a longer table, errors count its rows from `first_row`."""
        unseen: UnseenLevels = {}
        return _with_warnings(self._assembler.frame(frame, unseen, first_row), unseen)

    def encode_table(self, table: Table, first_row: int = 0) -> Encoded:
        """A stored dataset, whose columns may have been given other types than in training."""
        worded = {c.column.name for c in self.coders if isinstance(c, CategoryCoder | TextCoder)}
        columns = [
            _as_uploaded(series, table.column(series.name)) if series.name in worded else series
            for series in table.frame.get_columns()
        ]
        return self.encode_frame(pl.DataFrame(columns), first_row)

    @cached_property
    def _assembler(self) -> MatrixBuilder:
        return MatrixBuilder(self.coders)

    @cached_property
    def _levels(self) -> dict[str, tuple[str, ...]]:
        return {c.column.name: c.levels for c in self.coders[::-1] if isinstance(c, CategoryCoder)}


def _cells(table: Table, column: Column, rows: Indices | None) -> pl.Series:
    cells = table.frame.get_column(column.name)
    return cells if rows is None else cells.gather(rows)


def _single_feature_coder(column: Column, table: Table, rows: Indices | None) -> AnyCoder:
    if column.type == "number":
        return NumberCoder(column=column)
    if column.type == "boolean":
        return BooleanCoder(column=column)
    if column.type == "datetime":
        return DatetimeCoder(column=column, parts=("trend",))
    return CategoryCoder.learn(column, _cells(table, column, rows), keep_all=True)


def _as_uploaded(series: pl.Series, column: Column) -> pl.Series:
    if column.spellings is None:
        return series
    return pl.Series(series.name, column.spellings).gather(series.cast(pl.UInt32))


def _with_warnings(x: Matrix, unseen: UnseenLevels) -> Encoded:
    if not unseen:
        return Encoded(x, [], {})
    warnings = [
        f"Column {quoted(name)} has levels that training did not: {listed(list(levels), 5)}. "
        "They count as missing or rare."
        for name, levels in islice(unseen.items(), _MAX_WARNINGS)
    ]
    if len(unseen) > _MAX_WARNINGS:
        warnings.append(f"{len(unseen) - _MAX_WARNINGS:,} more columns have such levels.")
    # Several coders may have counted the same cells.
    return Encoded(x, warnings, {name: min(n.total(), len(x)) for name, n in unseen.items()})
