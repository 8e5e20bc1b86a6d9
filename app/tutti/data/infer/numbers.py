"""Inferring whether a column holds quantities, and not codes or levels that look like numbers."""

import numpy as np
import polars as pl

from tutti.arrays import AnyArray
from tutti.data.cells import Column
from tutti.data.cells.numbers import BOUND
from tutti.data.cells.versions import are_versions
from tutti.data.infer import invalid_cells
from tutti.data.infer.identifiers import IDENTIFIER_NOTE, is_consecutive, is_row_number
from tutti.data.infer.number_labels import (
    FEW_LABELS,
    FEW_VALUES,
    are_labels,
    are_whole,
    as_written,
    is_quoted,
    stays_text,
)
from tutti.data.infer.number_rules import (
    is_symbol,
    magnitudes,
    mixed_scales,
    note_rules,
    parsing_rules,
    with_infinities,
)
from tutti.data.infer.profile import ColumnProfile, SchemaContext
from tutti.data.series import ParsedSeries, read_series
from tutti.errors import listed, quoted

_EXACT_IN_FLOAT = 2**53
_LONG_CODE = 10**15
_CODE = r"^\s*(0[0-9]+|\+[0-9]{9,})\s*$"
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
    column, remark = parsing_rules(profile, context)
    if not declared and (pair := mixed_scales(profile, column)):
        context.notes.about(
            cells.name,
            f"not read as number, since {listed(pair)} seem to be on different scales. "
            f"To drop the {quoted(column.unit)}, send types={cells.name[:60]}:number.",
        )
        return None
    if cells.dtype == pl.Boolean:
        cells = cells.cast(pl.Int64)
    column, parsed = with_infinities(column, read_series(column, cells))
    present = parsed.values.drop_nulls().to_numpy()
    integers = cells.dtype == pl.Int64 and len(present) == cells.count()
    values = _distinct(cells.drop_nulls().to_numpy() if integers else present)
    if not declared and not _are_quantities(column, parsed, values, context):
        return None
    _check_invalid_numbers(column, parsed)
    if remark:
        context.notes.about(column.name, remark)
    note_rules(column, parsed, context)
    column = invalid_cells.mark_as_missing(column, parsed, context)
    _note_sentinels(column.name, present, values, context)
    exact = len(values) == 0 or bool(np.abs(values[[0, -1]]).max() < _EXACT_IN_FLOAT)
    whole = exact and are_whole(values)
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
        magnitudes=magnitudes(present, values),
        written=as_written(parsed, values),
        quoted=not declared and is_quoted(cells, context) and are_labels(cells, values),
    )
    if whole and integers:
        return column, cells
    return column, parsed.values.cast(pl.Int64) if whole else parsed.values


def _distinct(present: AnyArray) -> AnyArray:
    """Return the distinct numbers in order, as floats. Small counts need no sorting."""
    if (
        present.dtype.kind == "i"
        and len(present)
        and 0 <= present.min() <= present.max() < len(present)
    ):
        return np.flatnonzero(np.bincount(present)).astype(np.float64)
    ordered = np.sort(present.astype(np.float64, copy=False))
    first = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return ordered if first.all() else ordered[first]


def _is_long_code(profile: ColumnProfile) -> bool:
    """Return whether most cells have too many digits for a float, as card numbers do."""
    cells = profile.cells
    if cells.dtype.is_integer():
        first = cells.drop_nulls().head(FEW_LABELS).to_list()
        return 2 * sum(abs(value) >= _LONG_CODE for value in first) > len(first)
    long = [cell for cell in profile.numbers if len(cell) > 15 and cell.isdecimal()]
    return 2 * len(long) > len(profile.numbers) and all(map(str.isdecimal, profile.numbers))


def _are_quantities(
    column: Column, parsed: ParsedSeries, values: AnyArray, context: SchemaContext
) -> bool:
    """Return whether cells that parse as numbers are meant as such, not as codes or levels."""
    cells, name, count = parsed.cells, column.name, parsed.values.count()
    if cells.dtype != pl.String:
        return True
    if not count:
        return False
    whole, repeats = are_whole(values), 2 * len(values) <= count
    if whole and (codes := cells.filter(cells.str.contains(_CODE))).count():
        context.notes.about(name, f"codes such as {quoted(codes[0].strip())} are kept as text.")
        return False
    if column.unit and not is_symbol(column.unit) and len(values) <= FEW_VALUES and repeats:
        return False
    if _are_bands(parsed, whole):
        return False
    invalid = invalid_cells.count_rows(parsed)
    if is_quoted(cells, context) and stays_text(cells, values, context):
        context.notes.about(name, f"digits stay text. For numbers, send types={name[:60]}:number.")
        return False
    kinds = len(parsed.errors)
    # As in 1, 2, 3, "4 or more": a word as common as a few whole numbers is a level like them.
    scale = whole and len(values) <= FEW_VALUES and invalid >= max(3, count // 50)
    varied = len(values) >= (2 * kinds if invalid < count else 20)
    few = 10 * invalid <= count or (kinds <= 3 and varied)
    if invalid and (scale or not few or kinds > invalid_cells.MAX_DISTINCT):
        if 2 * count >= invalid:
            invalid_cells.note_mixed_types(parsed, "number", context)
        return False
    if is_quoted(cells, context):
        context.notes.about(name, "text is read as numbers. To keep it, declare it in types=.")
    return True


def _are_bands(parsed: ParsedSeries, whole: bool) -> bool:
    """Return whether cells such as `>50` are levels, and not the odd measurement past a limit."""
    bounded = parsed.cells.str.contains(BOUND)
    if not bounded.any():
        return False
    exact = parsed.values.filter(~bounded).drop_nulls().n_unique()
    return exact < 2 * parsed.cells.filter(bounded).n_unique() or (whole and exact <= FEW_VALUES)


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
        lone_negative = end < 0 <= near and len(values) > FEW_VALUES and 100 * count > len(present)
        if apart or (lone_negative and (count > 1 or end < -9)):
            context.notes.about(
                name, f"{end:.0f} may stand for a missing value. If so, send missing={end:.0f}."
            )
