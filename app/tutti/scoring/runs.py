"""A long JSON body of rows, parsed and encoded a short run at a time.

This commonest long body is cut faster than `pieces` can, and few of its rows are alive at once.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from tutti.encoding import Encoded, Encoder
from tutti.errors import Code, TuttiError
from tutti.scoring.pieces import PIECE_BYTES, pause
from tutti.settings import Limits
from tutti.tables import parse_json

_OPENING = re.compile(rb'[ \t\r\n]*(\{[ \t\r\n]*"rows"[ \t\r\n]*:[ \t\r\n]*)?\[')
_BETWEEN_ROWS = re.compile(rb"\}[ \t\r\n]{0,64},(?=[ \t\r\n]{0,64}\{)")


def encode_in_runs(
    body: bytes, encoder: Encoder, limits: Limits, check_rows: Callable[[int], None]
) -> Encoded | None:
    """None if anything is amiss. Read the body whole then, to learn what and where."""
    opening = _OPENING.match(body)
    end = body.rfind(b"]")
    if opening is None or body[end + 1 :].strip(b" \t\r\n") != (b"}" if opening[1] else b""):
        return None
    try:
        return encoder.encode_runs(_runs(body, opening.end(), end, limits, check_rows))
    except TuttiError as error:
        if error.code is Code.TOO_LARGE:
            raise
        return None


def _runs(
    body: bytes, start: int, end: int, limits: Limits, check_rows: Callable[[int], None]
) -> Iterator[list[Any]]:
    """A cut that falls inside a string or a nested value leaves a run that does not parse."""
    count = 0
    while start <= end:
        cut = _BETWEEN_ROWS.search(body, start + PIECE_BYTES, end)
        stop = end if cut is None else cut.end() - 1
        rows = parse_json(b"[%b]" % body[start:stop], limits)
        count += len(rows)
        check_rows(count)
        yield rows
        pause()
        start = stop + 1
