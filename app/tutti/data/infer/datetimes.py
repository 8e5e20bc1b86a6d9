"""Whether a column holds dates or times, and whether the day or the month comes first."""

from typing import Literal

import polars as pl

from tutti.data.cells import Column
from tutti.data.infer.invalid_cells import (
    MAX_INVALID_CELLS,
    count_invalid,
    mark_invalid_as_missing,
    note_mixed_types,
)
from tutti.data.infer.profile import ColumnProfile, SchemaContext
from tutti.data.io.context import ambiguous_error
from tutti.data.series import read_series
from tutti.errors import quoted

_DAY = 86_400 * 10**6
_OFFSET = r":[0-9]{2}(\.[0-9]+)? ?[+-][0-9]{2}(:?[0-9]{2})?$"


def infer_datetime(
    survey: ColumnProfile, declared: bool, context: SchemaContext
) -> tuple[Column, pl.Series] | None:
    clock = survey.seems == "times"
    dayfirst, remark = _dayfirst(survey, context)
    column = Column(
        name=survey.cells.name,
        type="datetime",
        markers=context.options.markers,
        dayfirst=dayfirst,
        resolution="time" if clock else None,
    )
    reading = read_series(column, survey.cells)
    values, strays = reading.values, count_invalid(reading)
    # Among times, 25:30 shows that they are durations, of which only the short ones would be kept.
    durations = clock and any(":" in str(cell) for cell in reading.refused)
    few = 10 * strays <= values.count() or len(reading.refused) <= min(3, values.count() // 2)
    if not declared and (durations or not few or len(reading.refused) > MAX_INVALID_CELLS):
        note_mixed_types(reading, "datetime", context)
        return None
    if clock:
        context.notes.about(column.name, "read as times of day.")
    if remark:
        context.notes.about(column.name, remark)
    if survey.cells.dtype == pl.String and survey.cells.head(1000).str.contains(_OFFSET).any():
        context.notes.about(column.name, "times are converted to UTC.")
    column = mark_invalid_as_missing(column, reading, context).with_changes(
        missing=values.null_count(),
        distinct=values.drop_nulls().n_unique(),
        resolution=resolution(values, clock),
    )
    return column, values


def resolution(values: pl.Series, clock: bool) -> Literal["date", "time", "datetime"]:
    if clock:
        return "time"
    return "datetime" if (values.to_physical() % _DAY != 0).any() else "date"


def _dayfirst(survey: ColumnProfile, context: SchemaContext) -> tuple[bool | None, str | None]:
    """The option decides; then a date past the 12th, here or in another column; then dots."""
    stated, proofs, name = context.options.dayfirst, survey.orders, quoted(survey.cells.name)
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
    unclear = [day for day, dated in survey.dates.items() if dated.ambiguous]
    if not unclear:
        return (context.dayfirst if survey.dates else None), None
    if survey.dates[unclear[0]].dotted:
        order, why = True, "as is usual with dots"
    elif context.dayfirst is not None:
        order, why = context.dayfirst, "as in the other columns"
    else:
        raise ambiguous_error(
            f"In column {name}, no date shows whether {quoted(unclear[0])} has the day or the "
            "month first. Send dayfirst=true or dayfirst=false."
        )
    return order, f"dates are read with the {_first(order)} first, {why}. dayfirst= changes that."


def _first(dayfirst: bool) -> str:
    return "day" if dayfirst else "month"
