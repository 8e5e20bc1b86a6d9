"""Building the matrix from rows, columns or a frame, in the fastest way for each size of input."""

import struct
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate, chain
from math import isfinite
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tutti.arrays import AnyArray, Matrix
from tutti.data.cells import CellError
from tutti.data.cells.names import loose_name
from tutti.data.encoding.coders import Coder, NumberCoder, Unseen
from tutti.data.encoding.input_columns import common_length, match_columns
from tutti.data.encoding.numeric_blocks import NumericBlocks, pack_numbers
from tutti.data.encoding.text import TextCoder
from tutti.data.series import normalize_dtype
from tutti.errors import Code, TuttiError, json_pointer, quoted

_Cells = Sequence[Any] | AnyArray

_FEW_ROWS = 12
"""Up to here, going row by row beats the fixed cost of NumPy calls for each column."""
_FEW_FRAME_ROWS = 2000
"""Up to here, Python lists beat the fixed cost of polars queries for each column."""
_FEW_NUMBERS = 50
"""Up to here, reading a frame's numbers one by one beats reading them in blocks."""
_CACHED_ROWS = 256
"""So many rows of text are still in the processor's cache when they are copied into the matrix."""


class _Location(NamedTuple):
    """Where cells are in the request, for error messages."""

    first_row: int = 0
    pointer: Callable[[int, str], str | None] = lambda row, name: None


_IN_ROWS = _Location(pointer=lambda row, name: json_pointer("rows", row, name))
_IN_COLUMNS = _Location(pointer=lambda row, name: json_pointer("columns", name, row))


