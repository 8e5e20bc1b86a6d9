"""The base class that turns one column into features, and the coders of numbers and booleans."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import nan
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from tutti.arrays import Matrix
from tutti.data.cells import Cell, CellError, Column
from tutti.data.cells.numbers import parse_number
from tutti.data.cells.text import cell_text
from tutti.data.encoding.feature import Feature
from tutti.data.encoding.numeric_blocks import pack_numbers
from tutti.data.series import normalize_dtype, read_series

Unseen = dict[str, Counter[str]]
"""For each column, how often each level occurred that training did not have."""


class Coder(BaseModel, ABC):
    """Turns one column's cells into features.

    `encode_cell` is the definition. `encode_cells` and `encode_series` give the same for many cells
    at once, faster. All three count unseen levels in `unseen`. Field names and `kind` are stored in
    artifacts.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    column_types: ClassVar[tuple[str, ...]]
    column: Column

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features that this coder makes: by default, one number named after the column."""
        return (Feature(self.column.name, self.column.name),)

    @abstractmethod
    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        """Return one value for each feature. Raises `CellError`."""

    def encode_cells(self, values: Sequence[Any], unseen: Unseen) -> Matrix:
        """Return a matrix of shape (values, features). Raises `CellError`."""
        coded = [self.encode_cell(value, unseen) for value in values]
        return np.array(coded, dtype=np.float64).reshape(len(values), len(self.features))

    def encode_series(
        self, cells: pl.Series, unseen: Unseen, first_row: int = 0
    ) -> list[pl.Series]:
        """Return a Float64 series for each feature. By default each distinct cell is read once."""
        cells = normalize_dtype(cells)
        distinct = cells.unique(maintain_order=True)
        positions = cells.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.UInt32)
        values, found = distinct.to_list(), Unseen()
        coded = np.empty((len(self.features), len(values)))
        counts = np.bincount(positions.to_numpy())
        for position, value in enumerate(values):
            try:
                coded[:, position] = self.encode_cell(value, found)
            except CellError as error:
                row = first_row + int((positions == position).arg_true()[0])
                raise self.column.cell_error(value, row, error) from None
            for level in found.pop(self.column.name, ()):
                self._count_unseen(level, unseen, int(counts[position]))
        return [pl.Series(feature).gather(positions) for feature in coded]

    def _read(self, value: object, unseen: Unseen) -> Cell:
        """Read a cell. In a lenient column, a stray word is missing, and counted as unseen."""
        try:
            return self.column.read(value)
        except CellError:
            if not (self.column.lenient and self.column.is_stray(value)):
                raise
            self._count_unseen(cell_text(value), unseen)
            return None

    def _read_series(self, cells: pl.Series, unseen: Unseen, first_row: int) -> pl.Series:
        """Do as `_read` for each cell, but raise an error that names the row."""
        column, parsed = self.column, read_series(self.column, cells)
        if not (parsed.errors and column.lenient):
            return parsed.values_or_raise(column, first_row)
        unread = parsed.cells.filter(parsed.values.is_null()).alias("cell")
        counts, errors = dict(unread.value_counts().iter_rows()), {}
        for cell, error in parsed.errors.items():
            if column.is_stray(cell):
                self._count_unseen(cell_text(cell), unseen, counts[cell])
            else:
                errors[cell] = error
        return replace(parsed, errors=errors).values_or_raise(column, first_row)

    def _count_unseen(self, level: str, unseen: Unseen, times: int = 1) -> None:
        if (counts := unseen.get(self.column.name)) is None:
            counts = unseen[self.column.name] = Counter()
        counts[level] += times


class NumberCoder(Coder):
    """A number as itself."""

    column_types = ("number",)
    kind: Literal["number"] = "number"

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        number = self._read(value, unseen)
        return (number if isinstance(number, float) else nan,)

    def encode_cells(self, values: Sequence[Any], unseen: Unseen) -> Matrix:
        numbers = pack_numbers(values)
        if numbers is None or self.column.doubts_fractions:
            return super().encode_cells(values, unseen)
        for sentinel in self.column.sentinels:
            numbers[numbers == sentinel] = nan
        return numbers[:, None]

    def encode_series(
        self, cells: pl.Series, unseen: Unseen, first_row: int = 0
    ) -> list[pl.Series]:
        return [self._read_series(cells, unseen, first_row)]


class BooleanCoder(Coder):
    """A boolean as 0 or 1."""

    column_types = ("boolean",)
    kind: Literal["truth"] = "truth"

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        if isinstance(value, str | bool) and value in self._common_cells:
            return self._common_cells[value]
        try:
            return self._coded(value)
        except CellError:
            if not self.column.spellings or parse_number(cell_text(value)):
                raise
            # To whoever uploaded Yes and No, a Maybe is an unseen level and not an error.
            self._count_unseen(cell_text(value), unseen)
            return (nan,)

    def _coded(self, value: object) -> tuple[float]:
        boolean = self.column.read(value)
        return (float(boolean) if isinstance(boolean, bool) else nan,)

    @cached_property
    def _common_cells(self) -> dict[str | bool, tuple[float]]:
        usual: dict[str | bool, tuple[float]] = {}
        for value in (False, True, *(self.column.spellings or ())):
            with suppress(CellError):
                usual[value] = self._coded(value)
        return usual
