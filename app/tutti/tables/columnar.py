"""Parquet and Arrow."""

import struct
from collections.abc import Callable

import polars as pl
from polars.exceptions import PanicException, PolarsError

from tutti.tables.cells import simplified
from tutti.tables.footprint import Footprint, arrow_footprint, parquet_footprint
from tutti.tables.raw import Order, RawTable, unreadable

_CELL_BYTES = 8
_DAMAGE = (PolarsError, PanicException, OSError, ValueError, LookupError, struct.error)
_PANDAS_INDEX = "__index_level_0__"


def read_parquet(data: bytes, order: Order) -> RawTable:
    return _read("Parquet", data, order, parquet_footprint, pl.read_parquet)


def read_arrow(data: bytes, order: Order) -> RawTable:
    load = pl.read_ipc if data.startswith(b"ARROW1") else pl.read_ipc_stream
    return _read("Arrow", data, order, arrow_footprint, load)


def _read(
    form: str,
    data: bytes,
    order: Order,
    measure: Callable[[bytes], Footprint],
    load: Callable[[bytes], pl.DataFrame],
) -> RawTable:
    try:
        footprint = measure(data)
        order.check_width(footprint.columns)
        order.check_height(footprint.rows)
        order.check_inflated(max(footprint.size, footprint.cells * _CELL_BYTES))
        columns = _flat_columns(load(data), order)
    except _DAMAGE as error:
        why = str(error).partition("\n")[0][:200]
        raise unreadable(f"The {form} file is damaged ({why}). Write it again.") from None
    # A dictionary stores a long text once, however many rows hold it.
    if footprint.cells * footprint.size > order.most_inflated_bytes:
        lengths = (series.str.len_bytes() for series in columns if series.dtype == pl.String)
        order.check_inflated(sum(int(each.cast(pl.Int64).sum()) for each in lengths))
    return RawTable(pl.DataFrame(columns), typed=True, row_names=_PANDAS_INDEX)


def _flat_columns(frame: pl.DataFrame, order: Order) -> list[pl.Series]:
    columns = []
    for name, series in zip(order.names(frame.columns), frame.get_columns(), strict=True):
        if series.dtype.is_nested():
            order.skip_nested(name)
            continue
        if getattr(series.dtype, "time_zone", None):
            order.notes.about(name, "times are converted to UTC.")
        if series.dtype == pl.Duration:
            order.notes.about(name, "durations are read as seconds.")
        columns.append((series if series.dtype == pl.Time else simplified(series)).alias(name))
    return columns
