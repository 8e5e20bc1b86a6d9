"""A request's body as rows, columns or a frame, before any model's rules have parsed its cells."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from tutti.data.encoding import Encoded, Encoder
from tutti.data.encoding.input_columns import common_length
from tutti.data.io.json_tables import NEXT_LINE_OBJECT
from tutti.data.io.request_files import read_request
from tutti.data.table import unknown_column_error
from tutti.errors import Code, TuttiError, did_you_mean, json_pointer, quoted
from tutti.inference import chunked_json
from tutti.inference.budget import checkpoint, reserve
from tutti.processes.pool import InlinePool, stop_when
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

LOOKS_LIKE_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}(?:\{|\[\s{0,1000}[{\]])")
SHAPES = """Send {"rows": [{...}]}, {"columns": {"name": [...]}} or a table file."""
CHUNK_ROWS = 1_024
LONG_ROWS = 16 * CHUNK_ROWS


class RawInput(ABC):
    """The rows of a request. Several versions can each encode one, and `keep` echoes from it."""

    __slots__ = ()

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of rows."""

    @abstractmethod
    def encode(self, encoder: Encoder) -> Encoded:
        """Return the rows as the encoder's matrix."""

    @abstractmethod
    def names(self) -> Sequence[str]:
        """Return the names of the columns that were sent."""

    @abstractmethod
    def cells(self, name: str) -> list[Any]:
        """Return one column's cells as they were sent."""

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        """Return each row's cells by name, as they were sent."""
        names = self.names()
        rows = zip(*map(self.cells, names), strict=True)
        return (dict(zip(names, row, strict=True)) for row in rows)

    def series(self, name: str) -> pl.Series:
        """Return one column as a series. Cells of mixed or nested types become their JSON text."""
        cells = self.cells(name)
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {int} and all(abs(cell or 0) < 2**63 for cell in cells):
            return pl.Series(name, cells, pl.Int64)
        if kinds in ({bool}, {float}, {float, int}):
            return pl.Series(name, cells, pl.Boolean if bool in kinds else pl.Float64, strict=False)
        texts = [c if c is None or isinstance(c, str) else json.dumps(c) for c in cells]
        return pl.Series(name, texts, pl.String)

    def select_names(self, wanted: Sequence[str]) -> list[str]:
        """Return the columns that `wanted` names. Each is a name, or several joined by commas."""
        known = dict.fromkeys(self.names())
        names = [name for text in wanted for name in ([text] if text in known else text.split(","))]
        for name in names:
            if name not in known and len(self):
                raise unknown_column_error(name, known)
        return [name for name in dict.fromkeys(names) if name in known]


@dataclass(slots=True)
class RowsInput(RawInput):
    """A list of objects, one for each row."""

    rows: list[dict[str, Any]]

    def __len__(self) -> int:
        return len(self.rows)

    def encode(self, encoder: Encoder) -> Encoded:
        if len(self.rows) > LONG_ROWS:
            # In chunks, so that other requests go on. An error is located again in the whole.
            with suppress(TuttiError):
                return encoder.encode_chunks(self._chunks())
        return encoder.encode_rows(self.rows)

    def names(self) -> Sequence[str]:
        return list({name: None for row in self.rows for name in row})

    def cells(self, name: str) -> list[Any]:
        return [row.get(name) for row in self.rows]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return self.rows

    def _chunks(self) -> Iterator[list[dict[str, Any]]]:
        for start in range(0, len(self.rows), CHUNK_ROWS):
            yield self.rows[start : start + CHUNK_ROWS]
            chunked_json.pause()


@dataclass(slots=True)
class ColumnsInput(RawInput):
    """Named lists or arrays, each of which has `length` cells."""

    columns: Mapping[str, Any]
    length: int

    def __len__(self) -> int:
        return self.length

    def encode(self, encoder: Encoder) -> Encoded:
        return encoder.encode_columns(self.columns)

    def names(self) -> Sequence[str]:
        return list(self.columns)

    def cells(self, name: str) -> list[Any]:
        cells = self.columns[name]
        return cells if isinstance(cells, list) else list(cells)


@dataclass(slots=True)
class FrameInput(RawInput):
    """A table file that has been read, or a caller's data frame."""

    frame: pl.DataFrame

    def __len__(self) -> int:
        return self.frame.height

    def encode(self, encoder: Encoder) -> Encoded:
        return encoder.encode_frame(self.frame)

    def names(self) -> Sequence[str]:
        return self.frame.columns

    def cells(self, name: str) -> list[Any]:
        return self.series(name).to_list()

    def series(self, name: str) -> pl.Series:
        return self.frame.get_column(name)

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return self.frame.iter_rows(named=True)


def read_json(body: bytes, limits: Limits) -> RawInput | None:
    """Parse a JSON body of rows or columns. Return None for JSON Lines, which is read as a file."""
    try:
        document = chunked_json.parse_in_chunks(body, limits)
    except TuttiError as error:
        if error.code is Code.BAD_REQUEST and NEXT_LINE_OBJECT.search(body):
            return None
        raise
    return from_document(document)


def from_document(document: Any) -> RawInput:
    """Return the input in parsed JSON: `[...]`, `{"rows": [...]}` or `{"columns": {...}}`."""
    if type(document) is dict and len(document) == 1:
        if type(rows := document.get("rows")) is list:
            return RowsInput(rows)
        if type(columns := document.get("columns")) is dict:
            return ColumnsInput(columns, common_length(list(columns), list(columns.values())))
    if type(document) is list:
        return RowsInput(document)
    raise _shape_error(document)


def encode_in_chunks(
    body: bytes, encoder: Encoder, limits: Limits, check_rows: Callable[[int], None]
) -> Encoded | None:
    """Encode a long JSON body of rows as it is parsed, so that few of them are alive at once.

    Return None if it has another shape or an error. Read it whole then, to learn what and where.
    """

    def counted() -> Iterator[list[Any]]:
        count = 0
        for rows in chunked_json.row_chunks(body, limits):
            count += len(rows)
            check_rows(count)
            yield rows

    try:
        return encoder.encode_chunks(counted())
    except TuttiError as error:
        if error.code is Code.TOO_LARGE:
            raise
        return None


def read_file(
    body: bytes, encoder: Encoder, options: ReadOptions, limits: Limits, pool: InlinePool
) -> RawInput:
    """Read a body that is a table file, and count its memory against the request's budget."""
    if not body or body.isspace():
        raise TuttiError(Code.BAD_REQUEST, f"The body is empty. {SHAPES}")
    if chunked_json.OPENS_AS_JSON.match(body):
        chunked_json.reserve_parsed(body, limits)
    with stop_when(checkpoint):
        frame = read_request(body, encoder.expected_columns, options, limits, pool)
    reserve(max(0, int(frame.estimated_size()) - len(body)))
    return FrameInput(frame)


def _shape_error(document: Any) -> TuttiError:
    fields = list(document) if isinstance(document, dict) else []
    unknown = [field for field in fields if field not in ("rows", "columns")]
    if unknown:
        hint = did_you_mean(unknown[0], ["rows", "columns"])
        reason = f"The body has no field {quoted(unknown[0])}; options go in the query.{hint}"
    elif len(fields) == 1:
        shape = "a list of objects" if fields[0] == "rows" else "an object of lists"
        reason = f"'{fields[0]}' should be {shape}, but {quoted(document[fields[0]])} came."
    else:
        reason = "The body should have exactly one of 'rows' and 'columns'."
    pointer = json_pointer(*(unknown or fields)[:1])
    return TuttiError(Code.INVALID_REQUEST, f"{reason} {SHAPES}", pointer)
