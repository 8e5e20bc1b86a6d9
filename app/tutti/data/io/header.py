"""Finding which of a file's first rows holds the column names, and where the data starts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise

from tutti.data.cells.datetimes import parse_date, parse_time
from tutti.data.cells.durations import parse_duration
from tutti.data.cells.names import positional_name, unique_names
from tutti.data.cells.numbers import is_currency, parse_number
from tutti.data.cells.text import is_missing_marker
from tutti.data.cells.units import is_unit
from tutti.data.io.context import ExpectedColumns, ReadContext, unreadable_error
from tutti.data.io.grouped_names import grouped_names
from tutti.data.io.notes import counted
from tutti.errors import Code, TuttiError, listed, quoted

HEAD_ROWS = 60
_COMPARED_COLUMNS = 40
_DASHES = re.compile(r":-{2,}:?|-{2,}:|-{3,}|={3,}")
_UNIT = re.compile(r"[(\[].*[)\]]|[%‰]|°[CF]?|[^\W\d]{1,3}/[^\W\d]{1,3}[23]?")
_POSITIONAL = re.compile(r"column_(\d{1,5})")


@dataclass(frozen=True)
class HeadRow:
    """One of the first non-blank rows. `start` and `end` are byte offsets, or rows of a sheet."""

    cells: list[str]
    line: int
    start: int
    end: int

    @property
    def filled(self) -> int:
        """The number of cells that are not empty."""
        return len(self.cells) - self.cells.count("")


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
    rows, stated = _after_titles(head), context.options.header
    named = _is_header(rows[0], rows[1:]) if stated is None else stated
    if not named:
        rows = _headerless_rows(head)
    elif joined := _two_row_header(head, len(head) - len(rows), context):
        return _header_at(joined, context)
    if skipped := len(head) - len(rows):
        title = quoted(next(filter(None, head[0].cells)))
        context.notes.add(f"Skipped {counted(skipped, 'row')} above the table, from {title}.")
    if not named:
        blank = [""] * _usual_width(rows)
        context.notes.add(
            "There is no header, so the columns are named column_1, column_2 and so on."
            + " If the first row holds names, send header=true." * (stated is None)
        )
        return Header(blank, unique_names(blank), rows[0].start)
    certain = len(rows) > 1 and any(map(is_value, rows[1].cells))
    if stated is None and (not certain or any(map(is_value, rows[0].cells))):
        context.notes.add(f"Line {rows[0].line} is the header. If it is data, send header=false.")
    if _has_second_header_row(rows) and len({*rows[0].cells, ""}) < len({*rows[1].cells, ""}):
        context.notes.add(f"Skipped 1 row of group names above the header, on line {rows[0].line}.")
        rows = rows[1:]
    return _header_at(rows, context)


def _two_row_header(head: Sequence[HeadRow], first: int, context: ReadContext) -> list[HeadRow]:
    """Return the rows from a header that needs two of them, joined, or none if it needs one.

    The row at `first` is either of the two, since a sparse row of groups passes for a title.
    """
    for upper in (first, first - 1) if first else (first,):
        rows = head[upper:]
        lower_is_header = upper < first or _has_second_header_row(rows)
        if lower_is_header and not _are_units(rows[1]) and (joined := _joined(rows)):
            above = f" Skipped {counted(upper, 'row')} above them." * bool(upper)
            context.notes.add(f"Lines {rows[0].line} and {rows[1].line} are the header.{above}")
            return joined
    return []


def _joined(rows: Sequence[HeadRow]) -> list[HeadRow]:
    if len(rows) < 2 or rows[1].line > rows[0].line + 1:
        return []
    names = grouped_names(rows[0].cells, rows[1].cells)
    return [replace(rows[1], cells=names), *rows[2:]] if names else []


def is_value(cell: str) -> bool:
    """Return whether a cell is a number, date, time or boolean, which a name seldom is."""
    if not any(map(str.isdigit, cell[:12])):
        return cell.lower() in ("true", "false")
    number = parse_number(cell)
    if number is not None and not (number.unit and cell[-1].isalpha() and " " not in cell):
        return True
    if number is None and parse_duration(cell) is not None:
        return True
    return parse_date(cell) is not None or parse_time(cell) is not None


def _is_word(cell: str) -> bool:
    return not is_value(cell) and not is_missing_marker(cell)


def _usual_width(rows: Sequence[HeadRow]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _after_titles(head: Sequence[HeadRow]) -> Sequence[HeadRow]:
    """Skip lone titles, and any run of narrow rows that ends at a full header."""
    widest = max(row.filled for row in head)
    first = 0
    for position, (row, below) in enumerate(pairwise(head)):
        apart = below.line > row.line + 1 and row.filled < below.filled
        comment = row.cells[0].startswith(("# ", "```"))
        caption = row.cells[0].endswith(":") and row.filled < widest
        if not (2 * row.filled <= widest or apart or comment or caption):
            break
        if first == position and _is_title(row, apart, widest):
            first = position + 1
        elif below.filled > row.filled and _is_full_header(below, head[position + 2 :], widest):
            return head[position + 1 :]
    return head[first:]


def _headerless_rows(head: Sequence[HeadRow]) -> Sequence[HeadRow]:
    """Return the data rows of a file with no header, where a sparse full-width row is no title."""
    first, width = len(head) - len(_after_titles(head)), _usual_width(head)
    for above in reversed(head[:first]):
        if len(above.cells) != width or above.line + 1 < head[first].line:
            break
        first -= 1
    return head[first:]


def _is_title(row: HeadRow, apart: bool, widest: int) -> bool:
    """Return whether a row is a title. One word over two columns may be a header, though."""
    if row.filled > 1 or any(map(is_value, row.cells)):
        return False
    return apart or (row.cells[0] != "" and (widest > 2 or len(row.cells) == 1))


def _is_full_header(row: HeadRow, below: Sequence[HeadRow], widest: int) -> bool:
    worded = 2 * row.filled > widest and any(map(_is_word, row.cells))
    return worded and bool(below) and _is_header(row, below)


def _columns_below(row: HeadRow, below: Sequence[HeadRow]) -> list[tuple[str, list[str]]]:
    """Return a sample of the row's cells, each with the cells under it that are not missing."""
    positions = range(len(row.cells))
    if len(positions) > _COMPARED_COLUMNS:
        positions = range(0, len(positions), len(positions) // _COMPARED_COLUMNS)
    others = [other.cells for other in below if other.cells != row.cells]
    return [
        (row.cells[i], [c[i] for c in others if i < len(c) and not is_missing_marker(c[i])])
        for i in positions
    ]


def _holds_values(cells: list[str]) -> bool:
    """Return whether most of the first cells are values. It stops as soon as they are."""
    first = cells[:20]
    return next(islice(filter(is_value, first), len(first) // 2, None), None) is not None


def _is_header(row: HeadRow, below: Sequence[HeadRow]) -> bool:
    """Return whether a row is unlike those below: words over values, or words that never recur."""
    columns = _columns_below(row, below)
    over_values = [cell for cell, cells in columns if _holds_values(cells)]
    over_words = [(cell, cells) for cell, cells in columns if cells and not _holds_values(cells)]
    recurring = sum(cell in cells for cell, cells in over_words)
    if words := sum(map(_is_word, over_values)):
        return 2 * words >= len(over_values) or not recurring
    if any(map(is_value, over_values)):
        return not recurring and _is_numeric_header(row, below)
    if not over_words:
        return not all(is_value(cell) for cell in row.cells if cell)
    return 2 * recurring <= len(over_words)


def _is_numeric_header(row: HeadRow, below: Sequence[HeadRow]) -> bool:
    """Return whether numbers serve as names: years, wavelengths, or pandas' 0, 1, 2."""

    def steps(cells: list[str]) -> set[int]:
        return {b - a for a, b in pairwise(int(c) for c in cells if c.isdecimal() and len(c) < 9)}

    def is_year(cell: str) -> bool:
        return re.fullmatch(r"(19|20)\d\d(-\d\d){0,2}", cell) is not None

    values = [cell for cell in row.cells if is_value(cell)]
    under = [cell for other in below[:5] for cell in other.cells]
    if len(values) > 1 and all(map(is_year, values)) and len(set(values)) == len(values):
        return not any(map(is_year, under))
    even = all(map(str.isdecimal, values)) and len(steps(values)) == 1 and min(steps(values)) > 0
    if not even or steps(below[0].cells) == steps(values):
        return False
    fractions = any(not cell.isdecimal() and is_value(cell) for cell in under[:200])
    return len(values) > 9 or (fractions and (len(values) > 3 or values[:2] == ["0", "1"]))


def _has_second_header_row(rows: Sequence[HeadRow]) -> bool:
    """Return whether the second row is not data either: it has only words where values belong."""
    if len(rows) < 3:
        return False
    first_cells = rows[1].cells[:_COMPARED_COLUMNS]
    if 2 * sum(map(is_value, first_cells)) > len(first_cells):
        return False
    columns = _columns_below(rows[1], rows[2:])
    over_values = [cell for cell, cells in columns if _holds_values(cells)]
    over_words = [(cell, cells) for cell, cells in columns if not _holds_values(cells)]
    if any(map(is_value, over_values)) or any(cell in cells for cell, cells in over_words):
        return False
    words = [cell for cell in over_values if _is_word(cell)]
    bracketed = any(word[0] in "([" and word[-1] in ")]" for word in words)
    alone = len(words) == rows[1].filled and len(columns) > 2
    return len(words) > 1 or bracketed or alone or (bool(words) and _are_units(rows[1]))


def _are_units(row: HeadRow) -> bool:
    """Return whether a row has nothing but units, such as `kg`, `$` and `(m/s)`, and blanks."""
    words = [cell for cell in row.cells if not is_missing_marker(cell)]
    return bool(words) and all(
        _UNIT.fullmatch(word) or is_currency(word) or is_unit(word) for word in words
    )


def _header_at(rows: Sequence[HeadRow], context: ReadContext) -> Header:
    written, start = rows[0].cells, rows[0].end
    if _lacks_name_for_row_labels(rows):
        written = ["", *written]
    names = context.column_names(written)
    if len(rows) > 1 and _is_underline(rows[1]):
        context.notes.add("Skipped 1 row of dashes under the header.")
        start = rows[1].end
    elif (
        len(rows) > 1
        and (context.may_drop_rows(names) or _are_units(rows[1]))
        and _has_second_header_row(rows)
    ):
        units = listed(list(filter(None, rows[1].cells)), 4)
        context.notes.add(f"Skipped 1 row of units under the header: {units}.")
        start = rows[1].end
    return Header(written, names, start)


def _is_underline(row: HeadRow) -> bool:
    """Return whether a row is the line that Markdown and database shells draw under a header."""
    return row.filled > 1 and all(_DASHES.fullmatch(cell) for cell in row.cells if cell)


def _lacks_name_for_row_labels(rows: Sequence[HeadRow]) -> bool:
    """Detect R's `write.table`, which numbers the rows and writes a header one name short."""
    labels = [row.cells[0] for row in rows[1:] if len(row.cells) == len(rows[0].cells) + 1]
    numbered = [str(number) for number in range(1, len(rows))]
    return len(labels) > 2 and labels == numbered and any(row.cells[-1] for row in rows[1:])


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
    first = _headerless_rows(head)[0] if titled else head[0]
    return Header([""] * len(names), names, first.end if context.options.header else first.start)


def _best_match(
    head: Sequence[HeadRow], expected: ExpectedColumns
) -> tuple[Sequence[HeadRow], int]:
    """Return the rows from the one, or the joined two, that name most inputs, and how many."""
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
    width = _usual_width(rows)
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
