"""Whether a column holds numbers, and under which decimal mark and unit."""

import math
from collections import Counter

import numpy as np
import polars as pl

from tutti.arrays import AnyArray
from tutti.data.cells import Column
from tutti.data.cells.numbers import DecimalMark, is_currency, parse_number
from tutti.data.cells.text import cell_text
from tutti.data.infer.identifiers import is_consecutive, is_row_number
from tutti.data.infer.invalid_cells import (
    MAX_INVALID_CELLS,
    count_invalid,
    mark_invalid_as_missing,
    note_mixed_types,
)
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
    survey: ColumnProfile, declared: bool, context: SchemaContext
) -> tuple[Column, pl.Series] | None:
    cells = survey.cells
    if not declared and _is_long_code(survey):
        context.notes.about(cells.name, "long numbers are kept as text, so that no digit is lost.")
        return None
    column, remark = _parsing_rules(survey, context)
    if not declared and (pair := _mixed_scales(survey, column)):
        context.notes.about(
            cells.name,
            f"not read as number, since {listed(pair)} seem to be on different scales. "
            f"To drop the {quoted(column.unit)}, send types={cells.name[:60]}:number.",
        )
        return None
    if cells.dtype == pl.Boolean:
        cells = cells.cast(pl.Int64)
    reading = read_series(column, cells)
    present = reading.values.drop_nulls().to_numpy()
    values = _distinct(present)
    if not declared and not _are_quantities(column, reading, values, context):
        return None
    _check_invalid_numbers(column, reading)
    if remark:
        context.notes.about(column.name, remark)
    if column.unit:
        context.notes.about(column.name, f"numbers are read without their {quoted(column.unit)}.")
    column = mark_invalid_as_missing(column, reading, context)
    _note_sentinels(column.name, present, values, context)
    whole = _are_whole(values) and bool(
        len(values) == 0 or np.abs(values[[0, -1]]).max() < _EXACT_IN_FLOAT
    )
    unique = whole and len(values) == len(cells)
    identifier = unique and is_row_number(
        column.name, present, column.name == context.raw.row_names
    )
    if identifier:
        context.notes.about(column.name, "it names the rows, so it is no feature by default.")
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
    return column, reading.values.cast(pl.Int64) if whole else reading.values


def _distinct(present: AnyArray) -> AnyArray:
    ordered = np.sort(present)
    changes = ordered[1:] != ordered[:-1]
    return ordered if changes.all() else ordered[np.concatenate([[True], changes])]


def _are_whole(values: AnyArray) -> bool:
    return all(bool((part == np.floor(part)).all()) for part in (values[:100], values))


def _is_long_code(survey: ColumnProfile) -> bool:
    cells = survey.cells
    if cells.dtype.is_integer():
        first = cells.drop_nulls().head(_FEW_LABELS).to_list()
        return 2 * sum(abs(value) >= _LONG_CODE for value in first) > len(first)
    long = [cell for cell in survey.numbers if len(cell) > 15 and cell.isdecimal()]
    return 2 * len(long) > len(survey.numbers) and all(map(str.isdecimal, survey.numbers))


def _parsing_rules(survey: ColumnProfile, context: SchemaContext) -> tuple[Column, str | None]:
    """The rules that fit the way its numbers are written, and what to say of the decimal mark."""
    decimal, remark = _decimal_mark(survey, context)
    group = "," if decimal == "." else "."
    written = survey.numbers.values()
    own = [w for w in written if (w.point if decimal == "." else w.comma) is not None]
    grouped = any(group in w.digits for w in own)
    if remark is None and (grouped or any("," in w.digits for w in written)):
        thousands = f", and '{group}' stands between thousands" if grouped else ""
        remark = f"the decimal mark is '{decimal}'{thousands}."
    units = Counter(w.unit for w in written if w.unit)
    unit = units.most_common(1)[0][0] if units else None
    if unit and not _is_symbol(unit) and 2 * units[unit] <= len(written):
        unit = None
    column = Column(
        name=survey.cells.name,
        type="number",
        markers=context.options.markers,
        decimal=decimal,
        grouped=grouped or context.options.decimal is not None,
        unit=unit,
    )
    return column, remark


