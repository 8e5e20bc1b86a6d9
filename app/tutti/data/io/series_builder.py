"""Python values to a typed series, a batch at a time, so that few of them are alive at once."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any, TypeVar

import polars as pl

from tutti.data.cells import CellError
from tutti.data.cells.tags import list_text
from tutti.data.cells.text import cell_text

Row = TypeVar("Row", bound=Sequence[Any] | dict[str, Any])

_BATCH_CELLS = 2**16
_MIN_BATCH_ROWS = 64
"""A series costs a few hundred bytes however short it is."""
_EXACT_IN_FLOAT = 2**53
_DTYPES: dict[frozenset[type], tuple[pl.DataType, ...]] = {
    frozenset({bool}): (pl.Boolean(),),
    frozenset({str}): (pl.String(),),
    frozenset({date}): (pl.Date(),),
    frozenset({datetime}): (pl.Datetime("us"),),
    frozenset({timedelta}): (pl.Duration("us"),),
    frozenset({int}): (pl.Int64(), pl.Int128()),
    frozenset({float}): (pl.Float64(),),
    frozenset({int, float}): (pl.Float64(),),
}
"""The types to try for a column that holds these kinds of value. Any other column is text."""


def batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield rows in batches of a bounded number of cells."""
    batch, cells = [], 0
    for row in rows:
        batch.append(row)
        cells += len(row) + 1
        if cells >= _BATCH_CELLS and len(batch) >= _MIN_BATCH_ROWS:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch


class SeriesBuilder:
    """Builds a typed series where all values are of one kind, and otherwise their text.

    The result does not depend on how the values were divided into batches.
    """

    def __init__(self, missing: int = 0) -> None:
        """Start with `missing` null cells."""
        self.length = self._missing = missing
        self.kinds: frozenset[type] = frozenset()
        self.nested = False
        """Whether a value was an object or a list of more than tags, which no series holds."""
        self._parts: list[pl.Series | Sequence[Any]] = [_nulls(missing)] if missing else []

    def extend(self, values: Sequence[Any]) -> None:
        """Add a batch of values, in which None is missing."""
        found = frozenset(map(type, values))
        kinds = found - {type(None)}
        missing = values.count(None) if kinds != found else 0
        self.kinds |= kinds
        self.length += len(values)
        self._missing += missing
        try:
            self._parts.append(_compact(values, kinds, missing))
        except CellError:
            self.nested = True

    def build(self, name: str) -> pl.Series:
        """Return the series, and let go of the batches."""
        parts, self._parts = self._parts or [_nulls(0)], []
        for dtype in _DTYPES.get(self.kinds or frozenset({str}), ()):
            series = _concat([_cast(part, dtype) for part in parts])
            if series.null_count() == self._missing:
                return series.alias(name)
        return _concat([_as_text(part) for part in parts]).alias(name)


def _compact(
    values: Sequence[Any], kinds: frozenset[type], missing: int
) -> pl.Series | Sequence[Any]:
    """Return the values as a series if that loses nothing, and otherwise as they are."""
    if not kinds:
        return _nulls(missing)
    if kinds not in _DTYPES:
        return _as_text(values)
    series = _cast(values, _DTYPES[kinds][0])
    rounded = len(kinds) > 1 and (series.abs() >= _EXACT_IN_FLOAT).any()
    return values if rounded or series.null_count() != missing else series


def _cast(part: pl.Series | Sequence[Any], dtype: pl.DataType) -> pl.Series:
    if isinstance(part, pl.Series):
        return part if part.dtype == dtype else part.cast(dtype)
    return pl.Series(part, dtype=dtype, strict=False)


def _as_text(part: pl.Series | Sequence[Any]) -> pl.Series:
    values = part.to_list() if isinstance(part, pl.Series) else part
    texts = [
        None if v is None else list_text(v) if type(v) is list else cell_text(v) for v in values
    ]
    return pl.Series(texts, dtype=pl.String)


def _nulls(length: int) -> pl.Series:
    return pl.Series(dtype=pl.Null).extend_constant(None, length)


def _concat(parts: list[pl.Series]) -> pl.Series:
    return parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=False)
