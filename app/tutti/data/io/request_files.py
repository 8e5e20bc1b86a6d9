"""Files sent for prediction: their shape is found, and their cells left to the model's rules."""

from functools import partial
from pathlib import Path

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.numbers import AMBIGUOUS_NUMBER, parse_number
from tutti.data.io.context import ExpectedColumns, ReadContext, ambiguous_error
from tutti.data.io.detect import may_inflate, read_raw
from tutti.data.series import read_series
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
    """Read a request's file. One that may inflate is read in `pool`, under a memory limit."""
    order = ReadContext(options, limits, expected)
    if pool is None or not (isinstance(source, bytes) and may_inflate(source)):
        return _read(source, expected, order)
    memory = 2 * order.most_inflated_bytes + _READER_BYTES
    slices = pool.run(partial(_read_in_slices, source, expected, order), memory)
    return slices[0] if len(slices) == 1 else pl.concat(slices, rechunk=False)


def _read_in_slices(
    source: bytes, expected: ExpectedColumns, order: ReadContext
) -> list[pl.DataFrame]:
    """Unpickling one large frame would keep the interpreter from other requests."""
    frame = _read(source, expected, order)
    order.check_inflated(int(frame.estimated_size()))
    rows = max(1024, _SLICE_CELLS // max(1, frame.width))
    return list(frame.iter_slices(rows)) or [frame]


def _read(source: Path | bytes, expected: ExpectedColumns, order: ReadContext) -> pl.DataFrame:
    options = order.options
    frame = read_raw(source, order).frame
    order.check_height(frame.height)
    if options.decimal is None:
        _check_decimal_marks(frame, expected)
    if not overrides_rules(options):
        return frame
    # The model's rules will not know of the options, so the columns that they affect are read now.
    changed = {c.name: new for c in expected.inputs if (new := apply_options(c, options)) is not c}
    return pl.DataFrame(
        [
            read_series(column, series).checked(column) if column else series
            for series, column in zip(frame, map(changed.get, frame.columns), strict=True)
        ]
    )


def _check_decimal_marks(frame: pl.DataFrame, expected: ExpectedColumns) -> None:
    """In a file that writes 2,5 where training wrote 2.5, the stored rule would misread 12.000."""
    texts = {
        n for n, kind in zip(frame.columns, frame.dtypes, strict=True) if type(kind) is pl.String
    }
    numeric = [c for c in expected.inputs if c.name in texts and c.type == "number"]
    foreign = None
    for column in numeric:
        for cell in frame.get_column(column.name).head(_SAMPLE_ROWS).to_list():
            written = parse_number(cell.strip()) if cell and ("." in cell or "," in cell) else None
            if written is None or None not in (written.point, written.comma):
                continue
            if (written.point is None) == (column.decimal == ","):
                return
            foreign = cell
    for column in numeric if foreign else ():
        cells = frame.get_column(column.name)
        unclear = cells.filter(cells.str.contains(AMBIGUOUS_NUMBER))
        if len(unclear) and not column.grouped:
            raise ambiguous_error(
                f"Column {quoted(column.name)} holds {quoted(unclear[0])}, in a file whose "
                f"{quoted(foreign)} has another decimal mark than training had. Name the file's "
                "mark with decimal=. or decimal=,"
            )


def overrides_rules(options: ReadOptions) -> bool:
    return options.decimal is not None or options.dayfirst is not None or bool(options.missing)


def apply_options(column: Column, options: ReadOptions) -> Column:
    """The column under the options of a request; the very same object if none applies to it."""
    changes: dict[str, object] = {}
    if options.missing:
        changes["markers"] = (*column.markers, *options.markers)
    if options.decimal and column.type == "number":
        changes |= {"decimal": options.decimal, "grouped": True}
    if options.dayfirst is not None and column.type == "datetime":
        changes["dayfirst"] = options.dayfirst
    return column.with_changes(**changes) if changes else column
