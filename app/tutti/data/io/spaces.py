"""Tables whose columns are aligned with spaces, as R, pandas and many instruments write them."""

import io
import re
from collections import Counter
from itertools import islice

from tutti.data.cells.datetimes import parse_date
from tutti.data.cells.numbers import parse_number
from tutti.data.io.context import unreadable_error
from tutti.data.io.csv_records import LINE
from tutti.errors import counted

_FIELD = re.compile(rb'"[^"]*(?:""[^"]*)*"(?!\S)|\S+')
_TWO_FIELDS = re.compile(rb'\s*+(?:"[^"]*+"|[^\s,;|]++)[ \t]')
_SPACED_NUMBERS = re.compile(rb"\d\.? {2,}-?\d")
_OTHER_DELIMITER = re.compile(rb'(?!"|-?\d+,\d+$).*[,;|]')
_SNIFFED_LINES, _SNIFFED_BYTES = 30, 2**18


def aligned_width(data: bytes) -> int | None:
    """Return the number of columns if runs of spaces separate them, and otherwise None."""
    if not _TWO_FIELDS.match(data, 0, _SNIFFED_BYTES):
        return None
    found = (match[0].strip() for match in LINE.finditer(data, 0, _SNIFFED_BYTES))
    lines = list(islice(filter(_is_row, found), _SNIFFED_LINES))
    if len(lines) < 2 or b" " not in lines[-1]:
        return None
    if any(_OTHER_DELIMITER.match(field) for line in lines for field in _FIELD.findall(line)):
        return None
    tabbed = sum(b"\t" in line for line in lines[1:])
    if tabbed and not all(map(_SPACED_NUMBERS.search, lines[1:])):
        return None
    rows = [_FIELD.findall(line) for line in lines[1:]]
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if width < 2 or 5 * count < 4 * len(rows) or len(_FIELD.findall(lines[0])) < max(2, width - 1):
        return None
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    numeric = any(2 * sum(map(_is_number, cells)) > count for cells in columns)
    # One column can hold spaces too, as in "12 kg" and "3 March 2024".
    texts = (line.decode(errors="ignore") for line in lines[1:])
    single = all(parse_number(text) or parse_date(text) for text in texts)
    return width if numeric and not single else None


def with_tabs(data: bytes, width: int) -> bytes:
    """Put one tab between the fields. A row with a blank cell is refused: it would shift."""
    converted, first = io.BytesIO(), True
    for number, match in enumerate(LINE.finditer(data), 1):
        fields = _FIELD.findall(line) if _is_row(line := match[0].strip()) else []
        if first and len(fields) == width - 1:
            fields.insert(0, b"")  # Row labels have no name.
        if fields and len(fields) != width:
            raise unreadable_error(
                f"Line {number} has {counted(len(fields), 'field')} between spaces, but the table "
                f"has {width} columns. Write NA in empty cells and put double quotes around text "
                "with spaces, or name the delimiter with delimiter=."
            )
        first = first and not fields
        converted.write(b"\t".join(fields) + b"\n")
    return converted.getvalue()


def _is_row(line: bytes) -> bool:
    return bool(line) and not line.startswith(b"# ")


def _is_number(field: bytes) -> bool:
    return parse_number(field.decode(errors="ignore")) is not None
