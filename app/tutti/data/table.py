"""A typed table, and the Parquet file that it is kept in."""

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
    """The frame holds Float64, Int64, String, Boolean and Datetime; only null is missing.

    `columns` describes the whole dataset, even where the frame was opened with a few of them.
    """

    frame: pl.DataFrame
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    def column(self, name: str, pointer: str | None = None) -> Column:
        if name not in self._by_name:
            raise unknown_column_error(name, self._by_name, pointer)
        return self._by_name[name]

    def display_frame(self) -> pl.DataFrame:
        """The frame as people expect to see it: dates without a time, times without a date."""
        return pl.DataFrame(
            [_for_display(series, self.column(series.name)) for series in self.frame]
        )

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}


def _for_display(series: pl.Series, column: Column) -> pl.Series:
    if column.resolution == "date":
        return series.cast(pl.Date)
    return series.cast(pl.Time) if column.resolution == "time" else series


def unknown_column_error(name: str, known: Iterable[str], pointer: str | None = None) -> TuttiError:
    names = list(known)
    hint = did_you_mean(name, names) or f" It has {listed(names)}."
    return TuttiError(
        Code.UNKNOWN_COLUMN, f"The table has no column {quoted(name)}.{hint}", pointer
    )


def write_parquet(table: Table, path: Path) -> None:
    # Nothing filters these files, and heavier compression would double the time of an upload.
    table.frame.write_parquet(path, compression="snappy", statistics=False)


def open_parquet(
    source: Path | bytes, columns: Sequence[Column], names: Iterable[str] | None = None
) -> Table:
    """A stored table, with only the columns in `names` in its frame if those are given."""
    stored = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    if names is not None:
        wanted = set(names)
        stored = stored.select(column.name for column in columns if column.name in wanted)
    return Table(stored.collect(), tuple(columns))


def json_rows(table: Table, offset: int, limit: int) -> list[dict[str, Any]]:
    page = Table(
        table.frame.slice(min(offset, table.frame.height), limit), table.columns
    ).display_frame()
    return [
        {
            name: cell.isoformat() if hasattr(cell, "isoformat") else cell
            for name, cell in row.items()
        }
        for row in page.iter_rows(named=True)
    ]
