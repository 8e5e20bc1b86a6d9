"""Inferring whether a column holds numbers, and their decimal mark and unit."""

import sys
from collections import Counter
from functools import partial

import numpy as np
import polars as pl

from tutti.arrays import AnyArray
from tutti.data.cells import Column
from tutti.data.cells.column import is_infinity
from tutti.data.cells.numbers import BOUND, DecimalMark, is_currency
from tutti.data.cells.text import cell_text
from tutti.data.cells.units import convert
from tutti.data.cells.versions import are_versions
from tutti.data.infer import hints, invalid_cells
from tutti.data.infer.identifiers import IDENTIFIER_NOTE, is_consecutive, is_row_number
from tutti.data.infer.profile import ColumnProfile, SchemaContext
from tutti.data.io.context import ambiguous_error
from tutti.data.series import ParsedSeries, read_series
from tutti.errors import listed, quoted

_FEW_VALUES = 10
_FEW_LABELS = 30
_EXACT_IN_FLOAT = 2**53
_LONG_CODE = 10**15
_CODE = r"^\s*(0[0-9]+|\+[0-9]{9,})\s*$"
_MULTIPLES = ("k", "K", "M", "B", "bn", "mn", "Mio", "Tsd")
_SENTINELS = {-1, -9, -99, -200, -999, -9999, -99999, -999999, 999, 9999, 99999, 999999, 9999999}


def infer_number(
    profile: ColumnProfile, declared: bool, context: SchemaContext
) -> tuple[Column, pl.Series] | None:
    """Read a column as numbers, or return None if it does not fit and was not declared."""
    cells = profile.cells
    if not declared and _is_long_code(profile):
        context.notes.about(cells.name, "long numbers are kept as text, so that no digit is lost.")
        return None
    if not declared and profile.numbers and are_versions(cells.name, profile.numbers):
        context.notes.about(cells.name, "read as versions, so that 3.1 and 3.10 stay apart.")
        return None
    column, remark = _parsing_rules(profile, context)
    if not declared and (pair := _mixed_scales(profile, column)):
        context.notes.about(
            cells.name,
            f"not read as number, since {listed(pair)} seem to be on different scales. "
            f"To drop the {quoted(column.unit)}, send types={cells.name[:60]}:number.",
        )
        return None
    if cells.dtype == pl.Boolean:
        cells = cells.cast(pl.Int64)
    column, parsed = _with_infinities(column, read_series(column, cells))
    present = parsed.values.drop_nulls().to_numpy()
    values = _distinct(present)
    if not declared and not _are_quantities(column, parsed, values, context):
        return None
    _check_invalid_numbers(column, parsed)
    if remark:
        context.notes.about(column.name, remark)
    _note_rules(column, parsed, context)
    column = invalid_cells.mark_as_missing(column, parsed, context)
    _note_sentinels(column.name, present, values, context)
    exact = len(values) == 0 or bool(np.abs(values[[0, -1]]).max() < _EXACT_IN_FLOAT)
    whole = exact and _are_whole(values)
    unique = whole and len(values) == len(cells)
    identifier = unique and is_row_number(column.name, present, context.raw.row_names)
    if identifier:
        context.notes.about(column.name, IDENTIFIER_NOTE)
    elif unique and len(values) >= 100 and is_consecutive(present):
        context.notes.about(column.name, "it goes up by one each row. Exclude it if it is an id.")
    column = column.with_changes(
        missing=len(cells) - len(present),
        distinct=len(values),
        identifier=identifier,
        whole=whole,
        binary=whole and len(values) > 0 and values[0] >= 0 and values[-1] <= 1,
    )
    if whole and cells.dtype == pl.Int64 and len(present) == cells.count():
        return column, cells
    return column, parsed.values.cast(pl.Int64) if whole else parsed.values


def _with_infinities(column: Column, parsed: ParsedSeries) -> tuple[Column, ParsedSeries]:
    """Read any infinities as lying beyond the finite values, by as much as those span."""
    if not any(is_infinity(cell_text(c)) for c in parsed.errors) or not parsed.values.count():
        return column, parsed
    finite, largest = parsed.values.drop_nulls().to_numpy(), sys.float_info.max
    low, high = float(finite.min()), float(finite.max())
    span = high - low or abs(high) or 1.0
    column = column.with_changes(infinities=(max(low - span, -largest), min(high + span, largest)))
    return column, read_series(column, parsed.cells)


def _note_rules(column: Column, parsed: ParsedSeries, context: SchemaContext) -> None:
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


def _distinct(present: AnyArray) -> AnyArray:
    ordered = np.sort(present)
    first = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return ordered if first.all() else ordered[first]


def _are_whole(values: AnyArray) -> bool:
    return all(bool((part == np.floor(part)).all()) for part in (values[:100], values))


