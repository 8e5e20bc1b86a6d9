"""Inferring whether a column holds dates or times, and whether the day or the month is first."""

from typing import Literal

import polars as pl

from tutti.data.cells import Column
from tutti.data.infer import invalid_cells
from tutti.data.infer.profile import ColumnProfile, SchemaContext
from tutti.data.io.context import ambiguous_error
from tutti.data.series import read_series
from tutti.errors import quoted

_DAY = 86_400 * 10**6
_OFFSET = r":[0-9]{2}(\.[0-9]+)? ?[+-][0-9]{2}(:?[0-9]{2})?$"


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
    )
    parsed = read_series(column, profile.cells)
    values, invalid = parsed.values, invalid_cells.count_rows(parsed)
    # Among times, 25:30 shows that they are durations, of which only the short ones would be kept.
    durations = time_only and any(":" in str(cell) for cell in parsed.errors)
    few = 10 * invalid <= values.count() or len(parsed.errors) <= min(3, values.count() // 2)
    if not declared and (durations or not few or len(parsed.errors) > invalid_cells.MAX_DISTINCT):
        invalid_cells.note_mixed_types(parsed, "datetime", context)
        return None
    if time_only:
        context.notes.about(column.name, "read as times of day.")
    if remark:
        context.notes.about(column.name, remark)
    if profile.cells.dtype == pl.String and profile.cells.head(1000).str.contains(_OFFSET).any():
        context.notes.about(column.name, "times are converted to UTC.")
    column = invalid_cells.mark_as_missing(column, parsed, context).with_changes(
        missing=values.null_count(),
        distinct=values.drop_nulls().n_unique(),
        resolution=resolution(values, time_only),
    )
    return column, values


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
