"""The one JSON parser, for tables and for every other request body."""

import json
from itertools import chain
from typing import Any

import numpy as np
import orjson

from tutti.errors import Code, TuttiError
from tutti.settings import Limits

_CONTAINERS = {dict, list}
_MIN_NUMPY_BYTES = 4096


def parse_json(data: bytes, limits: Limits, origin: tuple[int, int] = (1, 1)) -> Any:
    """Parse JSON. `NaN` becomes None, and an infinity is kept for its column's rules to refuse.

    `origin` is the line and column at which `data` starts in its file, for error messages.
    """
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError:
        document = _parse_leniently(data, limits, origin)
    brackets = _opening_brackets(data)
    if brackets > limits.max_json_depth and _is_too_deep(document, brackets, limits.max_json_depth):
        raise _too_deep_error(limits)
    return document


def _parse_leniently(data: bytes, limits: Limits, origin: tuple[int, int]) -> Any:
    """Parse with the standard library, which accepts `NaN`, `Infinity` and a byte-order mark."""
    try:
        document = json.loads(data, parse_constant=lambda t: None if t == "NaN" else float(t))
        json.dumps(document, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
    except RecursionError:
        raise _too_deep_error(limits) from None
    except json.JSONDecodeError as error:
        line = error.lineno + origin[0] - 1
        column = error.colno + (origin[1] - 1 if error.lineno == 1 else 0)
        why = f"{error.msg.removesuffix(' at')} at line {line}, column {column}"
    except UnicodeError:
        why = "it is not valid UTF-8"
    except ValueError:
        why = "a number has too many digits"
    else:
        return document
    raise TuttiError(Code.BAD_REQUEST, f"The JSON cannot be parsed: {why}.")


def _opening_brackets(data: bytes) -> int:
    if len(data) < _MIN_NUMPY_BYTES:
        return data.count(b"[") + data.count(b"{")
    # The two differ in one bit.
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) | 0x20 == ord("{")))


def _is_too_deep(document: Any, brackets: int, limit: int) -> bool:
    """Walk down a level at a time, but only while enough brackets are left to pass the limit."""
    level = [document] if type(document) in _CONTAINERS else []
    depth = 0
    while level:
        depth += 1
        brackets -= len(level)
        if depth > limit or depth + brackets <= limit:
            break
        inner = chain.from_iterable(c.values() if type(c) is dict else c for c in level)
        level = [value for value in inner if type(value) in _CONTAINERS]
    return depth > limit


def _too_deep_error(limits: Limits) -> TuttiError:
    return TuttiError(
        Code.TOO_LARGE,
        f"The JSON is nested more than {limits.max_json_depth} deep. Flatten it, or raise "
        "TUTTI_MAX_JSON_DEPTH.",
    )
