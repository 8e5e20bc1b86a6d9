"""Column names as a table stores them: normalized, never empty, and unique."""

import re
import unicodedata
from collections.abc import Collection

_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|#")
_WORD_BREAKS = re.compile(r"(?<!\d)[\s_.-]+|[\s_.-]+(?!\d)")


def normalize_name(name: str) -> str:
    """Normalize a name's whitespace and Unicode form."""
    if name.isascii() and name.isidentifier():
        return name
    name = " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())
    # polars, and so whoever opens a stored table, would take these for patterns.
    return f"{name}_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def name_words(name: str) -> list[str]:
    """Return the words of a name such as `signupDate` or `signup_date`, in lower case."""
    return [part.lower() for part in _NAME_PARTS.findall(name)] or [""]


def loose_name(name: str) -> str:
    """Return what `Signup Date` and `signup_date` share: a name without case or word breaks."""
    return _WORD_BREAKS.sub("", normalize_name(name).casefold())


def positional_name(position: int) -> str:
    """Return the name of an unnamed column: `column_1` at position 0."""
    return f"column_{position + 1}"


def unique_names(written: Collection[str]) -> list[str]:
    """Normalize names. An empty third one becomes `column_3`, and a second `price`, `price_2`."""
    normalized = [normalize_name(name) for name in written]
    taken, unclaimed, exact = set(normalized), set(normalized) - {""}, set(written)
    if len(unclaimed) == len(normalized):
        return normalized
    copies: dict[str, int] = {}
    names = []
    for position, (raw, given) in enumerate(zip(written, normalized, strict=True)):
        name = stem = given or positional_name(position)
        if given in unclaimed and (raw == given or given not in exact):
            unclaimed.remove(given)
        else:
            while name in taken:
                copies[stem] = copies.get(stem, 1) + 1
                name = f"{stem}_{copies[stem]}"
            taken.add(name)
        names.append(name)
    return names
