"""Inferring whether a column holds dates or times, and whether the day or the month is first."""

from typing import Literal

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.datetimes import parse_date
from tutti.data.cells.zones import PER_SECOND, zone_with
from tutti.data.infer import hints, invalid_cells
from tutti.data.infer.profile import ColumnProfile, SchemaContext
from tutti.data.io.context import ambiguous_error
from tutti.data.series import ParsedSeries, read_series
from tutti.data.zoned import split_offsets
from tutti.errors import quoted

_DAY = 86_400 * 10**6
_SAMPLE_ROWS = 20
_DATE_NUMBERS = {"yyyymmdd": "dates such as 20240131", "serial": "a spreadsheet's dates"}


def infer_datetime(
    profile: ColumnProfile, declared: bool, context: SchemaContext
) -> tuple[Column, pl.Series] | None:
    """Read a column as datetimes, or return None if it does not fit and was not declared."""
    time_only = profile.content == "times"
    dayfirst, remark = _dayfirst(profile, context)
    column = Column(
        name=profile.cells.name,
        type="datetime",
        markers=context.options.markers,
        dayfirst=dayfirst,
        resolution="time" if time_only else None,
        date_number=profile.date_number,
        # Unix time has no clock but UTC's, so requests are converted to that.
        local_time=profile.date_number not in PER_SECOND,
    )
    column = column if time_only else _with_offsets(column, profile.cells)
    column, parsed = _in_its_century(column, read_series(column, profile.cells), context)
    values, invalid = parsed.values, invalid_cells.count_rows(parsed)
    few = 10 * invalid <= values.count() or len(parsed.errors) <= min(3, values.count() // 2)
    if not declared and (not few or len(parsed.errors) > invalid_cells.MAX_DISTINCT):
        invalid_cells.note_mixed_types(parsed, "datetime", context)
        return None
    if time_only:
        context.notes.about(column.name, "read as times of day.")
    if remark:
        context.notes.about(column.name, remark)
    if profile.date_number:
        unit = profile.date_number
        form = _DATE_NUMBERS.get(unit, f"Unix time in {unit}")
        keep = f"To keep the numbers, send types={column.name[:60]}:number."
        context.notes.about(column.name, f"read as {form}. {keep}")
    if column.utc_offset:
        context.notes.about(
            column.name, "the calendar follows the clock as written, and the trend follows UTC."
        )
    column = invalid_cells.mark_as_missing(column, parsed, context).with_changes(
        missing=values.null_count(),
        distinct=values.drop_nulls().n_unique(),
        resolution=resolution(values, time_only),
    )
    return column, values


def _with_offsets(column: Column, cells: pl.Series) -> Column:
    """Return the column with its usual offset from UTC, and a zone that explains any other."""
    sample = cells.drop_nulls().gather_every(len(cells) // 5000 + 1)
    offsets = split_offsets(sample)[1]
    sample, offsets = sample.filter(offsets.is_not_null()), offsets.drop_nulls()
    column = column.with_changes(utc_offset=min(offsets.mode(), default=None))
    if offsets.n_unique() != 2:
        return column
    instants = zip(read_series(column, sample).values, offsets, strict=True)
    return column.with_changes(zone=zone_with([(utc, n) for utc, n in instants if utc]))


def _in_its_century(
    column: Column, parsed: ParsedSeries, context: SchemaContext
) -> tuple[Column, ParsedSeries]:
    """Read the column again in the century that suits it, if its years have two digits."""
    if parsed.cells.dtype != pl.String or not parsed.values.count():
        return column, parsed
    sample = parsed.cells.gather_every(len(parsed.cells) // _SAMPLE_ROWS + 1).drop_nulls()
    written = map(str.strip, [*parsed.cells.drop_nulls().head(_SAMPLE_ROWS), *sample])
    if all(parse_date(cell, 1900) == parse_date(cell, 2000) for cell in written):
        return column, parsed
    first = hints.first_year(column.name, parsed.values.drop_nulls().dt.year().unique().to_list())
    context.notes.about(column.name, f"two-digit years run from {first} to {first + 99}.")
    column = column.with_changes(first_year=first)
    return column, read_series(column, parsed.cells)


def resolution(values: pl.Series, time_only: bool) -> Literal["date", "time", "datetime"]:
    """Return whether a datetime column holds dates, times of day, or both."""
    if time_only:
        return "time"
    return "datetime" if (values.to_physical() % _DAY != 0).any() else "date"


def _dayfirst(profile: ColumnProfile, context: SchemaContext) -> tuple[bool | None, str | None]:
    """Choose the order by the option, a day past the 12th, dots, then the other columns."""
    stated, proofs, name = context.options.dayfirst, profile.date_orders, quoted(profile.cells.name)
    if len(proofs) > 1 or (stated is not None and proofs.keys() - {stated}):
        found = " and ".join(
            f"{quoted(day)} has the {_first(o)} first" for o, day in proofs.items()
        )
        said = "" if stated is None else f", but dayfirst={str(stated).lower()} was sent"
        raise ambiguous_error(
            f"In column {name}, {found}{said}. Write all its dates in one order, as dayfirst= "
            "states it, or keep them as text with types=."
        )
    if stated is not None:
        return stated, None
    for order in proofs:
        return order, f"dates have the {_first(order)} first."
    ambiguous = [day for day, date in profile.dates.items() if date.ambiguous]
    if not ambiguous:
        return (context.dayfirst if profile.dates else None), None
    if profile.dates[ambiguous[0]].dotted:
        order, why = True, "as is usual with dots"
    elif context.dayfirst is not None:
        order, why = context.dayfirst, "as in the other columns"
    else:
        raise ambiguous_error(
            f"In column {name}, no date shows whether {quoted(ambiguous[0])} has the day or the "
            "month first. Send dayfirst=true or dayfirst=false."
        )
    return order, f"dates are read with the {_first(order)} first, {why}. dayfirst= changes that."


def _first(dayfirst: bool) -> str:
    return "day" if dayfirst else "month"
