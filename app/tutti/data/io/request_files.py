"""Reading a file that is sent for prediction. Its cells are left for the model's rules to parse."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.numbers import AMBIGUOUS_NUMBER, parse_number
from tutti.data.cells.percentages import refuse_fractions
from tutti.data.io.context import ExpectedColumns, ReadContext, ambiguous_error
from tutti.data.io.detect import may_inflate, read_raw
from tutti.errors import quoted
from tutti.processes.pool import InlinePool
from tutti.schemas.datasets import ReadOptions
from tutti.settings import MIB, Limits

_SAMPLE_ROWS = 50
_SLICE_CELLS = 2**19
_READER_BYTES = 256 * MIB


def read_request(
    source: Path | bytes,
    expected: ExpectedColumns,
    options: ReadOptions,
    limits: Limits,
    pool: InlinePool | None = None,
) -> pl.DataFrame:
    """Read a file in any format as a frame for `Encoder.encode_frame`, with any extra columns.

    A file that may inflate is read in `pool`, under a memory limit. The options that change how
    cells are parsed take effect through `Encoder.with_options`.
    """
    context = ReadContext(options, limits, expected)
    if pool is None or not (isinstance(source, bytes) and may_inflate(source)):
        return _read(source, expected, context)
    memory = 2 * context.max_inflated_bytes + _READER_BYTES
    slices = pool.run(partial(_read_in_slices, source, expected, context), memory)
    return slices[0] if len(slices) == 1 else pl.concat(slices, rechunk=False)


def _read_in_slices(
    data: bytes, expected: ExpectedColumns, context: ReadContext
) -> list[pl.DataFrame]:
    """Read in slices, since unpickling one large frame would hold the GIL for too long."""
    frame = _read(data, expected, context)
    context.check_inflated(int(frame.estimated_size()))
    rows = max(1024, _SLICE_CELLS // max(1, frame.width))
    return list(frame.iter_slices(rows)) or [frame]


def _read(source: Path | bytes, expected: ExpectedColumns, context: ReadContext) -> pl.DataFrame:
    frame = read_raw(source, context).frame
    context.check_height(frame.height)
    if context.options.decimal is None:
        _check_decimal_marks(frame, expected)
    if any(column.unit == "%" for column in expected.inputs):
        _check_percentages(frame, expected)
    return frame


def _check_percentages(frame: pl.DataFrame, expected: ExpectedColumns) -> None:
    """Refuse a file that has a column of bare fractions where training had percentages."""
    for cells in frame.iter_columns():
        column = expected.input_named(cells.name)
        if not (column and column.unit == "%" and column.magnitudes):
            continue
        if cells.dtype == pl.String and not cells.str.contains("%", literal=True).any():
            cells = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
        if cells.dtype.is_numeric():
            sizes = cells.cast(pl.Float64).drop_nulls().drop_nans().abs().to_numpy()
            refuse_fractions(
                column.name, column.magnitudes, sizes.max(initial=0), len(np.unique(sizes))
            )


def _numbers_as_text(
    frame: pl.DataFrame, expected: ExpectedColumns
) -> Iterator[tuple[str, Column]]:
    for cells in frame.iter_columns():
        column = expected.input_named(cells.name)
        if column and column.type == "number" and cells.dtype == pl.String:
            yield cells.name, column


def _check_decimal_marks(frame: pl.DataFrame, expected: ExpectedColumns) -> None:
    """Refuse a file that writes 2,5 where training wrote 2.5, if it also has a cell like 12.000."""
    foreign = None
    for name, column in _numbers_as_text(frame, expected):
        for cell in frame.get_column(name).head(_SAMPLE_ROWS).to_list():
            number = parse_number(cell.strip()) if cell and ("." in cell or "," in cell) else None
            if number is None or None not in (number.point, number.comma):
                continue
            if (number.point is None) == (column.decimal == ","):
                return
            foreign = cell
    for name, column in _numbers_as_text(frame, expected) if foreign else ():
        cells = frame.get_column(name)
        ambiguous = cells.filter(cells.str.contains(AMBIGUOUS_NUMBER))
        if len(ambiguous) and not column.grouped:
            raise ambiguous_error(
                f"Column {quoted(column.name)} holds {quoted(ambiguous[0])}, in a file whose "
                f"{quoted(foreign)} has another decimal mark than training had. Name the file's "
                "mark with decimal=. or decimal=,"
            )
