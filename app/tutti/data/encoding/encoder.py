"""The stored rules that turn a table or a request into a model's matrix."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, model_validator

from tutti.arrays import AnyArray, Indices, Matrix
from tutti.data.cells import Column
from tutti.data.cells.date_order import proven_dayfirst
from tutti.data.encoding.categories import FEW_LEVELS, CategoryCoder, has_many_rare_levels
from tutti.data.encoding.coders import BooleanCoder, NumberCoder, Unseen
from tutti.data.encoding.datetimes import DatetimeCoder
from tutti.data.encoding.exposure import ExposureCoder
from tutti.data.encoding.feature import Feature
from tutti.data.encoding.input_columns import match_columns
from tutti.data.encoding.matrix import MatrixBuilder
from tutti.data.encoding.tags import TagsCoder
from tutti.data.encoding.text import TextCoder, WordCountCoder
from tutti.data.io.context import ExpectedColumns
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.schemas.card import InputColumn
from tutti.schemas.datasets import ReadOptions

AnyCoder = Annotated[
    NumberCoder
    | ExposureCoder
    | BooleanCoder
    | CategoryCoder
    | DatetimeCoder
    | TextCoder
    | WordCountCoder
    | TagsCoder,
    Field(discriminator="kind"),
]

CellsOf = Callable[[str], Iterable[object]]

_MAX_WARNINGS = 20
_MAX_DESCRIBED_LEVELS = 100


class Encoded(NamedTuple):
    """A matrix of shape (rows, features), and what was noticed while encoding it."""

    x: Matrix
    warnings: list[str]
    unseen: dict[str, int]
    """The number of cells with a level unseen in training, for each column that has any."""


class Encoder(BaseModel):
    """A model's coders, in the order of their features. It is stored in the artifact."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    coders: tuple[AnyCoder, ...]
    table_columns: tuple[str, ...] = Field(description="The training table's columns, in order.")
    target: Column | None = Field(None, description="A regression target's rules, if known.")

    @model_validator(mode="after")
    def _coders_suit_their_columns(self) -> "Encoder":
        for coder in self.coders:
            if coder.column.type not in coder.column_types:
                raise ValueError(f"a {coder.column.type} column cannot be coded as {coder.kind}")
        return self

    @classmethod
    def fit(cls, table: Table, names: Iterable[str], rows: Indices | None = None) -> "Encoder":
        """Fit a coder to each named column, in that order, on the rows at the positions `rows`."""
        columns = [table.column(name) for name in names]
        texts = sum(column.type == "text" for column in columns)

        def fit_coder(column: Column) -> AnyCoder:
            if column.type in ("number", "boolean"):
                return _single_feature_coder(column, table, rows)
            cells = _cells(table, column, rows)
            if column.type == "datetime":
                return DatetimeCoder.fit(column, cells)
            if column.type == "tags":
                return TagsCoder.fit(column, cells)
            if column.type == "category" or (column.identifier and column.distinct <= FEW_LEVELS):
                return CategoryCoder.fit(column, cells)
            return TextCoder.fit(column, cells, text_columns=texts)

        def with_spelling(coder: AnyCoder) -> Iterator[AnyCoder]:
            yield coder
            if isinstance(coder, CategoryCoder):
                cells = _cells(table, coder.column, rows)
                if has_many_rare_levels(cells):
                    yield TextCoder.fit(coder.column, cells, text_columns=texts + 1)

        coders = (each for column in columns for each in with_spelling(fit_coder(column)))
        return cls._over(table, (coder for coder in coders if coder.features))

    @classmethod
    def fit_one_to_one(
        cls, table: Table, names: Iterable[str], rows: Indices | None = None
    ) -> "Encoder":
        """Fit exactly one feature for each column. Every level keeps a code of its own."""
        columns = map(table.column, names)
        return cls._over(table, (_single_feature_coder(column, table, rows) for column in columns))

    @classmethod
    def of_exposure(cls, table: Table, name: str) -> "Encoder":
        """Return the encoder of an exposure, which refuses a missing or negative value."""
        return cls._over(table, [ExposureCoder(column=table.column(name))])

    @classmethod
    def concatenate(cls, encoders: Sequence["Encoder"]) -> "Encoder":
        """Join encoders' features end to end. Each reads a shared column by its own rules."""
        coders = tuple(coder for encoder in encoders for coder in encoder.coders)
        return cls(coders=coders, table_columns=encoders[0].table_columns if encoders else ())

    @classmethod
    def _over(cls, table: Table, coders: Iterable[AnyCoder]) -> "Encoder":
        return cls(coders=tuple(coders), table_columns=tuple(c.name for c in table.columns))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The columns of the matrix, in order."""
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
        """Return a category's levels in the order of their codes, and none for another column."""
        return self._levels.get(column, ())

    def describe(self) -> list[InputColumn]:
        """Return the input columns as a model's card shows them."""
        return [
            InputColumn(
                name=column.name,
                type=column.type,
                levels=[*self.levels(column.name)[:_MAX_DESCRIBED_LEVELS]] or None,
                spellings=[*column.spellings] if column.spellings else None,
            )
            for column in self.columns
        ]

    def with_options(self, options: ReadOptions) -> "Encoder":
        """Return the encoder under a request's own decimal mark, date order and missing markers."""
        if options.decimal is None and options.dayfirst is None and not options.missing:
            return self
        coders = tuple(_with_options(coder, options) for coder in self.coders)
        return Encoder(coders=coders, table_columns=self.table_columns)

    def with_date_orders(self, names: Iterable[str], cells_of: CellsOf) -> "Encoder":
        """Return the encoder under the date orders that a whole request's named columns prove.

        Training on 2024-01-31 leaves the order of 01/02/2024 open, and 13/02/2024 settles it.
        """
        if not any(map(_order_is_open, self.columns)):
            return self
        expected, dates = self.expected_columns, defaultdict[str, list[object]](list)
        for name in dict.fromkeys(names):
            if (column := expected.input_named(str(name))) and column.type == "datetime":
                dates[column.name].extend(cells_of(name))
        orders = proven_dayfirst(dates)
        settled = {
            position: _with_options(coder, ReadOptions(dayfirst=orders[coder.column.name]))
            for position, coder in enumerate(self.coders)
            if _order_is_open(coder.column) and coder.column.name in orders
        }
        if not settled:
            return self
        coders = tuple(settled.get(position, c) for position, c in enumerate(self.coders))
        return Encoder(coders=coders, table_columns=self.table_columns, target=self.target)

    @property
    def expected_columns(self) -> ExpectedColumns:
        """What a reader needs to find the table in a file that is sent for prediction."""
        return ExpectedColumns(self.columns, self.table_columns)

    def encode_rows(self, rows: Sequence[Mapping[str, Any]]) -> Encoded:
        """Encode rows that map column names to cells. A cell that a row lacks is missing."""
        unseen: Unseen = {}
        try:
            return _with_warnings(self._builder.from_rows(rows, unseen), unseen)
        except TuttiError as error:
            names = (name for row in rows for name in row)
            settled = self._settled(error, names, lambda name: (row.get(name) for row in rows))
        return settled.encode_rows(rows)

    def encode_chunks(self, chunks: Iterable[Sequence[Mapping[str, Any]]]) -> Encoded:
        """Encode chunks of rows. Each needs every column, and errors count rows within it.

        No chunk settles the order of dates: after an error, encode the rows whole.
        """
        unseen: Unseen = {}
        parts = [self._builder.from_rows(rows, unseen) for rows in chunks]
        return _with_warnings(np.concatenate(parts), unseen)

    def encode_columns(self, columns: Mapping[str, Sequence[Any] | AnyArray]) -> Encoded:
        """Encode named columns of one length, each a list or a NumPy array."""
        unseen: Unseen = {}
        try:
            return _with_warnings(self._builder.from_columns(columns, unseen), unseen)
        except TuttiError as error:
            settled = self._settled(error, columns, columns.__getitem__)
        return settled.encode_columns(columns)

    def encode_frame(self, frame: pl.DataFrame, first_row: int = 0) -> Encoded:
        """Encode a frame. If it is part of a longer table, errors count rows from `first_row`."""
        unseen: Unseen = {}
        try:
            return _with_warnings(self._builder.from_frame(frame, unseen, first_row), unseen)
        except TuttiError as error:
            settled = self._settled(error, frame.columns, frame.get_column)
        return settled.encode_frame(frame, first_row)

    def encode_table(self, table: Table) -> Encoded:
        """Encode a stored dataset, whose columns may have other types than in training."""
        return self.encode_frame(self.inputs_of(table))

    def inputs_of(self, table: Table) -> pl.DataFrame:
        """Return the input columns of a stored dataset, as a request would send them."""
        needed = [column.name for column in self.columns]
        names = match_columns(needed, table.frame.columns, None, self.table_columns)
        pairs = zip(names, self.columns, strict=True)
        inputs = [table.for_rules(name, column).alias(column.name) for name, column in pairs]
        return pl.DataFrame(inputs) if inputs else table.frame

    def _settled(self, error: TuttiError, names: Iterable[str], cells_of: CellsOf) -> "Encoder":
        """Return the encoder with which a refused request may succeed, or raise its error."""
        invalid = error.code is Code.INVALID_VALUE
        if not invalid or (settled := self.with_date_orders(names, cells_of)) is self:
            raise error
        return settled

    @cached_property
    def _builder(self) -> MatrixBuilder:
        return MatrixBuilder(self.coders, self.table_columns)

    @cached_property
    def _levels(self) -> dict[str, tuple[str, ...]]:
        return {c.column.name: c.levels for c in self.coders[::-1] if isinstance(c, CategoryCoder)}


