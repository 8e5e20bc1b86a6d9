"""Finding which of a file's first rows holds the column names, and where the data starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from tutti.data.cells.names import positional_name, unique_names
from tutti.data.io.context import ExpectedColumns, ReadContext, unreadable_error
from tutti.data.io.layout.grouped_names import grouped_names
from tutti.data.io.layout.head_rows import (
    HeadRow,
    after_titles,
    are_units,
    has_second_header_row,
    headerless_rows,
    is_header,
    is_underline,
    is_value,
    lacks_name_for_row_labels,
    usual_width,
)
from tutti.errors import Code, TuttiError, counted, listed, quoted

_POSITIONAL = re.compile(r"column_(\d{1,5})")


@dataclass(frozen=True)
class Header:
    """A file's column names, and the position of its first row of data."""

    written: list[str]
    """The names as the file has them; all empty where it has no header."""
    names: list[str]
    start: int
    """Where the data starts."""

    @property
    def row_names(self) -> str | None:
        """The name given to an unnamed first column, where R and pandas write row labels."""
        return self.names[0] if not self.written[0] and any(self.written) else None


def find_header(head: Sequence[HeadRow], context: ReadContext) -> Header:
    """Find the header among a file's first rows, and note the rows that are skipped.

    A header may stand under titles or group names, over units or dashes, or be absent.
    """
    if not head:
        raise unreadable_error("The file is empty. Send a table with at least one row.")
    context.check_width(max(len(row.cells) for row in head))
    if context.expected is not None:
        return _request_header(head, context.expected, context)
    rows, stated = after_titles(head), context.options.header
    named = is_header(rows[0], rows[1:]) if stated is None else stated
    if not named:
        rows = headerless_rows(head)
    elif joined := _two_row_header(head, len(head) - len(rows), context):
        return _header_at(joined, context)
    if skipped := len(head) - len(rows):
        title = quoted(next(filter(None, head[0].cells)))
        context.notes.add(f"Skipped {counted(skipped, 'row')} above the table, from {title}.")
    if not named:
        blank = [""] * usual_width(rows)
        context.notes.add(
            "There is no header, so the columns are named column_1, column_2 and so on."
            + " If the first row holds names, send header=true." * (stated is None)
        )
        return Header(blank, unique_names(blank), rows[0].start)
    certain = len(rows) > 1 and any(map(is_value, rows[1].cells))
    if stated is None and (not certain or any(map(is_value, rows[0].cells))):
        context.notes.add(f"Line {rows[0].line} is the header. If it is data, send header=false.")
    if has_second_header_row(rows) and len({*rows[0].cells, ""}) < len({*rows[1].cells, ""}):
        context.notes.add(f"Skipped 1 row of group names above the header, on line {rows[0].line}.")
        rows = rows[1:]
    return _header_at(rows, context)


def _two_row_header(head: Sequence[HeadRow], first: int, context: ReadContext) -> list[HeadRow]:
    """Return the rows from a header that needs two of them, joined, or none if it needs one.

    The row at `first` is either of the two, since a sparse row of groups passes for a title.
    """
    for upper in (first, first - 1) if first else (first,):
        rows = head[upper:]
        lower_is_header = upper < first or has_second_header_row(rows)
        if lower_is_header and not are_units(rows[1]) and (joined := _joined(rows)):
            above = f" Skipped {counted(upper, 'row')} above them." * bool(upper)
            context.notes.add(f"Lines {rows[0].line} and {rows[1].line} are the header.{above}")
            return joined
    return []


def _joined(rows: Sequence[HeadRow]) -> list[HeadRow]:
    if len(rows) < 2 or rows[1].line > rows[0].line + 1:
        return []
    names = grouped_names(rows[0].cells, rows[1].cells)
    return [replace(rows[1], cells=names), *rows[2:]] if names else []


def _header_at(rows: Sequence[HeadRow], context: ReadContext) -> Header:
    written, start = rows[0].cells, rows[0].end
    if lacks_name_for_row_labels(rows):
        written = ["", *written]
    names = context.column_names(written)
    if len(rows) > 1 and is_underline(rows[1]):
        context.notes.add("Skipped 1 row of dashes under the header.")
        start = rows[1].end
    elif (
        len(rows) > 1
        and (context.may_drop_rows(names) or are_units(rows[1]))
        and has_second_header_row(rows)
    ):
        units = listed(list(filter(None, rows[1].cells)), 4)
        context.notes.add(f"Skipped 1 row of units under the header: {units}.")
        start = rows[1].end
    return Header(written, names, start)


def _request_header(
    head: Sequence[HeadRow], expected: ExpectedColumns, context: ReadContext
) -> Header:
    """Find a request's header without guessing: it is the row that has the model's names."""
    if context.options.header is not False:
        rows, found = _best_match(head, expected)
        trained_with_names = not all(map(_POSITIONAL.fullmatch, expected.table_columns))
        if 2 * found > len(expected.inputs) or trained_with_names:
            return _header_at(rows, context)
    names = _names_by_position(head, expected)
    titled = len(head[0].cells) < len(names) or context.may_drop_rows(names)
    first = headerless_rows(head)[0] if titled else head[0]
    return Header([""] * len(names), names, first.end if context.options.header else first.start)


def _best_match(
    head: Sequence[HeadRow], expected: ExpectedColumns
) -> tuple[Sequence[HeadRow], int]:
    """Return the rows from the one, or the joined two, that name most inputs, and how many."""
    if {column.name for column in expected.inputs} <= set(head[0].cells):
        return head, len(expected.inputs)
    best, most = head, 0
    singles = (head[position:] for position in range(len(head)))
    pairs = (_joined(head[position:]) for position in range(len(head)))
    for rows in filter(None, chain(singles, pairs)):
        names = unique_names(rows[0].cells)
        inputs = (expected.input_named(n) for n, c in zip(names, rows[0].cells, strict=True) if c)
        if (found := len({column.name for column in inputs if column})) > most:
            best, most = rows, found
        if most == len(expected.inputs):
            break
    return best, most


def _names_by_position(rows: Sequence[HeadRow], expected: ExpectedColumns) -> list[str]:
    """Name columns by position, but only in an unmistakable layout: a shift would go unnoticed."""
    inputs, trained = [column.name for column in expected.inputs], list(expected.table_columns)
    if trained and all(map(_POSITIONAL.fullmatch, trained)):
        # The file has its empty columns too, which the table dropped.
        trained = [positional_name(i) for i in range(int(trained[-1].removeprefix("column_")))]
    width = usual_width(rows)
    if width == len(inputs):
        return inputs
    if width >= len(trained) > 0 and not any(any(row.cells[len(trained) :]) for row in rows):
        return trained
    if len(inputs) < width < len(trained) and trained[: len(inputs)] == inputs:
        return trained[:width]
    raise TuttiError(
        Code.MISSING_COLUMN,
        f"The request has no header and {counted(width, 'column')}. Send the {len(trained)} of the "
        f"training table, or the {len(inputs)} that the model reads, or name them in a header: "
        f"{listed(inputs)}.",
    )
