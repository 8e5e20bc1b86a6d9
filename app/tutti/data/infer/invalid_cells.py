"""Cells that do not fit their column's type, such as an odd remark among numbers."""

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.text import cell_text
from tutti.data.infer.profile import SchemaContext
from tutti.data.series import ParsedSeries
from tutti.errors import counted, listed

MAX_DISTINCT = 200
"""Each is stored as a marker, so that the training file is a request without warnings."""


def count_rows(parsed: ParsedSeries) -> int:
    """Count the rows whose cell could not be parsed."""
    if not parsed.errors:
        return 0
    invalid = pl.Series(list(parsed.errors), dtype=parsed.cells.dtype)
    return int(parsed.cells.is_in(invalid.implode()).sum())


def mark_as_missing(column: Column, parsed: ParsedSeries, context: SchemaContext) -> Column:
    """Return the column with its invalid cells as markers of missing values, and note them."""
    if parsed.values.null_count() == parsed.cells.null_count():
        return column
    if len(parsed.errors) > MAX_DISTINCT or (parsed.errors and not parsed.values.count()):
        parsed.values_or_raise(column)
    invalid = list(dict.fromkeys(map(cell_text, parsed.errors)))
    lost = parsed.cells.filter(parsed.values.is_null()).drop_nulls().unique(maintain_order=True)
    if missing := sorted(set(map(cell_text, lost.head(2 * MAX_DISTINCT))) - {"", *invalid}):
        context.notes.about(column.name, f"{listed(missing)} is read as missing.")
    if not invalid:
        return column
    first = parsed.row_of(next(iter(parsed.errors))) + 1
    context.notes.about(
        column.name,
        f"read as {column.type}, so {listed(invalid)} is missing in "
        f"{counted(count_rows(parsed), 'row')}, first in row {first}. "
        f"To keep such cells, send types={column.name[:60]}:category.",
    )
    return column.with_changes(markers=(*column.markers, *invalid), lenient=True)


def note_mixed_types(parsed: ParsedSeries, kind: str, context: SchemaContext) -> None:
    """Note why a column that is largely of one type is not read as that type."""
    name, words = parsed.cells.name, listed(list(parsed.errors), 3)
    context.notes.about(
        name,
        f"not read as {kind}, since {counted(count_rows(parsed), 'row')} hold other text, "
        f"such as {words}. To count those as missing, send types={name[:60]}:{kind}.",
    )
