"""Tables in JSON and JSON Lines files."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import polars as pl

from tutti.data.io.context import RawTable, ReadContext, unreadable_error
from tutti.data.io.json import parse_json
from tutti.data.io.json_chunks import JsonCursor, UnexpectedShapeError
from tutti.data.io.series_builder import SeriesBuilder, batched
from tutti.errors import Code, TuttiError, quoted

Builders = dict[str, SeriesBuilder]

CHUNK_BYTES = 2**18
_FIRST_CHUNK_BYTES = 2**12
"""A column's chunks grow from this size, since a wide table's columns are many and short."""
_OPENS_OBJECT = re.compile(rb"\s*\{")
_LINE_END = re.compile(rb"\r\n?|\n|\Z")
NEXT_LINE_OBJECT = re.compile(rb"\}[ \t]*[\r\n]\s*\{")
"""Tells JSON Lines from one document, in which no object follows another without a comma."""
_STRING_OR_LONG_INTEGER = re.compile(rb'"(?:[^"\\]|\\.)*+"|(?<![\d.eE+-])-?\d{19,}+(?![.eE])')
_SHAPES = 'Send [{...}, ...], {"rows": [{...}, ...]}, {"columns": {...}} or an object a line.'


def read_json_table(data: bytes, context: ReadContext) -> RawTable:
    """Read rows or columns in JSON, or JSON Lines."""
    table = _read(data, context)
    floats = (cells for cells in table.frame if cells.dtype == pl.Float64)
    if any((cells.abs() >= 2.0**63).any() for cells in floats):
        # The parser rounds integers past 64 bits, so those are read again as text.
        return _read(_STRING_OR_LONG_INTEGER.sub(_as_string, data), context)
    return table


def _as_string(token: re.Match[bytes]) -> bytes:
    return token[0] if token[0].startswith(b'"') else b'"%s"' % token[0]


def _read(data: bytes, context: ReadContext) -> RawTable:
    columns = _columns(data, context)
    series, mixed = [], set()
    for name, column in zip(context.column_names(columns), columns.values(), strict=True):
        if column.nested:
            context.skip_column(name)
        else:
            series.append(column.build(name))
        if not column.kinds <= {str}:
            mixed.add(name)
    return RawTable(pl.DataFrame(series), typed=True, mixed=frozenset(mixed))


def _columns(data: bytes, context: ReadContext) -> Builders:
    if _OPENS_OBJECT.match(data) and NEXT_LINE_OBJECT.search(data):
        return _from_rows(_parse_lines(data, context), len(data), context)
    if len(data) > CHUNK_BYTES:
        with suppress(UnexpectedShapeError):
            return _from_chunks(JsonCursor(data, context.limits, CHUNK_BYTES), len(data), context)
    return _from_document(parse_json(data, context.limits), len(data), context)


def _parse_lines(data: bytes, context: ReadContext) -> Iterator[Any]:
    for number, line in enumerate(_lines(data), 1):
        try:
            if line.strip():
                yield parse_json(line, context.limits)
        except TuttiError as error:
            detail = error.detail.replace("line 1, ", "")
            raise TuttiError(error.code, f"Line {number}: {detail}") from None


def _lines(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data) and (found := _LINE_END.search(data, start + CHUNK_BYTES)):
        yield from data[start : found.end()].splitlines()
        start = found.end()


def _from_chunks(cursor: JsonCursor, size: int, context: ReadContext) -> Builders:
    if not cursor.skip(rb"\{", b'"columns"', b":", rb"\{"):
        return _from_rows(chain.from_iterable(cursor.rows(size)), size, context)
    columns: Builders = {}
    while not columns or cursor.skip(b","):
        name = cursor.key()
        cursor.expect(rb"\[")
        chunks = () if cursor.skip(rb"\]") else cursor.items(_FIRST_CHUNK_BYTES, size)
        columns[name] = _column(chunks, context)
        context.check_width(len(columns))
    cursor.expect(rb"\}", rb"\}", rb"\Z")
    return _of_one_length(columns)


def _from_document(document: Any, size: int, context: ReadContext) -> Builders:
    if isinstance(document, dict):
        wrappers = [k for k in ("rows", "columns") if isinstance(document.get(k), list | dict)]
        if wrappers and len(document) > 1:
            other = next(key for key in document if key != wrappers[0])
            raise TuttiError(Code.INVALID_REQUEST, f"Unknown field {quoted(other)}. {_SHAPES}")
        if wrappers == ["columns"]:
            return _from_columns(document["columns"], context)
        document = document["rows"] if wrappers else [document]
    if not isinstance(document, list):
        raise unreadable_error(
            f"The JSON holds {quoted(document)}, which is not a table. {_SHAPES}"
        )
    return _from_rows(document, size, context)


def _from_rows(rows: Iterable[Any], size: int, context: ReadContext) -> Builders:
    columns: Builders = {}
    height = 0
    for batch in batched(_objects(rows)):
        keys = [key for key in dict.fromkeys(chain.from_iterable(batch)) if key not in columns]
        context.check_width(len(columns) + len(keys))
        context.check_height(height + len(batch))
        context.check_sparse(height + len(batch), len(columns) + len(keys), size)
        columns |= {key: SeriesBuilder(missing=height) for key in keys}
        for key, column in columns.items():
            column.extend([row.get(key) for row in batch])
        height += len(batch)
    return columns


def _objects(rows: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise unreadable_error(f"Row {number} is {quoted(row)}, not an object. {_SHAPES}")
        yield row


def _from_columns(columns: Any, context: ReadContext) -> Builders:
    if not isinstance(columns, dict) or not all(type(v) is list for v in columns.values()):
        raise unreadable_error(f"'columns' must hold a list for each column name. {_SHAPES}")
    context.check_width(len(columns))
    return _of_one_length({name: _column([values], context) for name, values in columns.items()})


def _column(batches: Iterable[list[Any]], context: ReadContext) -> SeriesBuilder:
    column = SeriesBuilder()
    for values in batches:
        column.extend(values)
        context.check_height(column.length)
    return column


def _of_one_length(columns: Builders) -> Builders:
    lengths = {column.length: name for name, column in columns.items()}
    if len(lengths) > 1:
        found = " and ".join(f"{quoted(lengths[n])} has {n:,}" for n in sorted(lengths)[-2:])
        raise unreadable_error(
            f"The columns differ in length: {found}. Send one value for each row."
        )
    return columns
