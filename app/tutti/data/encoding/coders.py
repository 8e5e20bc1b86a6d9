"""What turns one column into features, and the two simplest ways of doing it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from math import nan
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from tutti.arrays import Matrix
from tutti.data.cells import CellError, Column
from tutti.data.cells.numbers import parse_number
from tutti.data.cells.text import cell_text
from tutti.data.encoding.feature import Feature
from tutti.data.encoding.numeric_blocks import pack_numbers
from tutti.data.series import normalize_dtype, read_series

UnseenLevels = dict[str, Counter[str]]
"""For each column, how often each level came that training did not have."""


class Coder(BaseModel, ABC):
    """`cell` is the definition. `cells` and `series` give the same for many at once, faster."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: Column

    @property
    @abstractmethod
    def features(self) -> tuple[Feature, ...]: ...

    @abstractmethod
    def cell(self, value: object, unseen: UnseenLevels) -> Sequence[float]:
        """One value for each feature. Raises `CellError`."""

    def cells(self, values: Sequence[Any], unseen: UnseenLevels) -> Matrix:
        """Shape (values, features). Raises `CellError`."""
        coded = [self.cell(value, unseen) for value in values]
        return np.array(coded, dtype=np.float64).reshape(len(values), len(self.features))

    def series(self, cells: pl.Series, unseen: UnseenLevels, first_row: int = 0) -> list[pl.Series]:
        """One Float64 series for each feature. This default codes each distinct cell once."""
        cells = normalize_dtype(cells)
        distinct = cells.unique(maintain_order=True)
        positions = cells.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.UInt32)
        values, met = distinct.to_list(), UnseenLevels()
        coded = np.empty((len(self.features), len(values)))
        counts = np.bincount(positions.to_numpy())
        for position, value in enumerate(values):
            try:
                coded[:, position] = self.cell(value, met)
            except CellError as error:
                row = first_row + int((positions == position).arg_true()[0])
                raise self.column.cell_error(value, row, error) from None
            for level in met.pop(self.column.name, ()):
                self._met(level, unseen, int(counts[position]))
        return [pl.Series(feature).gather(positions) for feature in coded]

    def _met(self, level: str, unseen: UnseenLevels, times: int = 1) -> None:
        if (counts := unseen.get(self.column.name)) is None:
            counts = unseen[self.column.name] = Counter()
        counts[level] += times


class NumberCoder(Coder):
    kind: Literal["number"] = "number"

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature(self.column.name, self.column.name),)

    def cell(self, value: object, unseen: UnseenLevels) -> Sequence[float]:
        number = self.column.read(value)
        return (number if isinstance(number, float) else nan,)

    def cells(self, values: Sequence[Any], unseen: UnseenLevels) -> Matrix:
        numbers = pack_numbers(values)
        if numbers is None:
            return super().cells(values, unseen)
        for sentinel in self.column.sentinels:
            numbers[numbers == sentinel] = nan
        return numbers[:, None]

    def series(self, cells: pl.Series, unseen: UnseenLevels, first_row: int = 0) -> list[pl.Series]:
        return [read_series(self.column, cells).checked(self.column, first_row)]


class BooleanCoder(Coder):
    kind: Literal["truth"] = "truth"

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature(self.column.name, self.column.name),)

    def cell(self, value: object, unseen: UnseenLevels) -> Sequence[float]:
        if isinstance(value, str | bool) and value in self._usual:
            return self._usual[value]
        try:
            return self._coded(value)
        except CellError:
            if not self.column.spellings or parse_number(cell_text(value)):
                raise
            # To whoever uploaded Yes and No, a Maybe is a new level and not a fault.
            self._met(cell_text(value), unseen)
            return (nan,)

    def _coded(self, value: object) -> tuple[float]:
        truth = self.column.read(value)
        return (float(truth) if isinstance(truth, bool) else nan,)

    @cached_property
    def _usual(self) -> dict[str | bool, tuple[float]]:
        usual: dict[str | bool, tuple[float]] = {}
        for value in (False, True, *(self.column.spellings or ())):
            with suppress(CellError):
                usual[value] = self._coded(value)
        return usual
