"""Parquet and Arrow.

pyarrow reads and validates them, since polars aborts the whole process on some damaged files.
"""

import struct
from collections.abc import Callable

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from polars.exceptions import PanicException, PolarsError

from tutti.tables.cells import simplified
from tutti.tables.footprint import Footprint, arrow_footprint
from tutti.tables.raw import Order, RawTable, unreadable

_CELL_BYTES = 8
_DAMAGE = (
    *(pa.ArrowException, PolarsError, PanicException),
    *(OSError, ValueError, LookupError, OverflowError, struct.error),
)
_PANDAS_INDEX = "__index_level_0__"


def read_parquet(data: bytes, order: Order) -> RawTable:
    return _read("Parquet", _load_parquet, data, order)


def read_arrow(data: bytes, order: Order) -> RawTable:
    return _read("Arrow", _load_arrow, data, order)


def _read(
    form: str, load: Callable[[bytes, Order], pa.Table], data: bytes, order: Order
) -> RawTable:
    try:
        table = load(data, order)
        table.validate(full=True)
        columns = table.columns
        at_most = table.num_rows * sum(cells.get_total_buffer_size() for cells in columns)
        if at_most > order.most_inflated_bytes:
            order.check_inflated(sum(map(_expanded_bytes, columns)))
        named = zip(order.names(table.column_names), columns, strict=True)
        series = [_series(name, cells, order) for name, cells in named]
        frame = pl.DataFrame([each for each in series if each is not None])
    except _DAMAGE as error:
        why = ascii(str(error).partition("\n")[0][:200])
        raise unreadable(f"The {form} file cannot be read: {why}. Write it again.") from None
    return RawTable(frame, typed=True, row_names=_PANDAS_INDEX)


def _check(footprint: Footprint, order: Order) -> None:
    order.check_width(footprint.columns)
    order.check_height(footprint.rows)
    order.check_inflated(max(footprint.size, footprint.cells * _CELL_BYTES))


def _load_arrow(data: bytes, order: Order) -> pa.Table:
    _check(arrow_footprint(data), order)
    reader = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    return reader(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def _load_parquet(data: bytes, order: Order) -> pa.Table:
    stated = pq.read_metadata(pa.BufferReader(data))
    groups = [stated.row_group(number) for number in range(stated.num_row_groups)]
    rows = max(stated.num_rows, sum(abs(group.num_rows) for group in groups))
    size = sum(abs(group.total_byte_size) for group in groups)
    _check(Footprint(rows, stated.num_columns, rows * stated.num_columns, size), order)
    # As a dictionary, a long text that many rows repeat is held once until it has been measured.
    columns = range(stated.num_columns)
    texts = [n for n in columns if stated.schema.column(n).physical_type == "BYTE_ARRAY"]

    def read(as_dictionaries: list[int]) -> pa.Table:
        file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=as_dictionaries)
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        for name in set(file.schema_arrow.names) - set(flat):
            order.skip_nested(name)
        return file.read(flat, use_threads=False)

    try:
        return read(texts)
    except (pa.ArrowNotImplementedError, OSError):  # Delta-encoded text has no dictionary.
        return read([])


def _expanded_bytes(cells: pa.ChunkedArray) -> int:
    """The size of a column once every row has its own copy of its text."""
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if kind not in (pa.string_view(), pa.binary_view()) and kind == cells.type:
        return int(cells.nbytes)
    return sum(_text_bytes(chunk) for chunk in cells.chunks if not pa.types.is_nested(kind))


def _text_bytes(chunk: pa.Array) -> int:
    coded = pa.types.is_dictionary(chunk.type)
    values = pl.Series(chunk.dictionary if coded else chunk)
    if values.dtype not in (pl.String, pl.Binary):
        return len(chunk) * _CELL_BYTES
    lengths = values.cast(pl.Binary).bin.size().cast(pl.Int64)
    return int((lengths.gather(pl.Series(chunk.indices)) if coded else lengths).sum())


def _series(name: str, cells: pa.ChunkedArray, order: Order) -> pl.Series | None:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if pa.types.is_nested(kind):
        order.skip_nested(name)
        return None
    if pa.types.is_timestamp(kind) and kind.tz:
        order.notes.about(name, "times are converted to UTC.")
        cells = cells.cast(pa.timestamp(kind.unit))
    if pa.types.is_duration(kind):
        order.notes.about(name, "durations are read as seconds.")
    series = pl.Series(name, cells)
    return series if pa.types.is_time(kind) else simplified(series)
