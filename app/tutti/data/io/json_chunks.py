"""The arrays of a long JSON document, parsed a piece at a time.

Parsed whole, a document takes about ten times the room of its text.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tutti.data.io.json import parse_json
from tutti.errors import TuttiError
from tutti.settings import Limits

CHUNK_BYTES = 2**18
_FIRST_PIECE_BYTES = 2**12
"""Pieces grow from this size, since a wide table's columns are many and short."""
_UTF8_CONTINUATIONS = bytes(range(0x80, 0xC0))


class UnexpectedShapeError(Exception):
    """The document has an unexpected shape. Parse it whole to learn which."""


class JsonCursor:
    """A position in a JSON document, which moves forward as the document is read."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data = data
        self._limits = limits
        self._at = 0

    def skip(self, *tokens: bytes) -> re.Match[bytes] | None:
        """Move past these regular expressions and the blanks before each, if they come next."""
        pattern = re.compile(b"".join(rb"[ \t\r\n]*+" + token for token in tokens))
        if found := pattern.match(self._data, self._at):
            self._at = found.end()
        return found

    def expect(self, *tokens: bytes) -> re.Match[bytes]:
        """Skip tokens that have to come next."""
        if found := self.skip(*tokens):
            return found
        raise UnexpectedShapeError

    def items(self) -> Iterator[list[Any]]:
        """Yield the items of the array that was just opened, in lists, and move past its end."""
        data, size = self._data, _FIRST_PIECE_BYTES
        closed = bool(self.skip(rb"\]"))
        while not closed:
            start = self._at
            length = whole_items(data[start : start + size])
            if length is None and start + size < len(data):
                size *= 2
                continue
            end = len(data) if length is None else start + length
            closed = not data.startswith(b",", end)
            items = self._parse(
                b"[" + (data[start : end + 1] if closed else data[start:end] + b"]")
            )
            if not items:
                raise UnexpectedShapeError
            self._at, size = end + 1, min(4 * size, CHUNK_BYTES)
            yield items

    def _parse(self, piece: bytes) -> Any:
        try:
            return parse_json(piece, self._limits)
        except TuttiError:
            # Once more, now that it is worth finding where the piece stands in the document.
            line_start = self._data.rfind(b"\n", 0, self._at) + 1
            column = len(self._data[line_start : self._at].translate(None, _UTF8_CONTINUATIONS))
            line = self._data.count(b"\n", 0, line_start) + 1
            return parse_json(piece, self._limits, origin=(line, column))


def whole_items(piece: bytes) -> int | None:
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
