"""Inferring whether a column holds sets of tags, and what separates them."""

from collections import defaultdict

import polars as pl

from tutti.data.cells.numbers import parse_number
from tutti.data.cells.tags import SEPARATORS, is_list, parse_tags

_SAMPLE_CELLS = 1000
_MAX_MEAN_WORDS = 3


def find_tags(levels: pl.Series, declared: bool) -> tuple[bool, str | None]:
    """Return whether a column's distinct cells are sets of tags, and their separator, if any."""
    # Chosen by hash, since the distinct cells come in no fixed order.
    if len(levels) > _SAMPLE_CELLS:
        levels = levels.filter(levels.hash() % (len(levels) // _SAMPLE_CELLS + 1) == 0)
    cells = levels.to_list()
    if 2 * sum(map(is_list, cells)) > len(cells):
        return declared or not any(map(_is_numeric_range, cells)), None
    for separator in SEPARATORS:
        joined = sum(separator in cell for cell in cells)
        if joined and declared:
            return True, separator
        if joined and 4 * joined >= len(cells) and _recombine(cells, separator):
            return True, separator
    return declared, None


def _is_numeric_range(cell: str) -> bool:
    """Return whether a list is a bin or a point, such as `[0.5, 1.5]`."""
    items = parse_tags(cell)
    return "." in cell and '"' not in cell and all(map(parse_number, items))


def _recombine(cells: list[str], separator: str) -> bool:
    """Return whether a few short tags recur in many sets, unlike addresses, names or sentences."""
    places: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for cell in cells:
        tags = parse_tags(cell, separator)
        for position, tag in enumerate(tags):
            places[tag].add((position, len(tags)))
    short = sum(len(tag.split()) for tag in places) <= _MAX_MEAN_WORDS * len(places)
    # The parts of "Paris, France" keep their places, while tags move.
    moving = sum(len(found) > 1 for found in places.values())
    return short and len(places) < len(cells) and 2 * moving > len(places)
