"""Cells that do not fit their column: gaps spelled as words, and the odd stray remark."""

import polars as pl

from tutti.columns import Column
from tutti.columns.words import cell_text
from tutti.errors import listed
from tutti.tables.cells import Reading
from tutti.tables.notes import counted
from tutti.tables.survey import Context

MOST_STRAYS = 200
"""Each is stored as a marker, so that the training file stays a valid request."""


def stray_rows(reading: Reading) -> int:
    if not reading.refused:
        return 0
    strays = pl.Series(list(reading.refused), dtype=reading.cells.dtype)
    return int(reading.cells.is_in(strays.implode()).sum())


def with_strays(column: Column, reading: Reading, context: Context) -> Column:
    """The column with its refused cells as markers. Notes name them, and the words for gaps."""
    if reading.values.null_count() == reading.cells.null_count():
        return column
    if len(reading.refused) > MOST_STRAYS or (reading.refused and not reading.values.count()):
        reading.checked(column)
    strays = list(dict.fromkeys(map(cell_text, reading.refused)))
    lost = reading.cells.filter(reading.values.is_null()).drop_nulls().unique(maintain_order=True)
    if gaps := sorted(set(map(cell_text, lost.head(2 * MOST_STRAYS))) - {"", *strays}):
        context.notes.about(column.name, f"{listed(gaps)} is read as missing.")
    if not strays:
        return column
    first = reading.row_of(next(iter(reading.refused))) + 1
    context.notes.about(
        column.name,
        f"read as {column.type}, so {listed(strays)} is missing in "
        f"{counted(stray_rows(reading), 'row')}, first in row {first}. "
        f"To keep such cells, send types={column.name[:60]}:category.",
    )
    return column.amended(markers=(*column.markers, *strays))


def note_mixture(reading: Reading, kind: str, context: Context) -> None:
    """Tell why a column that is largely of one type is not read as that type."""
    name, words = reading.cells.name, listed(list(reading.refused), 3)
    context.notes.about(
        name,
        f"not read as {kind}, since {counted(stray_rows(reading), 'row')} hold other text, such as "
        f"{words}. To count those as missing, send types={name[:60]}:{kind}.",
    )
