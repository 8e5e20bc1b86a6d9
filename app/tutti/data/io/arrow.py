"""Parquet and Arrow.

pyarrow reads and validates them, since polars aborts the whole process on some damaged files.
"""

from contextlib import suppress

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from polars.exceptions import PanicException, PolarsError

from tutti.data.io.context import RawTable, ReadContext, unreadable_error
from tutti.data.series import normalize_dtype
from tutti.data.zoned import local_text
from tutti.errors import quoted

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
    return RawTable(frame, typed=True, has_schema=True, row_names=_PANDAS_INDEX)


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
        next(converted) if n in plain else _to_series(name, fields[n], others[n], context)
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
    texts = [
        n
        for n, column in enumerate(columns)
        if column.physical_type == "BYTE_ARRAY" and not column.max_repetition_level
    ]

    def read(as_dictionaries: list[int]) -> pa.Table:
        # In nanoseconds, Spark's INT96 timestamps would wrap around after the year 2262.
        file = pq.ParquetFile(
            pa.BufferReader(data), read_dictionary=as_dictionaries, coerce_int96_timestamp_unit="us"
        )
        flat = [field.name for field in file.schema_arrow if not _is_nested(field.type)]
        for name in set(file.schema_arrow.names) - set(flat):
            context.skip_column(name)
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


def _is_nested(kind: pa.DataType) -> bool:
    """Return whether a type holds objects, or lists of anything but tags."""
    if not (pa.types.is_list(kind) or pa.types.is_large_list(kind)):
        return bool(pa.types.is_nested(kind))
    item = kind.value_type
    words = item in (pa.utf8(), pa.large_utf8(), pa.string_view(), pa.null())
    return not (words or pa.types.is_integer(item))


def _to_series(
    name: str, field: pa.Field, cells: pa.ChunkedArray, context: ReadContext
) -> pl.Series | None:
    """Convert a column. One that cannot be read is refused by name, or None if it is not needed."""
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    # An extension type that pyarrow does not know leaves its name in the metadata.
    extension = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    extension = getattr(kind, "extension_name", extension)
    if _is_nested(kind):
        context.skip_column(name)
        return None
    if not extension.startswith("pandas."):  # A period is stored as a bare count.
        with suppress(*_READ_ERRORS):
            return _converted(cells, kind).alias(name)
    found = quoted(extension or str(kind))
    context.skip_column(name, f"has the type {found}, which cannot be read. Write it as text")
    return None


def _converted(cells: pa.ChunkedArray, kind: pa.DataType) -> pl.Series:
    if kind == pa.uuid():
        return pl.Series([cell and str(cell) for cell in cells.to_pylist()], dtype=pl.String)
    if pa.types.is_decimal256(kind):
        text = pl.Series(cells.cast(pa.string()))
        return text if kind.scale == 0 else text.cast(pl.Float64)
    if pa.types.is_timestamp(kind) and kind.tz:
        zoned = cells.cast(kind)
        utc, local = zoned.cast(pa.timestamp(kind.unit)), pc.local_timestamp(zoned)
        return local_text(normalize_dtype(pl.Series(utc)), normalize_dtype(pl.Series(local)))
    series = pl.Series(cells)
    return series if series.dtype in (pl.Time, pl.Duration) else normalize_dtype(series)
