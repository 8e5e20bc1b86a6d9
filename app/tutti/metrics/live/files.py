"""The Parquet files of a prediction log. A file has one of two layouts:

    predictions   id, at, version, shadow, overridden, row, prediction,
                  probability_*, quantile_* or score
    outcomes      id, at, target, outcome, early

`id` and `outcome` are text, and `at` is in UTC. `row` is the request's row as a JSON object, so
that files have one layout whatever callers send; it is null for a shadow. An `overridden` answer
was given under the caller's own threshold or rule. An `early` outcome's id was not yet logged when
it arrived, which cannot be worked out later, because predictions expire before their outcomes.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

import polars as pl

from tutti.data.cells import Column
from tutti.data.series import read_series
from tutti.data.table import scan_parquet

TIMESTAMP = pl.Datetime("us", "UTC")
CHUNK_CELLS = 2**20


@dataclass(frozen=True)
class LogFiles:
    """Local copies of a log's files, oldest first. Predictions from before `since` do not count."""

    predictions: Mapping[int, Sequence[Path]]
    """By version."""
    outcomes: Sequence[Path]
    since: datetime

    def read_predictions(
        self, version: int, columns: Sequence[str | pl.Expr] = (), width: int = 0
    ) -> Iterator[pl.DataFrame]:
        """Yield the `id`, `at` and `columns`, which are `width` in all, of the rows with an id."""
        for chunk in read_chunks(self.predictions[version], ["id", "at", *columns], 2 + width):
            yield chunk.filter(pl.col("id").is_not_null(), pl.col("at") >= self.since)

    def scan_predictions(self) -> pl.LazyFrame:
        """Open all the predictions. Versions may differ in their labels, and so in columns."""
        scans = [scan_parquet(list(paths)) for paths in self.predictions.values()]
        empty = pl.LazyFrame(schema={"id": pl.String, "at": TIMESTAMP})
        return pl.concat([empty, *scans], how="diagonal_relaxed").filter(pl.col("at") >= self.since)


def read_chunks(
    paths: Iterable[Path], columns: Sequence[str | pl.Expr], width: int
) -> Iterator[pl.DataFrame]:
    """Yield some columns of the files in order, a bounded number of rows at a time."""
    step = max(1, CHUNK_CELLS // width)
    for path in paths:
        for start in count(0, step):
            chunk = scan_parquet(path).slice(start, step).select(columns).collect()
            yield chunk
            if chunk.height < step:
                break


def as_ids(cells: pl.Series) -> pl.Series:
    """Return ids as text, so that 7, 7.0 and "7" are one id in any format, and "007" another."""
    texts = read_series(Column(name="id", type="text"), cells).values
    return texts.str.replace(r"^(-?[0-9]+)\.0+$", "${1}").alias("id")


def write_rows(rows: pl.LazyFrame, file: Path) -> None:
    """Write rows to one file, without holding them all in memory."""
    rows.sink_parquet(file, row_group_size=2**16)
