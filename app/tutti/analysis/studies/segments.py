"""Divide a table's rows into a bounded number of segments by one column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tutti.arrays import Indices, Mask
from tutti.data.cells import Column
from tutti.data.table import Table
from tutti.errors import quoted
from tutti.schemas.analyses import Segment

MAX_LEVELS = 50
MAX_NUMBERS = 20
BINS = 10
PERIODS = {"hour": 13, "day": 10, "month": 7, "year": 4}
"""How many characters of a timestamp in ISO 8601 name each period, finest first."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segments, each row's index among them, and a note on any values that were grouped."""

    segments: list[Segment]
    codes: Indices
    note: str | None = None


def segment_rows(table: Table, name: str, among: Mask) -> Segmentation:
    """Segment the rows in `among`; the others get the code -1. Missing cells are a segment."""
    column, cells = table.column(name), table.displayed(name)
    missing = cells.is_null().to_numpy()
    present = among & ~missing
    divide = {"number": _by_number, "datetime": _by_period}.get(column.type, _by_level)
    found = divide(column, cells.filter(present))
    segments, codes = found.segments, np.full(len(cells), -1)
    codes[present] = found.codes
    if (among & missing).any():
        codes[among & missing] = len(segments)
        segments = [*segments, Segment(name="(missing)", kind="missing")]
    return Segmentation(segments, codes, found.note and f"Column {quoted(name)} {found.note}")


def _by_level(column: Column, cells: pl.Series) -> Segmentation:
    """Give each of the commonest levels a segment, and pool the rest."""
    counts = cells.alias("level").value_counts().sort("count", "level", descending=[True, False])
    found = _by_value(column, cells, counts["level"].head(MAX_LEVELS))
    if counts.height <= MAX_LEVELS:
        return found
    return Segmentation(
        [*found.segments, Segment(name="(other)", kind="other")],
        found.codes,
        f"has {counts.height:,} values. All but the {MAX_LEVELS} commonest are in '(other)'.",
    )


def _by_number(column: Column, cells: pl.Series) -> Segmentation:
    if cells.n_unique() <= MAX_NUMBERS:
        return _by_value(column, cells, cells.unique().sort())
    return _by_quantile(column, cells)


def _by_period(column: Column, cells: pl.Series) -> Segmentation:
    """Use the finest calendar period that gives few enough segments, by the clock as written."""
    text = cells.cast(pl.String)
    periods = {"hour": 2} if column.resolution == "time" else PERIODS
    for period, length in periods.items():
        if period == "hour" and column.resolution == "date":
            continue
        if (names := text.str.head(length)).n_unique() <= MAX_LEVELS:
            found = _by_value(column, names, names.unique().sort())
            return Segmentation(found.segments, found.codes, f"is divided by {period}.")
    return _by_quantile(column, names)


def _by_value(column: Column, cells: pl.Series, values: pl.Series) -> Segmentation:
    """Give each of `values` a segment. Any other cell gets the next code."""
    codes = cells.to_frame("cell").join(
        values.to_frame("cell").with_row_index("code"), "cell", "left", maintain_order="left"
    )["code"]
    segments = [
        Segment(name=str(label), kind="value", value=label) for label in map(column.label, values)
    ]
    return Segmentation(segments, codes.fill_null(len(values)).to_numpy().astype(np.int64))


def _by_quantile(column: Column, cells: pl.Series) -> Segmentation:
    """Cut into ranges of about equally many rows. Equal values share their mean rank, so a bin."""
    bins = ((cells.rank("average") - 0.5) * BINS // len(cells)).rank("dense").alias("bin")
    rows, cell = pl.DataFrame([bins, cells.alias("cell")]), pl.col("cell")
    ranges = rows.group_by("bin").agg(low=cell.min(), high=cell.max()).sort("bin")
    segments = [
        Segment(name=f"{low} to {high}", kind="range", low=low, high=high)
        for low, high in (map(column.label, ends) for ends in ranges.drop("bin").iter_rows())
    ]
    note = f"is divided at its deciles, into {len(segments)} ranges that include both ends."
    return Segmentation(segments, bins.to_numpy().astype(np.int64) - 1, note)
