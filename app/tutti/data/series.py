"""A column's parsing rules, applied to a whole polars series at once.

polars converts the cells that are written plainly. `Column.read` then reads each distinct one of
the rest. `Column.read` is the definition: wherever polars gives a value, the two must agree.
"""

import math
from dataclasses import dataclass

import polars as pl

from tutti.data.cells import Cell, CellError, Column
from tutti.data.cells.datetimes import parse_date, parse_time
from tutti.data.cells.tags import list_text
from tutti.data.cells.zones import PER_SECOND, UNIX_SECONDS, UnixUnit
from tutti.data.zoned import in_utc, local_text, split_offsets

DATETIME = pl.Datetime("us")
DTYPES: dict[str, pl.DataType] = {
    "number": pl.Float64(),
    "category": pl.String(),
    "text": pl.String(),
    "tags": pl.String(),
    "boolean": pl.Boolean(),
    "datetime": DATETIME,
}
_ISO_DATE = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}$"
_ISO_DATETIME = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?Z?$"
_DATE_AND_TIME = r"^([0-9]{1,4}[-/.][0-9A-Za-z]{1,3}[-/.][0-9]{1,4})[ T]([0-9]{1,2}:[ -~]{2,30})$"
_MIN_BULK_ROWS = 5000
_FIRST_MICROSECOND, _LAST_MICROSECOND = -62_135_596_800 * 10**6, 253_402_300_800 * 10**6 - 1


@dataclass(frozen=True, eq=False)
class ParsedSeries:
    """A series before (`cells`) and after (`values`) parsing.

    `values` is null where a cell is missing or invalid. `errors` has each distinct invalid cell, in
    the order of the rows.
    """

    cells: pl.Series
    values: pl.Series
    errors: dict[object, CellError]

    def values_or_raise(self, column: Column, first_row: int = 0) -> pl.Series:
        """Return the values, or raise for the first invalid cell. Rows count from `first_row`."""
        for cell, error in self.errors.items():
            raise column.cell_error(cell, first_row + self.row_of(cell), error)
        return self.values

    def row_of(self, cell: object) -> int:
        """Return the position of the first row that holds `cell`."""
        return int((self.cells == pl.Series([cell], dtype=self.cells.dtype)).arg_true()[0])


def read_series(column: Column, cells: pl.Series) -> ParsedSeries:
    """Parse every cell by the column's rules. Invalid cells are collected, not raised."""
    cells = normalize_dtype(cells)
    values = _vectorized_values(column, cells)
    if values.null_count() == cells.null_count():
        return ParsedSeries(cells, values, {})
    unread = values.is_null() if values.count() else None
    others = (cells if unread is None else cells.filter(unread)).unique(maintain_order=True)
    others = others.drop_nulls()
    parsed: list[Cell] = []
    errors: dict[object, CellError] = {}
    for cell in others.to_list():
        try:
            parsed.append(column.read(cell))
        except CellError as error:
            parsed.append(None)
            errors[cell] = error.with_traceback(None)
    read = pl.Series(parsed, dtype=values.dtype)
    if read.null_count() < len(read):
        filled = cells.replace_strict(others, read, default=None, return_dtype=values.dtype)
        values = filled if unread is None else filled.zip_with(unread, values)
    return ParsedSeries(cells, values.alias(cells.name), errors)


