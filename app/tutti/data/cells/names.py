"""Column names as a table keeps them: trimmed, filled in and distinct."""

import unicodedata
from collections.abc import Collection


def normalize_name(name: str) -> str:
    if name.isascii() and name.isidentifier():
        return name
    tidy = " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())
    # polars, and so whoever opens a stored table, would take these for patterns.
    return f"{tidy}_" if tidy == "*" or (tidy.startswith("^") and tidy.endswith("$")) else tidy


def positional_name(position: int) -> str:
    return f"column_{position + 1}"


def unique_names(written: Collection[str]) -> list[str]:
    """An empty name becomes `column_3`, and a second `price` becomes `price_2`."""
    tidy = [normalize_name(name) for name in written]
    taken, unclaimed, exact = set(tidy), set(tidy) - {""}, set(written)
    if len(unclaimed) == len(tidy):
        return tidy
    copies: dict[str, int] = {}
    names = []
    for position, (raw, given) in enumerate(zip(written, tidy, strict=True)):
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
