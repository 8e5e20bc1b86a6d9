"""Laying coded cells out as the matrix, by the quickest way that suits each shape of input."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from math import isfinite
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tutti.arrays import AnyArray, Matrix
from tutti.data.cells import CellError
from tutti.data.encoding.coders import Coder, NumberCoder, UnseenLevels
from tutti.data.encoding.input_columns import match_columns
from tutti.data.encoding.numeric_blocks import NumericBlocks, pack_numbers
from tutti.data.series import normalize_dtype
from tutti.errors import Code, TuttiError, json_pointer, quoted

_FEW_ROWS = 12
"""Up to here, going row by row beats the fixed cost of NumPy calls for each column."""
_FEW_FRAME_ROWS = 2000
"""Up to here, Python lists beat the fixed cost of polars queries for each column."""
_FEW_NUMBERS = 50
"""Up to here, reading a frame's numbers one by one beats stacking its columns."""


class _Location(NamedTuple):
    """Where cells stand in what was sent, for an error to say."""

    first_row: int = 0
    pointer: Callable[[int, str], str | None] = lambda row, name: None


_IN_ROWS = _Location(pointer=lambda row, name: json_pointer("rows", row, name))
_IN_COLUMNS = _Location(pointer=lambda row, name: json_pointer("columns", name, row))


class MatrixBuilder:
    def __init__(self, coders: Sequence[Coder]) -> None:
        self._coders = coders
        self._names = [coder.column.name for coder in coders]
        self._edges = [0, *accumulate(len(coder.features) for coder in coders)]
        self._width = self._edges[-1]
        self._layout = f"{self._width}d"
        # For a single name, `itemgetter` would give no tuple.
        self._pick = itemgetter(*self._names) if len(coders) > 1 else None
        self._plain = [isinstance(c, NumberCoder) and not c.column.sentinels for c in coders]
        self._ruled = [(i, c.cell) for i, c in enumerate(coders) if not self._plain[i]][::-1]
        self._plain_at = [i for i, plain in enumerate(self._plain) if plain]

    def rows(self, rows: Sequence[Any], unseen: UnseenLevels) -> Matrix:
        pick = self._pick
        try:
            table = [pick(row) for row in rows] if pick else self._gathered(rows)
        except (KeyError, TypeError):
            table = self._gathered(rows)
        if len(table) <= _FEW_ROWS:
            return self._by_row(table, unseen, _IN_ROWS)
        if not self._ruled and (x := pack_numbers(list(chain.from_iterable(table)))) is not None:
            return x.reshape(len(table), self._width)
        return self._by_column(list(zip(*table, strict=True)), len(table), unseen, _IN_ROWS)

    def columns(
        self, given: Mapping[str, Sequence[Any] | AnyArray], unseen: UnseenLevels
    ) -> Matrix:
        names = match_columns(self._names, given, "/columns")
        columns = [given[name] for name in names]
        count = _common_length(names, columns)
        if count > _FEW_ROWS:
            return self._by_column(columns, count, unseen, _IN_COLUMNS)
        return self._by_row(list(zip(*map(_as_list, columns), strict=True)), unseen, _IN_COLUMNS)

    def frame(self, frame: pl.DataFrame, unseen: UnseenLevels, first_row: int) -> Matrix:
        if (x := self._as_it_is(frame)) is not None:
            return x
        given = dict(zip(frame.columns, frame.get_columns(), strict=True))
        columns = [given[name] for name in match_columns(self._names, given)]
        place, count = _Location(first_row), frame.height
        if count <= _FEW_ROWS and count * len(self._plain_at) <= _FEW_NUMBERS:
            rows = zip(*(normalize_dtype(series).to_list() for series in columns), strict=True)
            return self._by_row(list(rows) or [()] * count, unseen, place)
        if count > _FEW_FRAME_ROWS and self._width:
            return self._by_series(columns, unseen, first_row)
        features, unread = np.empty((self._width, count)), set(range(len(columns)))
        for positions, numbers in self._stacks.read(columns):
            features[[self._edges[position] for position in positions]] = numbers
            unread.difference_update(positions)
        for position in sorted(unread):
            self._fill(
                features.T, position, normalize_dtype(columns[position]).to_list(), unseen, place
            )
        return np.ascontiguousarray(features.T)

    def _as_it_is(self, frame: pl.DataFrame) -> Matrix | None:
        """A frame of finite floats in the model's own order is the matrix already."""
        if (
            self._ruled
            or frame.columns != self._names
            or {*map(type, frame.dtypes)} != {pl.Float64}
        ):
            return None
        x: Matrix = frame.to_numpy(order="c", writable=True)
        return None if np.isinf(x).any() else x

    @cached_property
    def _stacks(self) -> NumericBlocks:
        return NumericBlocks(
            {i: c.column for i, c in enumerate(self._coders) if isinstance(c, NumberCoder)}
        )

    def _by_series(
        self, columns: Sequence[pl.Series], unseen: UnseenLevels, first_row: int
    ) -> Matrix:
        features: list[pl.Series] = []
        for coder, plain, series in zip(self._coders, self._plain, columns, strict=True):
            if plain and series.dtype == pl.Float64:
                features.append(series)
            else:
                features += coder.series(series, unseen, first_row)
        named = pl.DataFrame({str(position): series for position, series in enumerate(features)})
        x: Matrix = named.to_numpy(order="c", writable=True)
        if np.isinf(x).any():
            # Floats went in unread. The rule refuses this one, and says where it stands.
            for position in self._plain_at:
                self._coders[position].series(columns[position], unseen, first_row)
        return x

    def _gathered(self, rows: Sequence[Any]) -> list[tuple[Any, ...]]:
        """The slow way, for rows that lack a column or are not objects at all."""
        for position, row in enumerate(rows):
            if not isinstance(row, dict):
                raise TuttiError(
                    Code.INVALID_REQUEST,
                    f"Row {position + 1} is {quoted(row)}. Send an object of columns and values.",
                    json_pointer("rows", position),
                )
        if not rows:
            return []
        given = dict.fromkeys(chain.from_iterable(rows))
        names = match_columns(self._names, given, "/rows")
        return [tuple(map(row.get, names)) for row in rows]

    def _by_row(
        self, table: Sequence[tuple[Any, ...]], unseen: UnseenLevels, at: _Location
    ) -> Matrix:
        x = np.empty((len(table), self._width))
        for position, row in enumerate(table):
            coded = self._quickly(row, unseen)
            if coded is None:
                coded = self._by_rule(row, position, unseen, at)
            struct.pack_into(self._layout, x, 8 * self._width * position, *coded)  # type: ignore[arg-type, unused-ignore]
        return x

    def _quickly(self, row: tuple[Any, ...], unseen: UnseenLevels) -> Sequence[float] | None:
        """The coded row if its plain numbers are just that, and no other cell is at fault."""
        numbers = [row[i] for i in self._plain_at] if self._ruled else row
        try:
            if bool in map(type, numbers) or not isfinite(sum(numbers, 0.0)):
                return None
            if not self._ruled:
                return row
            coded = list(row)
            for position, cell in self._ruled:  # From the right, as a cell may become several.
                coded[position : position + 1] = cell(row[position], unseen)
        except (TypeError, OverflowError, CellError):
            return None
        return coded

    def _by_rule(
        self, row: Sequence[Any], position: int, unseen: UnseenLevels, at: _Location
    ) -> list[float]:
        coded: list[float] = []
        for coder, value in zip(self._coders, row, strict=True):
            coded += _encode_cell(coder, value, position, unseen, at)
        return coded

    def _by_column(
        self,
        columns: Sequence[Sequence[Any] | AnyArray],
        count: int,
        unseen: UnseenLevels,
        at: _Location,
    ) -> Matrix:
        x = np.empty((count, self._width))
        for position, values in enumerate(columns):
            self._fill(x, position, values, unseen, at)
        return x

    def _fill(
        self,
        x: Matrix,
        position: int,
        values: Sequence[Any] | AnyArray,
        unseen: UnseenLevels,
        at: _Location,
    ) -> None:
        """The features of the coder at `position`."""
        coder, block = (
            self._coders[position],
            x[:, self._edges[position] : self._edges[position + 1]],
        )
        if self._plain[position] and _is_finite_array(values):
            block[:, 0] = values
            return
        cells = _as_list(values)
        try:
            block[:] = coder.cells(cells, unseen)
        except CellError:
            for row, value in enumerate(cells):
                _encode_cell(coder, value, row, unseen, at)
            raise


