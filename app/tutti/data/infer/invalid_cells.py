"""Cells that do not fit their column: gaps spelled as words, and the odd stray remark."""

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.text import cell_text
from tutti.data.infer.profile import SchemaContext
from tutti.data.io.notes import counted
from tutti.data.series import ParsedSeries
from tutti.errors import listed

MAX_INVALID_CELLS = 200
"""Each is stored as a marker, so that the training file stays a valid request."""


def count_invalid(reading: ParsedSeries) -> int:
    if not reading.refused:
        return 0
    strays = pl.Series(list(reading.refused), dtype=reading.cells.dtype)
    return int(reading.cells.is_in(strays.implode()).sum())


def mark_invalid_as_missing(
    column: Column, reading: ParsedSeries, context: SchemaContext
) -> Column:
    """The column with its refused cells as markers. Notes name them, and the words for gaps."""
    if reading.values.null_count() == reading.cells.null_count():
        return column
    if len(reading.refused) > MAX_INVALID_CELLS or (reading.refused and not reading.values.count()):
        reading.checked(column)
    strays = list(dict.fromkeys(map(cell_text, reading.refused)))
    lost = reading.cells.filter(reading.values.is_null()).drop_nulls().unique(maintain_order=True)
    if gaps := sorted(set(map(cell_text, lost.head(2 * MAX_INVALID_CELLS))) - {"", *strays}):
        context.notes.about(column.name, f"{listed(gaps)} is read as missing.")
    if not strays:
        return column
    first = reading.row_of(next(iter(reading.refused))) + 1
    context.notes.about(
        column.name,
        f"read as {column.type}, so {listed(strays)} is missing in "
        f"{counted(count_invalid(reading), 'row')}, first in row {first}. "
        f"To keep such cells, send types={column.name[:60]}:category.",
    )
    return column.with_changes(markers=(*column.markers, *strays))


def note_mixed_types(reading: ParsedSeries, kind: str, context: SchemaContext) -> None:
    """Tell why a column that is largely of one type is not read as that type."""
    name, words = reading.cells.name, listed(list(reading.refused), 3)
    context.notes.about(
        name,
        f"not read as {kind}, since {counted(count_invalid(reading), 'row')} hold other text, "
        f"such as {words}. To count those as missing, send types={name[:60]}:{kind}.",
    )
