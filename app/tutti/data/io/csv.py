"""CSV and other delimited text.

The standard library's strict reader is the reference, and names the line of any error. polars,
which is much faster, reads a file instead wherever it is sure to find the same cells.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl
from polars.exceptions import PolarsError

from tutti.data.cells.versions import is_version_name, may_be_versions
from tutti.data.io import byte_scans
from tutti.data.io.context import RawTable, ReadContext, is_dense, unreadable_error
from tutti.data.io.csv_records import CsvRecords, find_delimiter
from tutti.data.io.layout.footers import drop_non_data
from tutti.data.io.layout.head_rows import HEAD_ROWS, HeadRow
from tutti.data.io.layout.header import Header, find_header
from tutti.data.io.spaces import aligned_width, with_tabs
from tutti.errors import counted, quoted

_SMALL_BYTES = 8192
_HEAD_BYTES = 2**20
_BATCH_CELLS = 2**19
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?")
_MAYBE_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def read_csv(data: bytes, context: ReadContext) -> RawTable:
    """Read delimited UTF-8 text, finding its delimiter, header and footers."""
    if context.options.delimiter is None and (width := aligned_width(data)):
        context.notes.add("Fields are separated by spaces.")
        data, delimiter, start = with_tabs(data, width), "\t", 0
    else:
        delimiter, start = find_delimiter(data, context)
    head = _head_rows(CsvRecords(data, start, delimiter, context), context)
    header = find_header(head, context)
    frame = None
    if len(data) > _SMALL_BYTES and len(header.names) > 1:
        frame = _read_with_polars(data, delimiter, header, head, context)
    if frame is None:
        frame = _read_strictly(CsvRecords(data, header.start, delimiter, context), header, context)
    quotes_text = any(header.written) and data.startswith(b'"', head[0].start)
    return RawTable(
        drop_non_data(frame, header, context),
        delimiter=delimiter,
        na_is_missing=context.expected is None and quotes_text and b'"NA"' not in data,
        row_names=header.row_names,
    )


def _head_rows(records: CsvRecords, context: ReadContext) -> list[HeadRow]:
    """Return the first rows that are not blank, among which the header is sought."""
    # A request's header is found by its names, so wide rows under it are not worth splitting.
    enough = _HEAD_BYTES if context.expected is None else _HEAD_BYTES // 16
    head: list[HeadRow] = []
    start = records.end
    for fields in records:
        if any(cells := [field.strip() for field in fields]):
            head.append(HeadRow(cells, records.line, start, records.end))
        start = records.end
        if len(head) == HEAD_ROWS or (start > enough and len(head) > 10):
            break
    return head


def _read_strictly(records: CsvRecords, header: Header, context: ReadContext) -> pl.DataFrame:
    """Read the rows under the header as text. Short rows are padded, and long ones refused."""
    width, schema = len(header.names), dict.fromkeys(header.names, pl.String)
    frames: list[pl.DataFrame] = []
    batch: list[list[str]] = []
    rows = blank = short = first_short = 0
    for fields in records:
        if len(fields) < 2 and not "".join(fields).strip() and (width > 1 or not fields):
            blank += 1
            continue
        if width == 1 and blank:  # Between the rows of one column, a blank line is an empty cell.
            context.check_height(rows := rows + blank)
            frames.append(pl.DataFrame([*batch, *[[""]] * blank], schema, orient="row"))
            batch, blank = [], 0
        if len(fields) > width:
            if any(map(str.strip, fields[width:])):
                raise _extra_fields_error(fields, records.line, header)
            del fields[width:]
        elif len(fields) < width:
            short, first_short = short + 1, first_short or records.line
            context.check_sparse(rows, width, records.end)
            fields += [""] * (width - len(fields))
        batch.append(fields)
        rows += 1
        if len(batch) * width >= _BATCH_CELLS:
            context.check_height(rows)
            frames.append(pl.DataFrame(batch, schema, orient="row"))
            batch = []
    if blank:
        context.notes.add(f"Skipped {counted(blank, 'blank line')}.")
    if short:
        context.notes.add(
            f"Too few fields in {counted(short, 'row')}, first on line {first_short}: "
            "the last columns count as missing there."
        )
    return pl.concat([*frames, pl.DataFrame(batch, schema, orient="row")], rechunk=False)


def _extra_fields_error(fields: list[str], line: int, header: Header) -> Exception:
    width = len(header.names)
    extra = next(field for field in fields[width:] if field.strip())
    return unreadable_error(
        f"Line {line} has {len(fields)} fields, but the table has {counted(width, 'column')}: "
        f"{quoted(extra)} is left over. Put double quotes around a field that holds the delimiter, "
        "or name the delimiter with delimiter=."
    )


def _read_with_polars(
    data: bytes, delimiter: str, header: Header, head: Sequence[HeadRow], context: ReadContext
) -> pl.DataFrame | None:
    """Read the rows under the header, or return None if the strict reader might disagree."""
    quotes = b'"' in data
    if delimiter == " " or byte_scans.has_lone_return(data):
        return None
    if quotes and byte_scans.has_spaced_quote(data, delimiter):
        return None
    if data.startswith((b"x^", b"x\x01")):  # polars would take it for a zlib stream.
        return None
    width = len(header.names)
    # polars pads short rows unasked, which must not fill the memory.
    if width > 8 and not is_dense(byte_scans.count_byte(data, "\n"), width, len(data)):
        return None
    as_text: list[pl.DataType] = [pl.String()] * width
    guesses = as_text
    if context.expected is None:
        guesses = _numeric_dtypes(data, delimiter, header, head, context)
    for types in [guesses] if guesses == as_text else [guesses, as_text]:
        with suppress(PolarsError):
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=delimiter,
                skip_lines=data.count(b"\n", 0, header.start),
                schema=dict(zip(header.names, types, strict=True)),
            )
            frame = _without_final_blank_lines(frame, data)
            return frame if _has_full_rows(frame, data, header.start, delimiter, quotes) else None
    return None


def _without_final_blank_lines(frame: pl.DataFrame, data: bytes) -> pl.DataFrame:
    tail = data[-200:]
    for _ in range(tail.count(b"\n", len(tail.rstrip(b"\r\n"))) - 1):
        if frame.height and all(cell is None for cell in frame.row(-1)):
            frame = frame.head(-1)
    return frame


def _has_full_rows(
    frame: pl.DataFrame, data: bytes, start: int, delimiter: str, quotes: bool
) -> bool:
    """Return whether every row had all its fields, by counting the delimiters outside quotes."""
    if not frame.to_series(frame.width - 1).has_nulls():
        return True
    texts = [series for series in frame.get_columns() if quotes and series.dtype == pl.String]
    inside = sum(series.str.count_matches(delimiter, literal=True).sum() for series in texts)
    return byte_scans.count_byte(data, delimiter, start) - inside == frame.height * (
        frame.width - 1
    )


def _numeric_dtypes(
    data: bytes, delimiter: str, header: Header, head: Sequence[HeadRow], context: ReadContext
) -> list[pl.DataType]:
    """Guess Int64 or Float64 for columns that start with plain numbers, to skip building text."""
    types: list[pl.DataType] = [pl.String()] * len(header.names)
    if context.options.decimal == ",":
        return types
    body = [row.cells for row in head if row.start >= header.start]
    declared = context.options.declared
    for position, name in enumerate(header.names):
        cells = [row[position] for row in body if position < len(row) and row[position]]
        if not cells or name in declared or not all(map(_PLAIN.fullmatch, cells)):
            continue
        if is_version_name(name) or may_be_versions(set(cells)):
            continue
        if all(map(_WHOLE.fullmatch, cells)):
            types[position] = pl.Int64()
        elif any("." in cell and not _MAYBE_GROUPED.fullmatch(cell) for cell in cells):
            types[position] = pl.Float64()
    # A code such as 00501, anywhere further down, would lose its zeros.
    if pl.Int64() in types and byte_scans.has_padded_number(data, delimiter):
        return [pl.String() if dtype == pl.Int64 else dtype for dtype in types]
    return types
