"""Telling a file's first rows apart: titles, names, units and data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from tutti.data.cells.datetimes import parse_date, parse_time
from tutti.data.cells.durations import parse_duration
from tutti.data.cells.numbers import is_currency, parse_number
from tutti.data.cells.text import is_missing_marker
from tutti.data.cells.units import is_unit

HEAD_ROWS = 60
_COMPARED_COLUMNS = 40
_DASHES = re.compile(r":-{2,}:?|-{2,}:|-{3,}|={3,}")
_UNIT = re.compile(r"[(\[].*[)\]]|[%‰]|°[CF]?|[^\W\d]{1,3}/[^\W\d]{1,3}[23]?")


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


def usual_width(rows: Sequence[HeadRow]) -> int:
    """Return the commonest number of cells in a row."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def after_titles(head: Sequence[HeadRow]) -> Sequence[HeadRow]:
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


def headerless_rows(head: Sequence[HeadRow]) -> Sequence[HeadRow]:
    """Return the data rows of a file with no header, where a sparse full-width row is no title."""
    first, width = len(head) - len(after_titles(head)), usual_width(head)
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
    return worded and bool(below) and is_header(row, below)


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


def is_header(row: HeadRow, below: Sequence[HeadRow]) -> bool:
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


def has_second_header_row(rows: Sequence[HeadRow]) -> bool:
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
    return len(words) > 1 or bracketed or alone or (bool(words) and are_units(rows[1]))


def are_units(row: HeadRow) -> bool:
    """Return whether a row has nothing but units, such as `kg`, `$` and `(m/s)`, and blanks."""
    words = (cell for cell in row.cells if not is_missing_marker(cell))
    known = (_UNIT.fullmatch(word) or is_currency(word) or is_unit(word) for word in words)
    return bool(next(known, False)) and all(known)


def is_underline(row: HeadRow) -> bool:
    """Return whether a row is the line that Markdown and database shells draw under a header."""
    return row.filled > 1 and all(_DASHES.fullmatch(cell) for cell in row.cells if cell)


def lacks_name_for_row_labels(rows: Sequence[HeadRow]) -> bool:
    """Detect R's `write.table`, which numbers the rows and writes a header one name short."""
    labels = [row.cells[0] for row in rows[1:] if len(row.cells) == len(rows[0].cells) + 1]
    numbered = [str(number) for number in range(1, len(rows))]
    return len(labels) > 2 and labels == numbered and any(row.cells[-1] for row in rows[1:])
