"""A datetime as a trend and calendar features."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from math import nan
from typing import Any, Literal, TypeVar, get_args

import numpy as np
import polars as pl
from pydantic import Field

from tutti.arrays import Indices
from tutti.data.cells import Column
from tutti.data.cells.datetimes import EPOCH
from tutti.data.encoding.coders import Coder, Unseen
from tutti.data.encoding.feature import Feature
from tutti.data.series import normalize_dtype, read_series
from tutti.data.zoned import MINUTE, read_offsets

Part = Literal["trend", "month", "day", "weekday", "hour", "season"]
Micros = TypeVar("Micros", int, Indices)

_PARTS: tuple[Part, ...] = get_args(Part)
_HOUR = 3600 * 10**6
_DAY = 24 * _HOUR


def calendar_parts(utc: Micros, offset: Micros | int = 0) -> tuple[Any, ...]:
    """Return each `Part` of a timestamp, or of an array of them, in microseconds since 1970.

    The civil date follows Howard Hinnant's `civil_from_days`, whose years begin on 1 March so that
    the leap day comes last. `season` is the day of such a year, and `trend` the days since 1970.
    The trend follows UTC, and the other parts the clock that is `offset` minutes ahead of it.
    """
    micros = utc + offset * MINUTE
    days = micros // _DAY
    of_era = (days + 719_468) % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    season = of_era - (365 * year + year // 4 - year // 100)
    months = (5 * season + 2) // 153
    day = season - (153 * months + 2) // 5 + 1
    trend, hour = utc // _DAY + utc % _DAY / _DAY, micros % _DAY / _HOUR
    return trend, (months + 2) % 12 + 1, day, (days + 3) % 7, hour, season


def _parts_of(column: Column, cells: pl.Series, values: pl.Series) -> tuple[Any, ...]:
    """Return the calendar parts of `values`, which were read from `cells`."""
    offsets = 0 if column.utc_offset is None else read_offsets(column, cells, values).to_numpy()
    return calendar_parts(values.to_physical().fill_null(0).to_numpy(), offsets)


class DatetimeCoder(Coder):
    """A datetime as one feature for each of `parts`."""

    column_types = ("datetime",)
    kind: Literal["calendar"] = "calendar"
    parts: tuple[Part, ...] = Field(max_length=len(_PARTS))

    @classmethod
    def fit(cls, column: Column, cells: pl.Series) -> "DatetimeCoder":
        """Keep the parts that vary among `cells`."""
        cells = cells.drop_nulls()
        values = read_series(column, cells).values if column.utc_offset is not None else cells
        spans = [np.ptp(part) if len(part) else 0 for part in _parts_of(column, cells, values)]
        parts = [part for part, span in zip(_PARTS, spans, strict=True) if span]
        if column.resolution == "time":
            parts = ["hour"]
        elif spans[0] <= 366:
            # Within one year the season says nothing that the trend does not.
            parts = [part for part in parts if part != "season"] or ["trend"]
        return cls(column=column, parts=tuple(parts))

    @property
    def features(self) -> tuple[Feature, ...]:
        name = self.column.name
        return tuple(Feature(f"{name} ({part})", name) for part in self.parts)

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        if type(value) is str and (known := self._recent.get(value)) is not None:
            return known
        timestamp = self._read(value, unseen)
        if not isinstance(timestamp, datetime):
            return (nan,) * len(self.parts)
        parts = calendar_parts(
            (timestamp - EPOCH) // datetime.resolution, self.column.offset_of(value, timestamp)
        )
        coded = tuple(float(parts[position]) for position in self._positions)
        if type(value) is str and len(value) < 64:
            if len(self._recent) >= 4096:
                self._recent.clear()
            self._recent[value] = coded
        return coded

    def encode_series(
        self, cells: pl.Series, unseen: Unseen, first_row: int = 0
    ) -> list[pl.Series]:
        values = self._read_series(cells := normalize_dtype(cells), unseen, first_row)
        parts, missing = _parts_of(self.column, cells, values), values.is_null().to_numpy()
        return [pl.Series(np.where(missing, nan, parts[position])) for position in self._positions]

    @cached_property
    def _positions(self) -> list[int]:
        return [_PARTS.index(part) for part in self.parts]

    @cached_property
    def _recent(self) -> dict[str, tuple[float, ...]]:
        """A cache of encoded dates: requests repeat a few, and each costs as much as a row."""
        return {}