def _is_long_code(profile: ColumnProfile) -> bool:
    """Return whether most cells have too many digits for a float, as card numbers do."""
    cells = profile.cells
    if cells.dtype.is_integer():
        first = cells.drop_nulls().head(_FEW_LABELS).to_list()
        return 2 * sum(abs(value) >= _LONG_CODE for value in first) > len(first)
    long = [cell for cell in profile.numbers if len(cell) > 15 and cell.isdecimal()]
    return 2 * len(long) > len(profile.numbers) and all(map(str.isdecimal, profile.numbers))


def _parsing_rules(profile: ColumnProfile, context: SchemaContext) -> tuple[Column, str | None]:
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
    if unit and not _is_symbol(unit) and not usual:
        unit = None
    column = Column(
        name=profile.cells.name,
        type="number",
        markers=context.options.markers,
        decimal=decimal,
        grouped=grouped or context.options.decimal is not None,
        unit=unit,
        duration=hints.clock_fields(profile.cells.name) if profile.content == "durations" else None,
    )
    return column, remark


def _mixed_scales(profile: ColumnProfile, column: Column) -> list[str]:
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


def _is_symbol(unit: str) -> bool:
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


def _are_quantities(
    column: Column, parsed: ParsedSeries, values: AnyArray, context: SchemaContext
) -> bool:
    """Return whether cells that parse as numbers are meant as such, not as codes or levels."""
    cells, name, count = parsed.cells, column.name, parsed.values.count()
    if cells.dtype != pl.String:
        return True
    if not count:
        return False
    whole, repeats = _are_whole(values), 2 * len(values) <= count
    if whole and (codes := cells.filter(cells.str.contains(_CODE))).count():
        context.notes.about(name, f"codes such as {quoted(codes[0].strip())} are kept as text.")
        return False
    if column.unit and not _is_symbol(column.unit) and len(values) <= _FEW_VALUES and repeats:
        return False
    if _are_bands(parsed, whole):
        return False
    invalid = invalid_cells.count_rows(parsed)
    if context.raw.typed and name not in context.raw.mixed and _stays_text(cells, values, repeats):
        return False
    kinds = len(parsed.errors)
    # As in 1, 2, 3, "4 or more": a word as common as a few whole numbers is a level like them.
    scale = whole and len(values) <= _FEW_VALUES and invalid >= max(3, count // 50)
    varied = len(values) >= (2 * kinds if invalid < count else 20)
    few = 10 * invalid <= count or (kinds <= 3 and varied)
    if invalid and (scale or not few or kinds > invalid_cells.MAX_DISTINCT):
        if 2 * count >= invalid:
            invalid_cells.note_mixed_types(parsed, "number", context)
        return False
    if context.raw.typed and name not in context.raw.mixed:
        context.notes.about(name, "text is read as numbers. To keep it, declare it in types=.")
    return True


def _are_bands(parsed: ParsedSeries, whole: bool) -> bool:
    """Return whether cells such as `>50` are levels, and not the odd measurement past a limit."""
    bounded = parsed.cells.str.contains(BOUND)
    if not bounded.any():
        return False
    exact = parsed.values.filter(~bounded).drop_nulls().n_unique()
    return exact < 2 * parsed.cells.filter(bounded).n_unique() or (whole and exact <= _FEW_VALUES)


def _stays_text(cells: pl.Series, values: AnyArray, repeats: bool) -> bool:
    """Return whether digits that the format types as text are labels or codes of one length."""
    if not _are_whole(values):
        return len(values) <= _FEW_VALUES and repeats
    lengths = cells.drop_nulls().str.len_bytes().unique()
    digits = bool(cells.str.contains(r"^-?[0-9]*$").all())
    return digits and (len(values) <= _FEW_LABELS or (len(lengths) == 1 and lengths[0] > 4))


def _check_invalid_numbers(column: Column, parsed: ParsedSeries) -> None:
    """Raise for a number with the other decimal mark, or too large: neither may become missing."""
    for cell, error in parsed.errors.items():
        if not column.is_stray(cell):
            raise column.cell_error(cell, parsed.row_of(cell), error)


def _note_sentinels(name: str, present: AnyArray, values: AnyArray, context: SchemaContext) -> None:
    """Note a value such as -999 that lies at one end, far from the rest: it may mean missing."""
    if len(values) < 4:
        return
    for end, near, far in (values[[0, 1, -1]].tolist(), values[[-1, -2, 0]].tolist()):
        if end not in _SENTINELS:
            continue
        count = int((present == end).sum())
        apart = abs(end - near) > abs(far - near) / 2 and abs(end) > 9
        lone_negative = end < 0 <= near and len(values) > _FEW_VALUES and 100 * count > len(present)
        if apart or (lone_negative and (count > 1 or end < -9)):
            context.notes.about(
                name, f"{end:.0f} may stand for a missing value. If so, send missing={end:.0f}."
            )
