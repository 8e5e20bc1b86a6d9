"""Splitting delimited text into records, and detecting its delimiter."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from tutti.data.cells.numbers import parse_number
from tutti.data.io.context import ReadContext, unreadable_error
from tutti.errors import quoted

LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_SEP_LINE = re.compile(rb'"?sep=([!#-~\t])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SNIFFED_LINES, _SNIFFED_BYTES = 30, 8192
_QUOTED = re.compile(r'"[^"]*"')

csv.field_size_limit(2**31 - 1)


class CsvRecords:
    """A strict iterator over the records from byte `start` on.

    `line` is the line on which the latest record starts, and `end` the byte after it.
    """

    def __init__(self, data: bytes, start: int, delimiter: str, context: ReadContext) -> None:
        self._data, self._delimiter, self._context = data, delimiter, context
        self.end = start
        self.line = self._lines_read = len(data[:start].splitlines())

    def __iter__(self) -> Iterator[list[str]]:
        reader = csv.reader(
            self._lines(), delimiter=self._delimiter, skipinitialspace=True, strict=True
        )
        while True:
            self.line = self._lines_read + 1
            try:
                yield next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                unclosed = "end of data" in str(error)
                reason = "is never closed" if unclosed else "has more text after its closing quote"
                raise unreadable_error(
                    f"A quoted field that starts on line {self.line} {reason}. Put the whole field "
                    "in double quotes and double each quote inside it, or name the delimiter with "
                    "delimiter=."
                ) from None

    def _lines(self) -> Iterator[str]:
        limit = self._context.limits.max_columns
        for match in LINE.finditer(self._data, self.end):
            line = match[0].decode()
            if len(line) > limit and line.count(self._delimiter) > limit:
                self._context.check_width(_QUOTED.sub("", line).count(self._delimiter) + 1)
            self.end = match.end()
            self._lines_read += 1
            yield line


def find_delimiter(data: bytes, context: ReadContext) -> tuple[str, int]:
    """Return the delimiter, and the byte at which the table starts, after any `sep=` line."""
    hint = _SEP_LINE.match(data)
    start = hint.end() if hint else 0
    if context.options.delimiter:
        return context.options.delimiter, start
    delimiter = hint[1].decode() if hint else _sniff_delimiter(data, context)
    if hint or delimiter != ",":
        source = ", as the sep= line says" if hint else ""
        name = _DELIMITERS.get(delimiter, quoted(delimiter))
        context.notes.add(f"Fields are separated by {name}{source}.")
    return delimiter, start


def _sniff_delimiter(data: bytes, context: ReadContext) -> str:
    found = (match[0] for match in LINE.finditer(data[: 32 * _SNIFFED_BYTES]))
    lines = [
        line[: _SNIFFED_BYTES // 4].decode(errors="ignore").strip("\r\n")
        for line in islice(filter(bytes.strip, found), _SNIFFED_LINES)
    ]
    unquoted = _QUOTED.sub("", "\n".join(lines))
    present = [delimiter for delimiter in _DELIMITERS if delimiter in unquoted]
    if present == [","] and "," not in lines[0] and all(map(parse_number, lines[1:])):
        return ";"  # One column of numbers with decimal commas, which a sniffer would split.
    if len(present) <= 1:
        return present[0] if present else ","
    # A request's header settles it, which spares a small request a millisecond or two of sniffing.
    if context.expected is not None and len(context.expected.inputs) > 1:
        names = {column.name for column in context.expected.inputs}
        for delimiter in present:
            if len(names & {name.strip('" ') for name in lines[0].split(delimiter)}) > 1:
                return delimiter
    # Imported here, so that only an ambiguous file pays for it.
    from clevercsv import Sniffer

    sample = "\n".join(lines).replace("\0", "")  # The sniffer fails on a NUL.
    if len(sample) > _SNIFFED_BYTES:
        sample = sample[:_SNIFFED_BYTES].rpartition("\n")[0]
    dialect = Sniffer().sniff(sample, delimiters=present)
    if dialect is not None and dialect.delimiter in present:
        return str(dialect.delimiter)
    return max(present, key=lambda delimiter: sum(delimiter in line for line in lines))
