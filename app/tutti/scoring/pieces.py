"""A long JSON document of any shape, parsed a short piece at a time.

The parser holds the interpreter for as long as one call takes, so one call over a whole long body
would stall every other request.
"""

import re
import time
from contextlib import suppress
from typing import Any

import numpy as np

from tutti.errors import TuttiError
from tutti.settings import Limits
from tutti.tables import parse_json

PIECE_BYTES = 2**16
LONG_BYTES = 8 * PIECE_BYTES
PAUSE_SECONDS = 1e-5

_BLANK = re.compile(rb"[ \t\r\n]*")
_UP_TO_A_BRACKET = re.compile(rb'(?:[ \t\r\n]*"(?:[^"\\]|\\.){0,1000}"[ \t\r\n]*:)?[ \t\r\n]*[\[{]')
_CLOSING = {b"[": b"]", b"{": b"}"}


class _IrregularError(Exception):
    pass


def parse_in_pieces(body: bytes, limits: Limits) -> Any:
    """What `parse_json` gives. If anything is amiss it gets the whole, to say what and where."""
    if len(body) > LONG_BYTES:
        with suppress(_IrregularError, TuttiError, RecursionError):
            document, end = _container(body, _past_blanks(body, 0), limits)
            if end == len(body):
                return document
    return parse_json(body, limits)


def pause() -> None:
    """Let a waiting thread in. NumPy lets go of the interpreter often, but too briefly for that,
    and each time restarts the other thread's claim to it."""
    time.sleep(PAUSE_SECONDS)


def _container(body: bytes, at: int, limits: Limits) -> tuple[Any, int]:
    """The array or object that opens at `at`, and where whatever follows it begins."""
    opening = body[at : at + 1]
    if opening not in _CLOSING or limits.max_json_depth < 1:
        raise _IrregularError
    whole: Any = [] if opening == b"[" else {}
    add = whole.extend if opening == b"[" else whole.update
    while True:
        items, at = _items(body, at + 1, opening, limits)
        add(items)
        mark = body[at : at + 1]
        if not items or mark not in (b",", _CLOSING[opening]):
            raise _IrregularError
        if mark != b",":
            return whole, _past_blanks(body, at + 1)
        pause()


def _items(body: bytes, start: int, opening: bytes, limits: Limits) -> tuple[Any, int]:
    """As many of a container's items as fit in a piece, or else one long one, and their end."""
    closing = _CLOSING[opening]
    if (length := _whole_items(body[start : start + PIECE_BYTES])) is not None:
        return parse_json(opening + body[start : start + length] + closing, limits), start + length
    if (head := _UP_TO_A_BRACKET.match(body, start)) is None:
        raise _IrregularError
    slot = parse_json(opening + head[0][:-1] + b"null" + closing, limits)
    within = limits.model_copy(update={"max_json_depth": limits.max_json_depth - 1})
    value, end = _container(body, head.end() - 1, within)
    return ([value] if opening == b"[" else dict.fromkeys(slot, value)), end


def _whole_items(piece: bytes) -> int | None:
    """Where the container that `piece` starts in closes, or else its last comma in the piece."""
    if b"\\" in piece:
        piece = piece.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    text = np.frombuffer(piece, np.uint8)
    braces = text | 0x20  # A bracket and its brace differ in this one bit.
    at = np.flatnonzero(
        (braces == ord("{")) | (braces == ord("}")) | (text == ord('"')) | (text == ord(","))
    )
    marks = braces[at]
    outside = ~np.logical_xor.accumulate(marks == ord('"'))
    depth = np.cumsum(outside * ((marks == ord("{")).astype(np.int8) - (marks == ord("}"))))
    if len(closed := at[depth < 0]):
        return int(closed[0])
    commas = at[outside & (depth == 0) & (marks == ord(","))]
    return int(commas[-1]) if len(commas) else None


def _past_blanks(body: bytes, at: int) -> int:
    blanks = _BLANK.match(body, at)
    assert blanks is not None
    return blanks.end()