def _mixed_scales(survey: ColumnProfile, column: Column) -> list[str]:
    """Two cells such as 5K and 600, or 50% and 0.25, whose order dropping the unit would upset."""
    if column.unit not in (*_MULTIPLES, "%"):
        return []
    sizes = {
        cell: abs((written.point if column.decimal == "." else written.comma) or 0)
        for cell, written in survey.numbers.items()
    }
    marked = [cell for cell in sizes if survey.numbers[cell].unit == column.unit]
    bare = [cell for cell in sizes if survey.numbers[cell].unit is None and sizes[cell]]
    if not bare:
        return []
    pair = [max(marked, key=sizes.__getitem__), max(bare, key=sizes.__getitem__)]
    fractions = sizes[pair[1]] < 1 and sizes[pair[0]] > 10
    return pair if fractions or column.unit != "%" else []


def _is_symbol(unit: str) -> bool:
    return unit in "%‰" or is_currency(unit)


def _decimal_mark(survey: ColumnProfile, context: SchemaContext) -> tuple[DecimalMark, str | None]:
    """The column's own cells decide; then the other columns; then the habit of the delimiter."""
    if context.options.decimal:
        return context.options.decimal, None
    unclear = [cell for cell, written in survey.numbers.items() if written.ambiguous]
    ranked = survey.marks.most_common()
    if not unclear:
        return ranked[0][0] if ranked else context.decimal or ".", None
    if len(ranked) == 1 or (ranked and ranked[0][1] >= 5 * ranked[1][1]):
        return ranked[0][0], None
    marks = {mark for cell in unclear for mark in ".," if mark in survey.numbers[cell].digits}
    delimiter, decimal = context.raw.delimiter, None if ranked else context.decimal
    if decimal is None and not ranked and len(marks) == 1:
        if delimiter in (",", None) or (delimiter != ";" and marks == {"."}):
            decimal = "."
        elif delimiter == ";" and marks == {","}:
            decimal = ","
    example = survey.numbers[unclear[0]]
    if decimal is None:
        raise ambiguous_error(
            f"In column {quoted(survey.cells.name)}, {quoted(unclear[0])} could be "
            f"{example.point:g} or {example.comma:g}. Name the decimal mark with decimal=. or "
            "decimal=,"
        )
    if marks == {"."} == {decimal}:
        return decimal, None
    value, other = (example.point, ",") if decimal == "." else (example.comma, ".")
    return decimal, f"{quoted(unclear[0])} is read as {value:g}. If not so, send decimal={other}"


def _are_quantities(
    column: Column, reading: ParsedSeries, values: AnyArray, context: SchemaContext
) -> bool:
    """Whether what reads as numbers is meant as numbers, not as codes, labels or levels."""
    cells, name, count = reading.cells, column.name, reading.values.count()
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
    strays = count_invalid(reading)
    if context.raw.typed and name not in context.raw.mixed and _stays_text(cells, values, repeats):
        return False
    kinds = len(reading.refused)
    # As in 1, 2, 3, "4 or more": a word as common as a few whole numbers is a level like them.
    scale = whole and len(values) <= _FEW_VALUES and strays >= max(3, count // 50)
    few = 10 * strays <= count or (
        kinds <= 3 and len(values) >= (2 * kinds if strays < count else 20)
    )
    if strays and (scale or not few or kinds > MAX_INVALID_CELLS):
        if 2 * count >= strays:
            note_mixed_types(reading, "number", context)
        return False
    if context.raw.typed and name not in context.raw.mixed:
        context.notes.about(name, "text is read as numbers. To keep it, declare it in types=.")
    return True


def _stays_text(cells: pl.Series, values: AnyArray, repeats: bool) -> bool:
    """Where the format says text, labels and codes of one length stay text."""
    if not _are_whole(values):
        return len(values) <= _FEW_VALUES and repeats
    lengths = cells.drop_nulls().str.len_bytes().unique()
    digits = bool(cells.str.contains(r"^-?[0-9]*$").all())
    return digits and (len(values) <= _FEW_LABELS or (len(lengths) == 1 and lengths[0] > 4))


def _check_invalid_numbers(column: Column, reading: ParsedSeries) -> None:
    """An infinity, or a number under the other decimal mark, is no stray word to pass over."""
    for cell, error in reading.refused.items():
        text = cell_text(cell)
        written = parse_number(text)
        infinite = text.lower().lstrip("+-") in ("inf", "infinity", "∞")
        if infinite or (
            written and (written.unit in (None, column.unit) or written.point == math.inf)
        ):
            raise column.cell_error(cell, reading.row_of(cell), error)


def _note_sentinels(name: str, present: AnyArray, values: AnyArray, context: SchemaContext) -> None:
    """A round value that recurs at one end, well away from the rest, often stands for a gap."""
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
