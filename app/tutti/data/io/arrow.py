"""Parquet and Arrow.

pyarrow reads and validates them, since polars aborts the whole process on some damaged files.
"""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from polars.exceptions import PanicException, PolarsError

from tutti.data.io.context import RawTable, ReadContext, unreadable_error
from tutti.data.series import normalize_dtype

_CELL_BYTES = 8
_READ_ERRORS = (
    *(pa.ArrowException, PolarsError, PanicException),
    *(OSError, ValueError, LookupError, OverflowError),
)
_PLAIN_TYPES = {t.id for t in (pa.float64(), pa.int64(), pa.bool_(), pa.utf8(), pa.large_utf8())}
_PANDAS_INDEX = "__index_level_0__"


def read_columnar(data: bytes, context: ReadContext, *, parquet: bool) -> RawTable:
    """Read a Parquet file, or else an Arrow IPC file or stream."""
    format_name, load = ("Parquet", _load_parquet) if parquet else ("Arrow", _load_arrow)
    try:
        table = load(data, context)
        table.validate(full=True)
        context.check_inflated(table.get_total_buffer_size())
        frame = _to_frame(table, context)
    except _READ_ERRORS as error:
        why = ascii(str(error).partition("\n")[0][:200])
        raise unreadable_error(
            f"The {format_name} file cannot be read: {why}. Write it again."
        ) from None
    return RawTable(frame, typed=True, row_names=_PANDAS_INDEX)


def _to_frame(table: pa.Table, context: ReadContext) -> pl.DataFrame:
    """Convert to polars. Plain columns go in one call, at a tenth of the cost of a call each."""
    fields = list(table.schema)
    written = [field.name for field in fields]
    if (names := context.column_names(written)) != written:
        table = table.rename_columns(names)
    plain = {n for n, f in enumerate(fields) if f.type.id in _PLAIN_TYPES and not f.metadata}
    if len(plain) == len(fields):
        return pl.DataFrame(table.to_reader())
    whole = table.select(sorted(plain))
    others = {n: table.column(n) for n in range(len(fields)) if n not in plain}
    if table.num_rows * table.get_total_buffer_size() > context.max_inflated_bytes:
        expanded = sum(map(_expanded_bytes, others.values()))
        context.check_inflated(whole.get_total_buffer_size() + expanded)
    converted = iter(pl.DataFrame(whole.to_reader()).get_columns() if plain else ())
    series = [
        next(converted) if n in plain else _to_series(name, others[n], context)
        for n, name in enumerate(names)
    ]
    return pl.DataFrame([each for each in series if each is not None])


def _check_shape(rows: int, columns: int, context: ReadContext) -> None:
    context.check_width(columns)
    context.check_height(rows)
    context.check_inflated(rows * columns * _CELL_BYTES)


def _load_arrow(data: bytes, context: ReadContext) -> pa.Table:
    """Open the file. Unless it is compressed, the table is a view of it and takes no memory yet."""
    reader = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    table = reader(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
    _check_shape(table.num_rows, table.num_columns, context)
    chunks = table.num_columns and table.num_columns * table.column(0).num_chunks
    if chunks * len(data) > context.max_inflated_bytes:  # Each chunk may point at the same bytes.
        own = (cells for cells in table.columns if not pa.types.is_dictionary(cells.type))
        sizes = (chunk.get_total_buffer_size() for cells in own for chunk in cells.chunks)
        context.check_inflated(sum(sizes))
    return table


def _load_parquet(data: bytes, context: ReadContext) -> pa.Table:
    """Check the sizes that the footer states, then read. The memory limit catches false ones."""
    stated = pq.read_metadata(pa.BufferReader(data))
    _check_shape(stated.num_rows, stated.num_columns, context)
    groups = map(stated.row_group, range(stated.num_row_groups))
    context.check_inflated(sum(group.total_byte_size for group in groups))
    # As a dictionary, a long text that many rows repeat is held once until it has been measured.
    columns = map(stated.schema.column, range(stated.num_columns))
    texts = [n for n, column in enumerate(columns) if column.physical_type == "BYTE_ARRAY"]

    def read(as_dictionaries: list[int]) -> pa.Table:
        file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=as_dictionaries)
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        for name in set(file.schema_arrow.names) - set(flat):
            context.skip_nested(name)
        return file.read(flat, use_threads=False)

    try:
        return read(texts)
    except (pa.ArrowNotImplementedError, OSError):  # Delta-encoded text has no dictionary.
        return read([])


def _expanded_bytes(cells: pa.ChunkedArray) -> int:
    """Return the size of a column once every row has its own copy of its text."""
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


def _to_series(name: str, cells: pa.ChunkedArray, context: ReadContext) -> pl.Series | None:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if pa.types.is_nested(kind):
        context.skip_nested(name)
        return None
    if pa.types.is_timestamp(kind) and kind.tz:
        context.notes.about(name, "times are converted to UTC.")
        cells = cells.cast(pa.timestamp(kind.unit))
    if pa.types.is_duration(kind):
        context.notes.about(name, "durations are read as seconds.")
    series = pl.Series(name, cells)
    return series if pa.types.is_time(kind) else normalize_dtype(series)
