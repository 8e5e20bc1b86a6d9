"""Parsing a long JSON request without stalling other requests or outgrowing its memory budget.

The parser holds the GIL for a whole call, so each call gets a short chunk, with a pause after it.
Parsed values take up to 25 times the memory of their text, so that memory is reserved first.
"""

import re
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from tutti.data.io.json import parse_json
from tutti.data.io.json_chunks import CLOSING, JsonCursor, UnexpectedShapeError
from tutti.errors import Code, TuttiError
from tutti.inference.budget import checkpoint, reserve
from tutti.settings import Limits

CHUNK_BYTES = 2**16
LONG_BYTES = 8 * CHUNK_BYTES
PAUSE_SECONDS = 1e-5
OPENS_AS_JSON = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*+[\[{]")

# Roughly the memory of each parsed array or object, each further item, and half of each string.
_PARSED_BYTES = {"[": 256, "{": 256, ",": 32, '"': 16}
_COUNTED_BYTES = 2**19


class _TooLongError(Exception):
    pass


def parse_in_chunks(body: bytes, limits: Limits, width: int = 1) -> Any:
    """Return what `parse_json` would. A body with an error is parsed whole, to locate it.

    An array may hold `width` values for each row that a request may have.
    """
    if len(body) > LONG_BYTES:
        reserve_parsed(body, limits)
        longest = max(width * limits.max_request_rows, limits.max_columns)
        try:
            if opening := OPENS_AS_JSON.match(body):
                cursor = JsonCursor(body, limits, CHUNK_BYTES, opening.end() - 1)
                document = _container(cursor, limits, longest)
                if cursor.skip(rb"\Z"):
                    return document
        except _TooLongError:
            raise TuttiError(
                Code.TOO_LARGE,
                f"An array or object has more than {longest:,} items. Send fewer rows, predict "
                "them as a batch (POST /v1/batches), or raise TUTTI_MAX_REQUEST_ROWS.",
            ) from None
        except (TuttiError, RecursionError):
            checkpoint()
        document = None  # Freed before the whole is parsed.
    return parse_json(body, limits)


def row_chunks(body: bytes, limits: Limits) -> Iterator[list[Any]]:
    """Yield the rows of `[...]` or `{"rows": [...]}` a chunk at a time. Raise at anything else."""
    for rows in JsonCursor(body, limits, CHUNK_BYTES).rows(max_bytes=2 * LONG_BYTES):
        yield rows
        pause()


def reserve_parsed(body: bytes, limits: Limits) -> None:
    """Count the memory that the JSON would take once parsed against the request, or refuse it."""
    size, text = 0, np.frombuffer(body, np.uint8)
    for start in range(0, len(text), _COUNTED_BYTES):
        part = text[start : start + _COUNTED_BYTES]
        size += sum(
            each * int(np.count_nonzero(part == ord(mark))) for mark, each in _PARSED_BYTES.items()
        )
        if size > limits.max_parsed_bytes:
            raise TuttiError(
                Code.TOO_LARGE,
                f"The JSON has so many values that it would take over {limits.max_parsed_bytes:,} "
                "bytes once parsed. Send less at a time, send Arrow or Parquet, or raise "
                "TUTTI_MAX_PARSED_BYTES.",
            )
        pause()
    reserve(size)


def pause() -> None:
    """Raise if the request is abandoned, and let a waiting thread take the GIL.

    NumPy releases the GIL often, but too briefly for that, and each time restarts the other
    thread's wait for it.
    """
    checkpoint()
    time.sleep(PAUSE_SECONDS)


def _container(cursor: JsonCursor, limits: Limits, longest: int) -> Any:
    """Parse the array or object at the cursor, and recurse into any item longer than a chunk."""
    opening = cursor.expect(rb"([\[{])")[1]
    if limits.max_json_depth < 1:
        raise UnexpectedShapeError
    deeper = limits.model_copy(update={"max_json_depth": limits.max_json_depth - 1})
    whole: Any = [] if opening == b"[" else {}
    add = whole.extend if opening == b"[" else whole.update
    while True:
        if (items := cursor.take(opening, CHUNK_BYTES, limits)) is None:
            key = cursor.key() if opening == b"{" else None
            value = _container(cursor, deeper, longest)
            items = [value] if key is None else {key: value}
        if not items:
            raise UnexpectedShapeError
        add(items)
        if len(whole) > longest:
            raise _TooLongError
        if not cursor.skip(b","):
            cursor.expect(re.escape(CLOSING[opening]))
            return whole
        pause()
