"""Parquet and Arrow.

pyarrow reads and validates them, since polars aborts the whole process on some damaged files.
"""

import math
import struct
from collections.abc import Callable

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from polars.exceptions import PanicException, PolarsError

from tutti.tables.cells import simplified
from tutti.tables.footprint import Footprint, arrow_footprint
from tutti.tables.pages import inflated_size
from tutti.tables.raw import Order, RawTable, unreadable

_CELL_BYTES = 8
_DELTA_ROWS = 256
_DAMAGE = (
    *(pa.ArrowException, PolarsError, PanicException),
    *(OSError, ValueError, LookupError, OverflowError, struct.error),
)
_PLAIN = {kind.id for kind in (pa.float64(), pa.int64(), pa.bool_(), pa.utf8(), pa.large_utf8())}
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
        order.check_inflated(table.get_total_buffer_size())
        frame = _frame(table, order)
    except _DAMAGE as error:
        why = ascii(str(error).partition("\n")[0][:200])
        raise unreadable(f"The {form} file cannot be read: {why}. Write it again.") from None
    return RawTable(frame, typed=True, row_names=_PANDAS_INDEX)


def _frame(table: pa.Table, order: Order) -> pl.DataFrame:
    """Plain columns go to polars in one call, which costs a tenth of a call for each."""
    fields = list(table.schema)
    written = [field.name for field in fields]
    if (names := order.names(written)) != written:
        table = table.rename_columns(names)
    plain = {n for n, f in enumerate(fields) if f.type.id in _PLAIN and not f.metadata}
    if len(plain) == len(fields):
        return pl.DataFrame(table.to_reader())
    whole = table.select(sorted(plain))
    others = {n: table.column(n) for n in range(len(fields)) if n not in plain}
    if table.num_rows * table.get_total_buffer_size() > order.most_inflated_bytes:
        expanded = sum(map(_expanded_bytes, others.values()))
        order.check_inflated(whole.get_total_buffer_size() + expanded)
    converted = iter(pl.DataFrame(whole.to_reader()).get_columns() if plain else ())
    series = [
        next(converted) if n in plain else _series(name, others[n], order)
        for n, name in enumerate(names)
    ]
    return pl.DataFrame([each for each in series if each is not None])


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
    columns = [stated.schema.column(n) for n in range(stated.num_columns)]
    fixed = rows * sum(max(0, column.length) for column in columns)
    _check(Footprint(rows, len(columns), rows * len(columns), fixed), order)
    chunks = (group.column(n) for group in groups for n in range(group.num_columns))
    order.check_inflated(inflated_size(data, map(_pages_of, chunks)))
    # As a dictionary, a long text that many rows repeat is held once until it has been measured.
    texts = [n for n, column in enumerate(columns) if column.physical_type == "BYTE_ARRAY"]

    def read(as_dictionaries: list[int], at_once: int) -> pa.Table:
        file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=as_dictionaries)
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        for name in set(file.schema_arrow.names) - set(flat):
            order.skip_nested(name)
        if at_once >= rows:
            return file.read(flat, use_threads=False)
        batches, size = [], 0
        for batch in file.iter_batches(at_once, columns=flat, use_threads=False):
            order.check_inflated(size := size + batch.get_total_buffer_size())
            batches.append(batch)
        return pa.Table.from_batches(batches)

    try:
        return read(texts, rows)
    except (pa.ArrowNotImplementedError, OSError):
        # Delta-encoded text has no dictionary, and each row may repeat all of the one before.
        return read([], _DELTA_ROWS)


def _pages_of(chunk: pq.ColumnChunkMetaData) -> range:
    start = chunk.data_page_offset
    if chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < (start or math.inf):
        start = chunk.dictionary_page_offset
    return range(start, start + chunk.total_compressed_size)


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
