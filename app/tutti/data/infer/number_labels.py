"""Numbers that may be labels or codes: those sent as text, and the spelling of a few."""

import numpy as np
import polars as pl

from tutti.arrays import AnyArray
from tutti.data.cells.text import cell_text
from tutti.data.infer.profile import SchemaContext
from tutti.data.series import ParsedSeries

FEW_VALUES = 10
FEW_LABELS = 30
_DIGITS = r"^-?[0-9]*$"


def are_whole(values: AnyArray) -> bool:
    """Return whether all the numbers are whole. The first few usually show that they are not."""
    return all(bool((part == np.floor(part)).all()) for part in (values[:100], values))


def is_quoted(cells: pl.Series, context: SchemaContext) -> bool:
    """Return whether a format that has numbers holds all of these cells as text."""
    return cells.dtype == pl.String and context.raw.typed and cells.name not in context.raw.mixed


def stays_text(cells: pl.Series, values: AnyArray, context: SchemaContext) -> bool:
    """Return whether quoted digits are codes of one length, or labels that a schema calls text."""
    if context.raw.has_schema and are_labels(cells, values):
        return True
    lengths = cells.drop_nulls().str.len_bytes().unique()
    return len(lengths) == 1 and lengths[0] > 4 and bool(cells.str.contains(_DIGITS).all())


def are_labels(cells: pl.Series, values: AnyArray) -> bool:
    """Return whether text with these distinct `values` has few enough to be labels."""
    if not are_whole(values):
        return len(values) <= FEW_VALUES and 2 * len(values) <= cells.count()
    return len(values) <= FEW_LABELS and bool(cells.str.contains(_DIGITS).all())


def as_written(parsed: ParsedSeries, values: AnyArray) -> tuple[str, ...]:
    """Return the one text of each of a few numbers, which a model may know as its levels."""
    if parsed.cells.dtype != pl.String or len(values) > FEW_LABELS:
        return ()
    distinct = parsed.cells.filter(parsed.values.is_not_null()).unique()
    texts = sorted(set(map(str.strip, distinct)))
    plain = are_whole(values) and texts == sorted(map(cell_text, values.tolist()))
    return () if plain or len(texts) != len(values) else tuple(texts)
