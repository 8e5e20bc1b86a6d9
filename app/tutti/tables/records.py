"""JSON and JSON Lines."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from itertools import chain
from typing import Any

import polars as pl

from tutti.columns import CellError
from tutti.columns.words import cell_text
from tutti.errors import Code, TuttiError, quoted
from tutti.tables.documents import parse_json
from tutti.tables.raw import Order, RawTable, unreadable

# In a single document, one object never follows another without a comma.
_NEXT_LINE_OBJECT = re.compile(rb"\}[ \t]*[\r\n]\s*\{")
_SHAPES = 'Send [{...}, ...], {"rows": [{...}, ...]}, {"columns": {...}} or an object a line.'


def read_records(data: bytes, order: Order) -> RawTable:
    lines = data.lstrip().startswith(b"{") and _NEXT_LINE_OBJECT.search(data)
    document = _parse_lines(data, order) if lines else parse_json(data, order.limits)
    columns = _columns(document, len(data), order)
    series, mixed = [], set()
    for name, values in zip(order.names(columns), columns.values(), strict=True):
        try:
            series.append(series_of(name, values))
        except CellError:
            order.skip_nested(name)
        if not set(map(type, values)) <= {str, type(None)}:
            mixed.add(name)
    return RawTable(pl.DataFrame(series), typed=True, mixed=frozenset(mixed))


def series_of(name: str, values: Sequence[Any]) -> pl.Series:
    """A typed series where the values are of one kind, and otherwise their text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(name, values, dtype=pl.Boolean)
    if kinds <= {str}:
        return pl.Series(name, values, dtype=pl.String)
    if kinds == {date}:
        return pl.Series(name, values, dtype=pl.Date)
    if kinds == {datetime}:
        return pl.Series(name, values, dtype=pl.Datetime("us"))
    if kinds <= {int, float}:
        numbers = pl.Series(name, values, pl.Float64 if float in kinds else pl.Int128, strict=False)
        if numbers.null_count() == values.count(None):
            return numbers
    return pl.Series(name, [None if v is None else cell_text(v) for v in values], dtype=pl.String)


def _parse_lines(data: bytes, order: Order) -> list[Any]:
    rows = []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip():
                rows.append(parse_json(line, order.limits))
        except TuttiError as error:
            detail = error.detail.replace("line 1, ", "")
            raise TuttiError(error.code, f"Line {number}: {detail}") from None
    return rows


def _columns(document: Any, size: int, order: Order) -> dict[str, list[Any]]:
    if isinstance(document, dict):
        wrappers = [k for k in ("rows", "columns") if isinstance(document.get(k), list | dict)]
        if wrappers and len(document) > 1:
            other = next(key for key in document if key != wrappers[0])
            raise TuttiError(Code.INVALID_REQUEST, f"Unknown field {quoted(other)}. {_SHAPES}")
        if wrappers == ["columns"]:
            return _checked_columns(document["columns"], order)
        document = document["rows"] if wrappers else [document]
    if not isinstance(document, list):
        raise unreadable(f"The JSON holds {quoted(document)}, which is no table. {_SHAPES}")
    for position, row in enumerate(document):
        if not isinstance(row, dict):
            raise unreadable(f"Row {position + 1} is {quoted(row)}, not an object. {_SHAPES}")
    keys = dict.fromkeys(chain.from_iterable(document))
    order.check_width(len(keys))
    order.check_height(len(document))
    order.check_sparse(len(document), len(keys), size)
    return {key: [row.get(key) for row in document] for key in keys}


def _checked_columns(columns: Any, order: Order) -> dict[str, list[Any]]:
    if not isinstance(columns, dict) or not all(type(v) is list for v in columns.values()):
        raise unreadable(f"'columns' must hold a list for each column name. {_SHAPES}")
    order.check_width(len(columns))
    lengths = {len(values): name for name, values in columns.items()}
    if len(lengths) > 1:
        found = " and ".join(f"{quoted(lengths[n])} has {n:,}" for n in sorted(lengths)[-2:])
        raise unreadable(f"The columns differ in length: {found}. Send one value for each row.")
    return columns