class MatrixBuilder:
    """Runs coders over an input. Every path gives the same C-ordered (rows, features) matrix."""

    def __init__(self, coders: Sequence[Coder], trained: Sequence[str]) -> None:
        """`trained` names all the columns of the training table."""
        self._coders, self._trained = coders, trained
        self._names = [coder.column.name for coder in coders]
        self._offsets = [0, *accumulate(len(coder.features) for coder in coders)]
        self._width = self._offsets[-1]
        self._layout = f"{self._width}d"
        # For a single name, `itemgetter` would give no tuple.
        self._pick = itemgetter(*self._names) if len(coders) > 1 else partial(_pick, self._names)
        # A plain number is its own feature. Every other cell has to go through its coder.
        self._plain = [
            isinstance(c, NumberCoder) and not (c.column.sentinels or c.column.doubts_fractions)
            for c in coders
        ]
        self._others = [(i, c.encode_cell) for i, c in enumerate(coders) if not self._plain[i]]
        self._others.reverse()  # A row is filled from the right, as a cell may become several.
        self._plain_at = [i for i, plain in enumerate(self._plain) if plain]
        self._has_text = any(isinstance(coder, TextCoder) for coder in coders)

    def from_rows(self, rows: Sequence[Any], unseen: Unseen) -> Matrix:
        """Encode rows that map column names to cells."""
        try:
            table = [*map(self._pick, rows)] if self._names else self._pick_with_checks(rows)
        except (KeyError, TypeError):
            table = self._pick_with_checks(rows)
        if len(table) <= _FEW_ROWS:
            return self._by_row(table, unseen, _IN_ROWS)
        if not self._others and (x := pack_numbers(list(chain.from_iterable(table)))) is not None:
            return x.reshape(len(table), self._width)
        return self._by_column(list(zip(*table, strict=True)), len(table), unseen, _IN_ROWS)

    def from_columns(self, given: Mapping[str, _Cells], unseen: Unseen) -> Matrix:
        """Encode named lists or NumPy arrays."""
        names = match_columns(self._names, given, "/columns", self._trained)
        columns = [given[name] for name in names]
        count = common_length(names, columns)
        if count > _FEW_ROWS:
            return self._by_column(columns, count, unseen, _IN_COLUMNS)
        return self._by_row(list(zip(*map(_as_list, columns), strict=True)), unseen, _IN_COLUMNS)

    def from_frame(self, frame: pl.DataFrame, unseen: Unseen, first_row: int) -> Matrix:
        """Encode a frame. Errors count its rows from `first_row`."""
        if (x := self._frame_as_matrix(frame)) is not None:
            return x
        given = dict(zip(frame.columns, frame.get_columns(), strict=True))
        columns = [given[name] for name in match_columns(self._names, given, None, self._trained)]
        at, count = _Location(first_row), frame.height
        if count <= _FEW_ROWS and count * len(self._plain_at) <= _FEW_NUMBERS:
            rows = zip(*(normalize_dtype(series).to_list() for series in columns), strict=True)
            return self._by_row(list(rows) or [()] * count, unseen, at)
        if self._has_text:
            return self._with_text(columns, unseen, at)
        if count > _FEW_FRAME_ROWS and self._width:
            return self._by_series(columns, unseen, first_row)
        features, unread = np.empty((self._width, count)), set(range(len(columns)))
        for positions, numbers in self._numeric_blocks.read(columns):
            features[[self._offsets[position] for position in positions]] = numbers
            unread.difference_update(positions)
        for position in sorted(unread):
            cells = normalize_dtype(columns[position]).to_list()
            self._fill(features.T, position, cells, unseen, at)
        return np.ascontiguousarray(features.T)

    def _frame_as_matrix(self, frame: pl.DataFrame) -> Matrix | None:
        """Return a frame of finite floats in the model's order as it is, and None for any other."""
        in_order = not self._others and frame.columns == self._names
        if not in_order or {*map(type, frame.dtypes)} != {pl.Float64}:
            return None
        x: Matrix = frame.to_numpy(order="c", writable=True)
        return None if np.isinf(x).any() else x

    @cached_property
    def _numeric_blocks(self) -> NumericBlocks:
        numbers = {i: c.column for i, c in enumerate(self._coders) if isinstance(c, NumberCoder)}
        return NumericBlocks(numbers)

    def _with_text(self, columns: Sequence[pl.Series], unseen: Unseen, at: _Location) -> Matrix:
        """Write each coder's block in place, as a text is too wide to be transposed quickly."""
        x = np.empty((len(columns[0]), self._width))
        for position, (coder, series) in enumerate(zip(self._coders, columns, strict=True)):
            if isinstance(coder, TextCoder) or len(x) <= _FEW_FRAME_ROWS:
                cells = normalize_dtype(series).to_list()
                for start in range(0, len(x), _CACHED_ROWS):
                    rows, first = slice(start, start + _CACHED_ROWS), at.first_row + start
                    self._fill(x[rows], position, cells[rows], unseen, _Location(first))
                continue
            features = coder.encode_series(series, unseen, at.first_row)
            for column, feature in enumerate(features, self._offsets[position]):
                x[:, column] = feature.to_numpy()
        return x

    def _by_series(self, columns: Sequence[pl.Series], unseen: Unseen, first_row: int) -> Matrix:
        features: list[pl.Series] = []
        for coder, plain, series in zip(self._coders, self._plain, columns, strict=True):
            if plain and series.dtype == pl.Float64:
                features.append(series)
            else:
                features += coder.encode_series(series, unseen, first_row)
        named = pl.DataFrame({str(position): series for position, series in enumerate(features)})
        x: Matrix = named.to_numpy(order="c", writable=True)
        if np.isinf(x).any():
            # Float columns skipped their coders, which read an infinity or locate it in an error.
            for position in self._plain_at:
                (read,) = self._coders[position].encode_series(columns[position], {}, first_row)
                x[:, self._offsets[position]] = read.to_numpy()
        return x

    def _pick_with_checks(self, rows: Sequence[Any]) -> list[tuple[Any, ...]]:
        """Pick each row's cells slowly, for rows that lack a column or are not objects at all."""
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
        if len({loose_name(str(name)) for name in given}) == len(given):
            names = match_columns(self._names, given, "/rows", self._trained)
            return [tuple(map(row.get, names)) for row in rows]
        # Rows spell a name in different ways, so each is matched by itself.
        spelled = {keys: self._names_among(keys, given) for keys in set(map(tuple, rows))}
        return [tuple(map(row.get, spelled[tuple(row)])) for row in rows]

    def _names_among(self, keys: tuple[str, ...], given: Collection[str]) -> list[str]:
        """Match one row's keys. The columns that it lacks have to be among the other rows'."""
        own = {loose_name(str(key)) for key in keys}
        others = {loose_name(str(name)): name for name in given}
        filled = [*keys, *(name for loose, name in others.items() if loose not in own)]
        return match_columns(self._names, filled, "/rows", self._trained)

    def _by_row(self, table: Sequence[tuple[Any, ...]], unseen: Unseen, at: _Location) -> Matrix:
        x = np.empty((len(table), self._width))
        for position, row in enumerate(table):
            coded = self._encode_row_fast(row, unseen)
            if coded is None:
                coded = self._encode_row(row, position, unseen, at)
            struct.pack_into(self._layout, x, 8 * self._width * position, *coded)  # type: ignore[arg-type, unused-ignore]
        return x

    def _encode_row_fast(self, row: tuple[Any, ...], unseen: Unseen) -> Sequence[float] | None:
        """Encode a row if its plain numbers are finite and no cell is invalid, else give None."""
        numbers = [row[i] for i in self._plain_at] if self._others else row
        try:
            if bool in map(type, numbers) or not isfinite(sum(numbers, 0.0)):
                return None
            if not self._others:
                return row
            coded = list(row)
            for position, encode in self._others:
                coded[position : position + 1] = encode(row[position], unseen)
        except (TypeError, OverflowError, CellError):
            return None
        return coded

    def _encode_row(
        self, row: Sequence[Any], position: int, unseen: Unseen, at: _Location
    ) -> list[float]:
        coded: list[float] = []
        for coder, value in zip(self._coders, row, strict=True):
            coded += _encode_cell(coder, value, position, unseen, at)
        return coded

    def _by_column(
        self, columns: Sequence[_Cells], count: int, unseen: Unseen, at: _Location
    ) -> Matrix:
        x = np.empty((count, self._width))
        for position, values in enumerate(columns):
            self._fill(x, position, values, unseen, at)
        return x

    def _fill(
        self, x: Matrix, position: int, values: _Cells, unseen: Unseen, at: _Location
    ) -> None:
        """Write the features of the coder at `position` into `x`."""
        coder = self._coders[position]
        block = x[:, self._offsets[position] : self._offsets[position + 1]]
        if self._plain[position] and _is_finite_array(values):
            block[:, 0] = values
            return
        cells = _as_list(values)
        try:
            block[:] = coder.encode_cells(cells, unseen)
        except CellError:
            for row, value in enumerate(cells):
                _encode_cell(coder, value, row, unseen, at)
            raise


def _pick(names: Sequence[str], row: Any) -> tuple[Any, ...]:
    return tuple([row[name] for name in names])


def _encode_cell(
    coder: Coder, value: object, row: int, unseen: Unseen, at: _Location
) -> Sequence[float]:
    try:
        return coder.encode_cell(value, unseen)
    except CellError as error:
        pointer = at.pointer(row, coder.column.name)
        raise coder.column.cell_error(value, at.first_row + row, error, pointer) from None


def _as_list(values: _Cells) -> Sequence[Any]:
    if not isinstance(values, np.ndarray):
        return values
    cells: list[Any] = (values.astype("M8[us]") if values.dtype.kind == "M" else values).tolist()
    return cells


def _is_finite_array(cells: _Cells) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "fiu" and not np.isinf(cells).any()
