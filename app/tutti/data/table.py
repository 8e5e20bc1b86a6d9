"""A typed table, and the Parquet file that stores it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from tutti.data.cells import Column
from tutti.errors import Code, TuttiError, did_you_mean, listed, quoted


@dataclass(frozen=True, eq=False)
class Table:
    """A data frame with a description of each column, and the notes made while reading it.

    The frame holds only Float64, Int64, String, Boolean and Datetime, and only null is missing.
    `columns` describes the whole dataset, even if the frame was opened with a few of them.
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
        """Return the frame as people expect it: dates without a time, times without a date."""
        return pl.DataFrame([_for_display(cells, self.column(cells.name)) for cells in self.frame])

    def as_uploaded(self, series: pl.Series) -> pl.Series:
        """Return a boolean column in its upload's words, such as Yes and No; any other as it is."""
        spellings = self.column(series.name).spellings
        if spellings is None:
            return series
        return pl.Series(series.name, spellings).gather(series.cast(pl.UInt32))

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}


def _for_display(series: pl.Series, column: Column) -> pl.Series:
    if column.resolution == "date":
        return series.cast(pl.Date)
    return series.cast(pl.Time) if column.resolution == "time" else series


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
        stored = stored.select(column.name for column in columns if column.name in wanted)
    return Table(stored.collect(), tuple(columns))


def json_rows(table: Table, offset: int, limit: int) -> list[dict[str, Any]]:
    """Return up to `limit` rows from `offset` as dicts, with dates and times in ISO 8601."""
    page = Table(table.frame.slice(min(offset, table.frame.height), limit), table.columns)
    return [
        {name: v.isoformat() if hasattr(v, "isoformat") else v for name, v in row.items()}
        for row in page.display_frame().iter_rows(named=True)
    ]
