"""A typed table, and the Parquet file that stores it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.zones import PER_SECOND
from tutti.data.conversions import as_date_numbers, as_durations, converted_numbers, in_century
from tutti.data.zoned import read_offsets, zoned_text
from tutti.errors import Code, TuttiError, did_you_mean, listed, quoted


@dataclass(frozen=True, eq=False)
class Table:
    """A data frame with a description of each column, and the notes made while reading it.

    The frame holds only Float64, Int64, String, Boolean and Datetime, and only null is missing.
    `columns` describes the whole dataset, even if the frame was opened with a few of them.
    Times with a zone are held in UTC. Where their offsets vary, the frame has those too, in
    minutes, under `offsets_name`.
    """

    frame: pl.DataFrame
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    def column(self, name: str, pointer: str | None = None) -> Column:
        """Return the column of this name, or raise an error that suggests the nearest name."""
        if name not in self._by_name:
            raise unknown_column_error(name, self._by_name, pointer)
        return self._by_name[name]

    def display_frame(self) -> pl.DataFrame:
        """Return the frame as people expect it: dates alone, times alone, or times with offsets."""
        return pl.DataFrame([self.displayed(n) for n in self.frame.columns if n in self._by_name])

    def displayed(self, name: str) -> pl.Series:
        """Return one column of `display_frame`."""
        cells, column = self.frame.get_column(name), self.column(name)
        if self._has_offsets(column):
            return self._zoned(cells, column.utc_offset)
        if column.resolution == "date":
            return cells.cast(pl.Date)
        return cells.cast(pl.Time) if column.resolution == "time" else cells

    def for_rules(self, name: str, rules: Column) -> pl.Series:
        """Return a column's cells in a form that another column's rules read rightly."""
        cells, own = self.frame.get_column(name), self.column(name)
        if own.type == "boolean" and rules.type in ("category", "text", "tags"):
            return self.as_uploaded(cells)
        if own.type == "number":
            return converted_numbers(cells, own, rules)
        if own.date_number and rules.type != "datetime":
            return as_date_numbers(cells, own)
        if own.resolution == "time" and rules.duration:
            return as_durations(cells, rules)
        cells = in_century(cells, own, rules)
        local = rules.utc_offset or rules.zone
        if own.date_number in PER_SECOND and local:
            return zoned_text(cells, read_offsets(rules, cells, cells))
        if self._has_offsets(own) or (own.utc_offset == 0 and local):
            return self._zoned(cells, own.utc_offset)
        return cells

    def as_uploaded(self, series: pl.Series) -> pl.Series:
        """Return a boolean column in its upload's words, such as Yes and No; any other as it is."""
        spellings = self.column(series.name).spellings
        if spellings is None:
            return series
        return pl.Series(series.name, spellings).gather(series.cast(pl.UInt32))

    def _has_offsets(self, column: Column) -> bool:
        if column.utc_offset == 0:
            return offsets_name(column.name) in self.frame.columns
        return column.utc_offset is not None

    def _zoned(self, cells: pl.Series, usual: int | None) -> pl.Series:
        none = pl.Series(dtype=pl.Int64).extend_constant(None, len(cells))
        offsets = self.frame.get_column(offsets_name(cells.name), default=none)
        return zoned_text(cells, offsets.fill_null(usual or 0))

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}


def offsets_name(name: str) -> str:
    """Return the name of a column's offsets from UTC. No column's own name has two spaces."""
    return f"{name}  (UTC offset)"


def unknown_column_error(name: str, known: Iterable[str], pointer: str | None = None) -> TuttiError:
    """Return the error for a column name that is not among `known`."""
    names = list(known)
    hint = did_you_mean(name, names) or f" It has {listed(names)}."
    return TuttiError(
        Code.UNKNOWN_COLUMN, f"The table has no column {quoted(name)}.{hint}", pointer
    )


def write_parquet(table: Table, path: Path) -> None:
    """Store a table's frame, for `open_parquet` to load."""
    # Nothing filters these files, and heavier compression would double the time of an upload.
    table.frame.write_parquet(path, compression="snappy", statistics=False)


def scan_parquet(source: Path | bytes | list[Path]) -> pl.LazyFrame:
    """Open Parquet files lazily. Paths are taken literally, never as patterns or partitions."""
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


def open_parquet(
    source: Path | bytes, columns: Sequence[Column], names: Iterable[str] | None = None
) -> Table:
    """Load a stored table. If `names` is given, its frame holds only those columns."""
    stored = scan_parquet(source)
    if names is not None:
        wanted = set(names)
        wanted |= set(map(offsets_name, wanted))
        stored = stored.select(name for name in stored.collect_schema() if name in wanted)
    return Table(stored.collect(), tuple(columns))


def json_rows(table: Table, offset: int, limit: int) -> list[dict[str, Any]]:
    """Return up to `limit` rows from `offset` as dicts, with dates and times in ISO 8601."""
    page = Table(table.frame.slice(min(offset, table.frame.height), limit), table.columns)
    return [
        {name: v.isoformat() if hasattr(v, "isoformat") else v for name, v in row.items()}
        for row in page.display_frame().iter_rows(named=True)
    ]
