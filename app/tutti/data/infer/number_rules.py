"""Inferring how a column writes its numbers: the decimal mark, the unit, and any infinities."""

import sys
from collections import Counter
from functools import partial

import numpy as np
import polars as pl

from tutti.arrays import AnyArray
from tutti.data.cells import Column
from tutti.data.cells.numbers import BOUND, DecimalMark, is_currency, is_infinity
from tutti.data.cells.percentages import Magnitudes
from tutti.data.cells.text import cell_text
from tutti.data.cells.units import convert
from tutti.data.infer import hints
from tutti.data.infer.profile import ColumnProfile, SchemaContext
from tutti.data.io.context import ambiguous_error
from tutti.data.series import ParsedSeries, read_series
from tutti.errors import quoted

_MULTIPLES = ("k", "K", "M", "B", "bn", "mn", "Mio", "Tsd")
_MEDIAN_ROWS = 1000


def parsing_rules(profile: ColumnProfile, context: SchemaContext) -> tuple[Column, str | None]:
    """Return the rules that fit how the numbers are written, and any note on the decimal mark."""
    decimal, remark = _decimal_mark(profile, context)
    group = "," if decimal == "." else "."
    numbers = profile.numbers.values()
    own = [n for n in numbers if n.value(decimal) is not None]
    grouped = any(group in n.digits for n in own)
    if remark is None and (grouped or any("," in n.digits for n in numbers)):
        thousands = f", and '{group}' stands between thousands" if grouped else ""
        remark = f"the decimal mark is '{decimal}'{thousands}."
    units = Counter(n.unit for n in numbers if n.unit)
    unit = units.most_common(1)[0][0] if units else None
    alike = sum(count for other, count in units.items() if convert(1, other, unit))
    # Seats such as 12B, 3K and 14A would pass for billions and thousands.
    usual = unit and (2 * units[unit] > len(numbers) or 10 * alike >= 9 * len(numbers))
    if unit and not is_symbol(unit) and not usual:
        unit = None
    column = Column(
        name=profile.cells.name,
        type="number",
        markers=context.options.markers,
        decimal=decimal,
        grouped=grouped or context.options.decimal is not None,
        unit=unit,
        fractions=unit == "%" and profile.cells.name in context.raw.fractions,
        duration=hints.clock_fields(profile.cells.name) if profile.content == "durations" else None,
    )
    return column, remark


def with_infinities(column: Column, parsed: ParsedSeries) -> tuple[Column, ParsedSeries]:
    """Read any infinities as lying beyond the finite values, by as much as those span."""
    if not any(is_infinity(cell_text(c)) for c in parsed.errors) or not parsed.values.count():
        return column, parsed
    finite, largest = parsed.values.drop_nulls().to_numpy(), sys.float_info.max
    low, high = float(finite.min()), float(finite.max())
    span = high - low or abs(high) or 1.0
    column = column.with_changes(infinities=(max(low - span, -largest), min(high + span, largest)))
    return column, read_series(column, parsed.cells)


def magnitudes(present: AnyArray, distinct: AnyArray) -> Magnitudes | None:
    """Return the sizes of a column's numbers, given also its `distinct` ones in order."""
    zero = int(distinct.searchsorted(0))
    around_zero = distinct[max(0, zero - 1) : zero + 2].tolist()
    if not (least := min((abs(number) for number in around_zero if number), default=0)):
        return None
    sample = np.sort(np.abs(present[:: len(present) // _MEDIAN_ROWS + 1]))
    sample = sample[sample > 0]
    median = float(sample[len(sample) // 2]) if len(sample) else least
    return Magnitudes(least, median, max(-float(distinct[0]), float(distinct[-1])))


def note_rules(column: Column, parsed: ParsedSeries, context: SchemaContext) -> None:
    """Note each rule that changes what a cell says."""
    note, cells = partial(context.notes.about, column.name), parsed.cells
    if column.unit:
        note(f"numbers are read in {quoted(column.unit)}, without that unit.")
    if column.duration:
        short = cells.dtype == pl.String and cells.str.contains(r"^\s*\d+:\d\d\s*$").any()
        fields = "hours and minutes" if column.duration == "h:m" else "minutes and seconds"
        note("durations are read as seconds." + f" 12:30 is {fields}." * short)
    if column.infinities:
        note(
            "infinities are read as {:g} and {:g}, beyond the other values.".format(
                *column.infinities
            )
        )
    if cells.dtype == pl.String and len(bounded := cells.filter(cells.str.contains(BOUND))):
        note(f"cells such as {quoted(bounded[0])} are read as their limit.")


def mixed_scales(profile: ColumnProfile, column: Column) -> list[str]:
    """Find two cells such as 5K and 600, or 50% and 0.25, that dropping the unit would misorder."""
    if column.unit not in (*_MULTIPLES, "%"):
        return []
    sizes = {cell: abs(n.value(column.decimal) or 0) for cell, n in profile.numbers.items()}
    marked = [cell for cell in sizes if profile.numbers[cell].unit == column.unit]
    bare = [cell for cell in sizes if profile.numbers[cell].unit is None and sizes[cell]]
    if not bare:
        return []
    pair = [max(marked, key=sizes.__getitem__), max(bare, key=sizes.__getitem__)]
    fractions = sizes[pair[1]] < 1 and sizes[pair[0]] > 10
    return pair if fractions or column.unit != "%" else []


def is_symbol(unit: str) -> bool:
    """Return whether a unit is a currency or a sign such as %, which no level or code has."""
    return unit in "%‰" or is_currency(unit)


def _decimal_mark(profile: ColumnProfile, context: SchemaContext) -> tuple[DecimalMark, str | None]:
    """Choose the mark by the option, the column's cells, the other columns, then the delimiter."""
    if context.options.decimal:
        return context.options.decimal, None
    ambiguous = [cell for cell, number in profile.numbers.items() if number.ambiguous]
    ranked = profile.marks.most_common()
    if not ambiguous:
        return ranked[0][0] if ranked else context.decimal or ".", None
    if len(ranked) == 1 or (ranked and ranked[0][1] >= 5 * ranked[1][1]):
        return ranked[0][0], None
    marks = {mark for cell in ambiguous for mark in ".," if mark in profile.numbers[cell].digits}
    delimiter, decimal = context.raw.delimiter, None if ranked else context.decimal
    if decimal is None and not ranked and len(marks) == 1:
        if delimiter in (",", None) or (delimiter != ";" and marks == {"."}):
            decimal = "."
        elif delimiter == ";" and marks == {","}:
            decimal = ","
    example = profile.numbers[ambiguous[0]]
    if decimal is None:
        raise ambiguous_error(
            f"In column {quoted(profile.cells.name)}, {quoted(ambiguous[0])} could be "
            f"{example.point:g} or {example.comma:g}. Name the decimal mark with decimal=. or "
            "decimal=,"
        )
    if marks == {"."} == {decimal}:
        return decimal, None
    value, other = (example.point, ",") if decimal == "." else (example.comma, ".")
    return decimal, f"{quoted(ambiguous[0])} is read as {value:g}. If not so, send decimal={other}"
