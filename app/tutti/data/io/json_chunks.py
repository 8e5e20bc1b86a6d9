"""A cursor that parses a long JSON document one chunk at a time.

Parsed whole, a document takes ten times the memory of its text or more, and holds the GIL
throughout.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from tutti.data.io.json import parse_json
from tutti.errors import Code, TuttiError
from tutti.settings import Limits

CLOSING = {b"[": b"]", b"{": b"}"}
_STRING = rb'("(?:[^"\\]|\\.)*+")'
_UTF8_CONTINUATIONS = bytes(range(0x80, 0xC0))


class UnexpectedShapeError(TuttiError):
    """The document cannot be read in chunks. Parse it whole to learn what is wrong, if anything."""

    def __init__(self) -> None:
        super().__init__(Code.BAD_REQUEST, "The JSON cannot be read in chunks.")


class JsonCursor:
    """A position in a JSON document, which moves forward as the document is read."""

    def __init__(self, data: bytes, limits: Limits, chunk_bytes: int, start: int = 0) -> None:
        self._data, self._limits, self._chunk_bytes, self._at = data, limits, chunk_bytes, start

    def skip(self, *tokens: bytes) -> re.Match[bytes] | None:
        """Move past these regular expressions and the whitespace before each, if they come next."""
        pattern = re.compile(b"".join(rb"[ \t\r\n]*+" + token for token in tokens))
        if found := pattern.match(self._data, self._at):
            self._at = found.end()
        return found

    def expect(self, *tokens: bytes) -> re.Match[bytes]:
        """Move past tokens that have to come next, or raise `UnexpectedShapeError`."""
        if found := self.skip(*tokens):
            return found
        raise UnexpectedShapeError

    def key(self) -> Any:
        """Return the key of an object's next item, and move past its colon."""
        try:
            return parse_json(self.expect(_STRING, b":")[1], self._limits)
        except TuttiError:
            raise UnexpectedShapeError from None

    def rows(self, max_bytes: int) -> Iterator[list[Any]]:
        """Yield the rows of a whole document, `[...]` or `{"rows": [...]}`, a chunk at a time."""
        wrapped = self.skip(rb"\{", b'"rows"', b":")
        self.expect(rb"\[")
        yield from self.items(self._chunk_bytes, max_bytes)
        self.expect(rb"\}" if wrapped else b"", rb"\Z")

    def items(self, size: int, max_bytes: int) -> Iterator[list[Any]]:
        """Yield the items of the array that was just opened, in chunks, and move past its end.

        The first chunk has `size` bytes. A chunk grows to hold one long item, up to `max_bytes`.
        """
        while True:
            while (items := self.take(b"[", size, self._limits)) is None and size < max_bytes:
                size *= 2
            if not items:
                raise UnexpectedShapeError
            yield items
            if self.expect(rb"([,\]])")[1] == b"]":
                return
            size = min(4 * size, self._chunk_bytes)

    def take(self, opening: bytes, size: int, limits: Limits) -> Any:
        """Parse the items of the current container that end within `size` bytes, or return None.

        They come as a list if `opening` is `[`, and as a dict if it is `{`. The cursor stops at the
        comma or closing bracket after them.
        """
        chunk, closing = self._data[self._at : self._at + size], CLOSING[opening]
        # Rows are split without a scan: a cut within a string or a nested value does not parse.
        if b"{" in chunk[:16] and (end := chunk.rfind(b"},{") + 1 or chunk.rfind(b"}, {") + 1):
            with suppress(TuttiError):
                return self._advance(end, parse_json(opening + chunk[:end] + closing, limits))
        found = _end_of_items(chunk)
        if found is None and self._at + size < len(self._data):
            return None
        end = len(chunk) if found is None else found
        after = chunk[end : end + 1]
        text = opening + chunk[:end] + (closing if after == b"," else after)
        try:
            return self._advance(end, parse_json(text, limits))
        except TuttiError:
            # Fail once more, now that it is worth finding the line and column for the message.
            return parse_json(text, limits, self._line_and_column())

    def _advance(self, length: int, parsed: Any) -> Any:
        self._at += length
        return parsed

    def _line_and_column(self) -> tuple[int, int]:
        line_start = self._data.rfind(b"\n", 0, self._at) + 1
        column = len(self._data[line_start : self._at].translate(None, _UTF8_CONTINUATIONS))
        return self._data.count(b"\n", 0, line_start) + 1, column


def _end_of_items(chunk: bytes) -> int | None:
    """Find where the container that `chunk` starts in closes, or else its last comma in `chunk`."""
    if b"\\" in chunk:
        chunk = chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    text = np.frombuffer(chunk, np.uint8)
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
