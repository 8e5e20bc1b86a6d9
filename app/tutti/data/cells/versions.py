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
    """Return whether distinct cells are shaped like 3.9, and are very few or count on to 3.10."""
    if len(cells) > _MAX_UNNAMED_VERSIONS:
        return False
    matches = list(map(_VERSION.fullmatch, cells))
    last = max((int(match[1] or 0) for match in matches if match), default=0)
    return all(matches) and 0 < last <= _MAX_UNNAMED_MINOR and (last >= 10 or len(cells) < 10)


def are_versions(name: str, cells: Collection[str]) -> bool:
    """Return whether distinct cells are versions: by the name, or since 3.9 stands beside 3.10."""
    if is_version_name(name):
        return any("." in cell for cell in cells)
    if not may_be_versions(cells):
        return False
    # Quantities with a trailing zero have a fixed number of decimals: they would say 3.90.
    minors = {cell.partition(".")[2] for cell in cells}
    short = any(len(minor) == 1 and minor != "0" for minor in minors)
    return short and not minors.isdisjoint(("10", "20"))