def _order_is_open(column: Column) -> bool:
    return column.type == "datetime" and column.dayfirst is None


def _cells(table: Table, column: Column, rows: Indices | None) -> pl.Series:
    cells = table.for_rules(column.name, column)
    return cells if rows is None else cells.gather(rows)


def _single_feature_coder(column: Column, table: Table, rows: Indices | None) -> AnyCoder:
    if column.type == "number":
        return NumberCoder(column=column)
    if column.type == "boolean":
        return BooleanCoder(column=column)
    if column.type == "tags":  # Each set is a level.
        column = column.with_changes(type="category")
    if column.type == "datetime":
        return DatetimeCoder(column=column, parts=("trend",))
    return CategoryCoder.fit(column, _cells(table, column, rows), keep_all=True)


def _with_options(coder: AnyCoder, options: ReadOptions) -> AnyCoder:
    return coder.model_validate(coder.model_dump() | {"column": options.applied_to(coder.column)})


def _with_warnings(x: Matrix, unseen: Unseen) -> Encoded:
    if not unseen:
        return Encoded(x, [], {})
    warnings = [
        f"Column {quoted(name)} has values that training did not: {listed(list(levels), 5)}. "
        "They count as missing or rare."
        for name, levels in islice(unseen.items(), _MAX_WARNINGS)
    ]
    if len(unseen) > _MAX_WARNINGS:
        warnings.append(f"{len(unseen) - _MAX_WARNINGS:,} more columns have such values.")
    # Several coders may have counted the same cells.
    return Encoded(x, warnings, {name: min(n.total(), len(x)) for name, n in unseen.items()})