def normalize_dtype(cells: pl.Series) -> pl.Series:
    """Return the same cells as integers, Float64, String, Boolean or naive Datetime.

    Timestamps with a zone become text with their offsets, and lists of tags become JSON text.
    """
    dtype = cells.dtype
    if isinstance(dtype, (pl.Float64, pl.String, pl.Boolean)) or dtype.is_integer():
        return cells
    if dtype.is_decimal():
        # Through text, so that 0.1 is the same float as in any other format.
        text = cells.cast(pl.String)
        return text.cast(pl.Int128 if getattr(dtype, "scale", None) == 0 else pl.Float64)
    if dtype.is_float():
        return cells.cast(pl.Float64)
    if dtype == pl.Duration:
        return cells.dt.total_seconds(fractional=True)
    if dtype == pl.Time:
        return (cells.to_physical() // 1000).cast(DATETIME)
    if getattr(dtype, "time_zone", None):
        return local_text(_microseconds(cells), _microseconds(cells.dt.replace_time_zone(None)))
    if dtype.is_temporal():
        return _microseconds(cells)
    if isinstance(dtype, pl.List):
        tags = cells if dtype.inner.is_integer() else cells.cast(pl.List(pl.String))
        texts = [None if items is None else list_text(items) for items in tags.to_list()]
        return pl.Series(cells.name, texts, dtype=pl.String)
    if dtype == pl.Binary:
        decoded = [None if cell is None else cell.decode(errors="replace") for cell in cells]
        return pl.Series(cells.name, decoded, dtype=pl.String)
    return cells.cast(pl.String)


def _microseconds(cells: pl.Series) -> pl.Series:
    micros = cells.cast(DATETIME, strict=False).to_physical()
    return micros.clip(_FIRST_MICROSECOND, _LAST_MICROSECOND).cast(DATETIME)


def _vectorized_values(column: Column, cells: pl.Series) -> pl.Series:
    """Convert the cells that polars can read alone, and leave the others null."""
    dtype, text = DTYPES[column.type], cells.dtype == pl.String
    if column.type == "number" and (text or cells.dtype.is_numeric()):
        return _vectorized_numbers(column, cells)
    if dtype == pl.String and (text or cells.dtype.is_integer()):
        words = cells.str.strip_chars() if text else cells.cast(pl.String)
        return null_where(words, words.is_in(["", *column.markers]))
    if text and column.spellings and not column.markers:
        no, yes = (cells == word for word in column.spellings)
        return null_where(yes, ~(no | yes))
    if column.resolution != "time" and not any(map(parse_date, column.markers)):
        if cells.dtype == dtype:
            return in_utc(column, *split_offsets(cells))
        if column.date_number in PER_SECOND and not cells.dtype.is_float():
            return _vectorized_unix(column, cells, column.date_number)
        if dtype == DATETIME and text:
            return _vectorized_datetimes(column, cells)
    return _nulls(cells, dtype)


def _vectorized_numbers(column: Column, cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String and column.decimal == ",":
        cells = null_where(cells, cells.str.contains(".", literal=True))
        cells = cells.str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False)
    if column.sentinels:
        numbers = null_where(numbers, numbers.is_in(list(column.sentinels)))
    if column.doubts_fractions:
        numbers = null_where(numbers, numbers.abs() < 1)
    # One sum shows whether any of them is NaN or infinite.
    return numbers if math.isfinite(numbers.sum()) else null_where(numbers, ~numbers.is_finite())


def _vectorized_unix(column: Column, cells: pl.Series, unit: UnixUnit) -> pl.Series:
    per_second, (first, last) = PER_SECOND[unit], UNIX_SECONDS
    numbers = cells.cast(pl.Int64, strict=False)
    other = ~numbers.is_between(first * per_second, last * per_second)
    numbers = null_where(numbers, other | numbers.cast(pl.Float64).is_in(list(column.sentinels)))
    return (numbers // 1000 if unit == "ns" else numbers * (10**6 // per_second)).cast(DATETIME)


def _vectorized_datetimes(column: Column, cells: pl.Series) -> pl.Series:
    """Parse timestamps in bulk: a column can hold millions, but few distinct dates and times."""
    if len(cells) < _MIN_BULK_ROWS:
        return _nulls(cells, DATETIME)
    first = cells.drop_nulls().head(10)
    if not first.str.contains(":").any():
        return _vectorized_days(column, cells, first)
    if not column.local_time:
        return _vectorized_clocks(column, cells)
    clocks, offsets = split_offsets(cells)
    return in_utc(column, _vectorized_clocks(column.with_changes(utc_offset=None), clocks), offsets)


def _vectorized_days(column: Column, cells: pl.Series, first: pl.Series) -> pl.Series:
    # polars would take more than ISO 8601, so the distinct cells are checked.
    iso = (part.unique().str.contains(_ISO_DATE).all() for part in (first, cells))
    if column.utc_offset is not None or not all(iso):
        return _nulls(cells, DATETIME)
    return cells.str.to_date("%Y-%m-%d", strict=False, cache=False).cast(DATETIME)


def _vectorized_clocks(column: Column, cells: pl.Series) -> pl.Series:
    iso = cells.str.contains(_ISO_DATETIME)
    if iso.any():
        plain = null_where(cells, ~iso).str.strip_suffix("Z").str.replace(" ", "T", literal=True)
        return plain.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    days, times = cells.str.extract_groups(_DATE_AND_TIME).struct.unnest()
    distinct = times.drop_nulls().unique()
    since = pl.Series(list(map(parse_time, distinct)), dtype=pl.Duration("us"))
    times = times.replace_strict(distinct, since, default=None, return_dtype=since.dtype)
    return (read_series(column, days).values + times).alias(cells.name)


def _nulls(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    return pl.Series(cells.name, dtype=dtype).extend_constant(None, len(cells))


def null_where(series: pl.Series, where: pl.Series) -> pl.Series:
    """Return `series` with null wherever `where` is true."""
    return series.set(where.fill_null(False), None) if where.any() else series
