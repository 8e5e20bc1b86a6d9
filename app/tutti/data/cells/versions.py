"""Version numbers, in which 3.1 and 3.10 differ."""

import re
from collections.abc import Collection

from tutti.data.cells.names import name_words

_VERSION_WORDS = {"version", "ver", "release", "firmware", "build", "revision"}
_VERSION = re.compile(r"\d{1,3}(?:\.(0|[1-9]\d?))?")
_MAX_UNNAMED_VERSIONS = 30
_MAX_UNNAMED_MINOR = 24


def is_version_name(name: str) -> bool:
    """Return whether a column's name says that it holds versions, as `app_version` does."""
    return name_words(name)[-1] in _VERSION_WORDS


def may_be_versions(cells: Collection[str]) -> bool:
    """Return whether a few distinct cells count on past nine, as 3.9 and 3.10 do."""
    if len(cells) > _MAX_UNNAMED_VERSIONS:
        return False
    matches = list(map(_VERSION.fullmatch, cells))
    minors = [int(match[1] or 0) for match in matches if match]
    return all(matches) and min(minors, default=10) < 10 <= max(minors) <= _MAX_UNNAMED_MINOR


def are_versions(name: str, cells: Collection[str]) -> bool:
    """Return whether distinct cells are versions: by the name, or since both 3.1 and 3.10 occur."""
    if is_version_name(name):
        return any("." in cell for cell in cells)
    return may_be_versions(cells) and any("." in cell and f"{cell}0" in cells for cell in cells)