def _encode_cell(
    coder: Coder, value: object, row: int, unseen: UnseenLevels, at: _Location
) -> Sequence[float]:
    try:
        return coder.cell(value, unseen)
    except CellError as error:
        pointer = at.pointer(row, coder.column.name)
        raise coder.column.cell_error(value, at.first_row + row, error, pointer) from None


def _as_list(values: Sequence[Any] | AnyArray) -> Sequence[Any]:
    if not isinstance(values, np.ndarray):
        return values
    cells: list[Any] = (values.astype("M8[us]") if values.dtype.kind == "M" else values).tolist()
    return cells


def _is_finite_array(values: Sequence[Any] | AnyArray) -> bool:
    return (
        isinstance(values, np.ndarray) and values.dtype.kind in "fiu" and not np.isinf(values).any()
    )


def _common_length(names: Sequence[str], columns: Sequence[Any]) -> int:
    for name, values in zip(names, columns, strict=True):
        if not (isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1):
            fault = f"is {quoted(values)}. Send a list with one value for each row"
        elif len(values) != len(columns[0]):
            fault = (
                f"has {len(values):,} values, but {quoted(names[0])} has {len(columns[0]):,}. "
                "Send one value for each row"
            )
        else:
            continue
        raise TuttiError(
            Code.INVALID_REQUEST, f"Column {quoted(name)} {fault}.", json_pointer("columns", name)
        )
    return len(columns[0]) if columns else 0
