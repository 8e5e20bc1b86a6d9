"""Cells as text: normalizing a spelling, and the words that mean missing, true or false."""

import re
import unicodedata
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real


class CellError(ValueError):
    """An invalid cell, not yet located. The message is a sentence that gives the fix."""


_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\u200b\0")
_FORMULA_GUARD = re.compile(r"^'(?=[=+@-])")
_LOOKS_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")

_SPREADSHEET_ERRORS = frozenset(
    ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"]
)
_MISSING_LEVELS = _SPREADSHEET_ERRORS | {"n/a", "null", "(null)", "<na>", "\\n", "?"}
# Only in these spellings, since Na is sodium and Nan is a name.
_MISSING_LEVELS_EXACT = frozenset(["NA", "NaN", "nan", "NAN"])
_MISSING_MARKERS = _MISSING_LEVELS | {
    *("", "-", "--", "---", ".", "..", "...", "na", "n.a.", "n.a", "nan", "-nan", "nat"),
    *("none", "nil", "missing", "unknown", "undefined", "k.a."),
}

BOOLEAN_PAIRS = (
    *(("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t")),
    *(("falsch", "wahr"), ("nein", "ja"), ("faux", "vrai"), ("non", "oui")),
    *(("falso", "verdadero"), ("no", "sí")),
)
BOOLEAN_WORDS = {word: bool(side) for pair in BOOLEAN_PAIRS for side, word in enumerate(pair)}


def fold(text: str) -> str:
    """Normalize letter case, spacing and Unicode form, so that variants of a word compare equal."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_PUNCTUATION)
    return _FORMULA_GUARD.sub("", " ".join(text.casefold().split()))


def is_missing_marker(text: str) -> bool:
    """Return whether a word means a missing value in a column of numbers or dates."""
    return fold(text) in _MISSING_MARKERS


def is_missing_level(text: str) -> bool:
    """Return whether a word means missing in a category, where `None` and `-` are levels."""
    return text in _MISSING_LEVELS_EXACT or text.casefold() in _MISSING_LEVELS


def read_boolean(text: str) -> bool:
    """Return the value of a word for true or false, or of 1 or 0, or raise `CellError`."""
    if (boolean := BOOLEAN_WORDS.get(fold(text))) is not None:
        return boolean
    if re.fullmatch(r"[01]([.,]0*)?", text):
        return text[0] == "1"
    raise CellError("Send true, false or null.")


def cell_text(value: object) -> str:
    """Return a single value as text that parses back to it under either decimal mark."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case int() | Integral():
            return str(value)
        case float() | Real() | Decimal():
            return _number_text(float(value))
        case datetime() if value.tzinfo is None and value.time() == time.min:
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"{'-' * (value.days < 0)}PT{abs(value).total_seconds():f}S"
        case bytes():
            return value.decode(errors="replace").strip()
    raise CellError("Send a single value or null.")


def _number_text(number: float) -> str:
    if number != number:
        return ""
    if number.is_integer() and abs(number) < 1e18:
        return str(int(number))
    text = repr(number)
    return text + "0" if _LOOKS_GROUPED.fullmatch(text) else text
