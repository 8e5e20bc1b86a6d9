"""A long JSON document of any shape, parsed a short piece at a time.

The parser holds the interpreter for as long as one call takes, so one call over a whole long body
would stall every other request. Parsed values take up to 25 times the room of their text, so that
room is reckoned before any is made.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from tutti.data.io.json import parse_json
from tutti.data.io.json_chunks import whole_items
from tutti.errors import Code, TuttiError
from tutti.inference.budget import checkpoint, reserve
from tutti.settings import Limits

CHUNK_BYTES = 2**16
LONG_BYTES = 8 * CHUNK_BYTES
PAUSE_SECONDS = 1e-5
OPENS_AS_JSON = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*+[\[{]")

# About what Python takes for each array or object, each further item, and half of each string.
_PARSED_BYTES = {"[": 256, "{": 256, ",": 32, '"': 16}
_COUNTED_BYTES = 2**19
_ROWS = re.compile(rb'[ \t\r\n]*+(\{[ \t\r\n]*+"rows"[ \t\r\n]*+:[ \t\r\n]*+)?\[')
_BLANK = re.compile(rb"[ \t\r\n]*")
_UP_TO_A_BRACKET = re.compile(rb'(?:[ \t\r\n]*"(?:[^"\\]|\\.){0,1000}"[ \t\r\n]*:)?[ \t\r\n]*[\[{]')
_CLOSING = {b"[": b"]", b"{": b"}"}


class _IrregularError(TuttiError):
    def __init__(self) -> None:
        super().__init__(Code.BAD_REQUEST, "The JSON cannot be read in pieces.")


class _TooLongError(Exception):
    pass


def parse_in_chunks(body: bytes, limits: Limits, width: int = 1) -> Any:
    """What `parse_json` gives. If anything is amiss it gets the whole, to say what and where.

    An array may hold `width` values for each row that a request may have.
    """
    if len(body) > LONG_BYTES:
        reserve_parsed(body, limits)
        longest = max(width * limits.max_request_rows, limits.max_columns)
        try:
            if opening := OPENS_AS_JSON.match(body):
                document, end = _container(body, opening.end() - 1, limits, longest)
                if end == len(body):
                    return document
        except _TooLongError:
            raise TuttiError(
                Code.TOO_LARGE,
                f"An array or object has more than {longest:,} items. Send fewer rows, score them "
                "as a batch (POST /v1/batches), or raise TUTTI_MAX_REQUEST_ROWS.",
            ) from None
        except (TuttiError, RecursionError):
            checkpoint()
        document = None
    return parse_json(body, limits)


def row_chunks(body: bytes, limits: Limits) -> Iterator[list[Any]]:
    """Yield the items of `[...]` or `{"rows": [...]}` a piece at a time. Raise at anything else."""
    if (opening := _ROWS.match(body)) is None:
        raise _IrregularError
    at = opening.end() - 1
    while body[at : at + 1] != b"]":
        found = _short_items(body, at + 1, b"[", limits, CHUNK_BYTES)
        rows, at = found or _short_items(body, at + 1, b"[", limits, 2 * LONG_BYTES) or ([], at)
        if not rows or body[at : at + 1] not in (b",", b"]"):
            raise _IrregularError
        yield rows
        pause()
    if body[at + 1 :].strip(b" \t\r\n") != (b"}" if opening[1] else b""):
        raise _IrregularError


def reserve_parsed(body: bytes, limits: Limits) -> None:
    """Count the room that JSON would take once parsed against the request, or refuse it."""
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
    """Stop if the request is abandoned, and let a waiting thread in.

    NumPy lets go of the interpreter often, but too briefly for that, and each time restarts the
    other thread's claim to it.
    """
    checkpoint()
    time.sleep(PAUSE_SECONDS)


def _container(body: bytes, at: int, limits: Limits, longest: int) -> tuple[Any, int]:
    """The array or object that opens at `at`, and where whatever follows it begins."""
    opening = body[at : at + 1]
    if limits.max_json_depth < 1:
        raise _IrregularError
    whole: Any = [] if opening == b"[" else {}
    add = whole.extend if opening == b"[" else whole.update
    while True:
        found = _short_items(body, at + 1, opening, limits, CHUNK_BYTES)
        items, at = found or _long_item(body, at + 1, opening, limits, longest)
        add(items)
        if len(whole) > longest:
            raise _TooLongError
        mark = body[at : at + 1]
        if not items or mark not in (b",", _CLOSING[opening]):
            raise _IrregularError
        if mark != b",":
            return whole, _past_blanks(body, at + 1)
        pause()


def _short_items(
    body: bytes, start: int, opening: bytes, limits: Limits, size: int
) -> tuple[Any, int] | None:
    """As many of a container's items as fit in `size` bytes, and their end. None if none fits."""
    piece, closing = body[start : start + size], _CLOSING[opening]
    # Rows are cut without a scan: a cut within a string or a nested value does not parse.
    if b"{" in piece[:16] and (length := _last_row_end(piece)):
        with suppress(TuttiError):
            return parse_json(opening + piece[:length] + closing, limits), start + length
    if (found := whole_items(piece)) is None:
        return None
    return parse_json(opening + piece[:found] + closing, limits), start + found


def _long_item(
    body: bytes, start: int, opening: bytes, limits: Limits, longest: int
) -> tuple[Any, int]:
    """One item that is itself a long container, and its end."""
    if (head := _UP_TO_A_BRACKET.match(body, start)) is None:
        raise _IrregularError
    slot = parse_json(opening + head[0][:-1] + b"null" + _CLOSING[opening], limits)
    within = limits.model_copy(update={"max_json_depth": limits.max_json_depth - 1})
    value, end = _container(body, head.end() - 1, within, longest)
    return ([value] if opening == b"[" else dict.fromkeys(slot, value)), end


def _last_row_end(piece: bytes) -> int:
    """Where an object last ends before another, as the common writers spell that. Else 0."""
    return piece.rfind(b"},{") + 1 or piece.rfind(b"}, {") + 1


def _past_blanks(body: bytes, at: int) -> int:
    blanks = _BLANK.match(body, at)
    assert blanks is not None
    return blanks.end()
