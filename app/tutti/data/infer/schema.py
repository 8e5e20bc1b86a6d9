"""From a file to a typed table: choosing each column's type."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl

from tutti.cpus import available_cpus
from tutti.data.cells import Column, ColumnType
from tutti.data.cells.names import normalize_name
from tutti.data.infer.categories import infer_boolean, infer_category_or_text, is_text
from tutti.data.infer.datetimes import infer_datetime, resolution
from tutti.data.infer.numbers import infer_number
from tutti.data.infer.profile import ColumnProfile, SchemaContext
from tutti.data.io.context import RawTable, ReadContext, unreadable_error
from tutti.data.io.detect import read_raw
from tutti.data.io.notes import Notes
from tutti.data.series import normalize_dtype, null_where
from tutti.data.table import Table, offsets_name, unknown_column_error
from tutti.data.zoned import read_offsets
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

_MIN_THREADED_ROWS = 20_000


def read_table(source: Path | bytes, options: ReadOptions, limits: Limits) -> Table:
    """Read a file in any format and infer its schema.

    Each decision is reported in the table's notes. A file that reads two ways is refused.
    """
    reading = ReadContext(options, limits)
    raw = read_raw(source, reading)
    if raw.frame.is_empty():
        hint = " If its only row is data, send header=false." if raw.delimiter else ""
        raise unreadable_error(f"The table has no rows. Send at least one under the header.{hint}")
    return infer_table(raw, options, reading.notes)


def declared_types(options: ReadOptions, names: Sequence[str]) -> dict[str, ColumnType]:
    """Return the types that the options declare, or raise if one is for none of `names`."""
    declared = {normalize_name(name): kind for name, kind in options.declared.items()}
    for name in sorted(declared.keys() - set(names)):
        raise unknown_column_error(name, names)
    return declared


def infer_table(raw: RawTable, options: ReadOptions, file_notes: Notes) -> Table:
    """Choose each column's type and rules, and parse its cells by them."""
    declared = declared_types(options, raw.frame.columns)

    def profile_column(cells: pl.Series) -> ColumnProfile:
        return ColumnProfile.of(cells, declared.get(cells.name), options.markers)

    def infer(profile: ColumnProfile, notes: Notes) -> tuple[Column, pl.Series]:
        own_context = replace(context, notes=notes)
        return _infer_column(profile, declared.get(profile.cells.name), own_context)

    # Each column has its own notes, so that their order does not depend on the threads.
    notes = [Notes() for _ in raw.frame.columns]
    threads = available_cpus() if raw.frame.height > _MIN_THREADED_ROWS else 1
    with ThreadPoolExecutor(threads) as pool:
        profiles = list(pool.map(profile_column, raw.frame.get_columns()))
        context = SchemaContext.of(profiles, raw, options, file_notes)
        columns, series = zip(*pool.map(infer, profiles, notes), strict=True)
    for each in notes:
        file_notes.extend(each)
    frame = pl.DataFrame([*series, *varying_offsets(columns, raw.frame, series)])
    return Table(frame, columns, file_notes.messages())


def varying_offsets(
    columns: Sequence[Column], written: pl.DataFrame, values: Sequence[pl.Series]
) -> Iterator[pl.Series]:
    """Yield the offsets from UTC of each column in which they are not all the usual one."""
    for column, utc in zip(columns, values, strict=True):
        if column.utc_offset is not None:
            offsets = read_offsets(column, written.get_column(column.name), utc)
            if (offsets != column.utc_offset).any():
                yield offsets.alias(offsets_name(column.name))


def _infer_column(
    profile: ColumnProfile, declared: ColumnType | None, context: SchemaContext
) -> tuple[Column, pl.Series]:
    """Return the first type that fits. Each `infer_` gives None for a misfit, unless declared."""
    cells, inferred = profile.cells, None
    if declared == "boolean" or (declared is None and cells.dtype in (pl.String, pl.Boolean)):
        inferred = infer_boolean(cells, declared is not None, context)
    if not declared and profile.content == "times" and _outlast_a_day(cells):
        profile = replace(profile, content="durations")
    if declared == "datetime" or (not declared and profile.content in ("dates", "times")):
        inferred = infer_datetime(profile, declared is not None, context)
    numeric = profile.content in ("numbers", "durations") or profile.date_number
    if not inferred and (declared == "number" or (not declared and numeric)):
        inferred = infer_number(profile, declared is not None, context)
    return inferred or infer_category_or_text(cells, declared, context)


def _outlast_a_day(cells: pl.Series) -> bool:
    """Return whether a cell such as 25:30 shows that what look like times of day are durations."""
    past_24 = r"^\s*(?:(?:-[0-9]+|2[5-9]|[3-9][0-9]|[0-9]{3,}):[0-5][0-9]|24:[0:]*[1-9])"
    return cells.dtype == pl.String and cells.str.contains(past_24).any()


def table_from_frame(frame: pl.DataFrame) -> Table:
    """Describe a frame whose types are settled, such as a batch's result. No cell is parsed."""
    columns, series = [], []
    for given in frame.get_columns():
        cells = normalize_dtype(given)
        kind: ColumnType = "boolean"
        if cells.dtype.is_integer():
            kind, cells = "number", cells.cast(pl.Int64)
        elif cells.dtype.is_float():
            kind, cells = "number", null_where(cells, ~cells.is_finite())
        elif cells.dtype.is_temporal():
            kind = "datetime"
        distinct = cells.drop_nulls().n_unique()
        if cells.dtype == pl.String:
            kind = "text" if is_text(cells.drop_nulls(), distinct) else "category"
        column = Column(
            name=cells.name,
            type=kind,
            missing=cells.null_count(),
            distinct=distinct,
            whole=cells.dtype == pl.Int64,
            resolution=resolution(cells, given.dtype == pl.Time) if kind == "datetime" else None,
        )
        columns.append(column)
        series.append(cells)
    return Table(pl.DataFrame(series), tuple(columns))
