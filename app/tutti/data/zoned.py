"""Whole series of timestamps with offsets from UTC: taking the offsets off, and writing them."""

from collections.abc import Callable
from datetime import datetime

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.zones import ZONE, ZONED, Zone, offset_at_clock, offset_at_utc, offset_minutes

MINUTE = 60 * 10**6
"""In microseconds."""


def split_offsets(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each cell's clock as written, and its offset in minutes or null, as `split_offset`."""
    if cells.dtype != pl.String or not cells.str.contains(rf"(?i){ZONE}\s*$").any():
        return cells, pl.Series(dtype=pl.Int64).extend_constant(None, len(cells))
    clocks, zones = cells.str.extract_groups(ZONED).struct.unnest()
    minutes = {zone: offset_minutes(zone) for zone in zones.drop_nulls().unique()}
    offsets = zones.replace_strict(minutes, default=None, return_dtype=pl.Int64)
    return clocks.zip_with(clocks.is_not_null(), cells).alias(cells.name), offsets


def read_offsets(column: Column, cells: pl.Series, utc: pl.Series) -> pl.Series:
    """Return `Column.offset_of` for each cell of a column whose timestamps have a zone."""
    return _filled(split_offsets(cells)[1], column, utc, offset_at_utc)


def in_utc(column: Column, clocks: pl.Series, offsets: pl.Series) -> pl.Series:
    """Return a column's clocks in UTC. Where an offset is null, the column's rules give it."""
    if column.utc_offset is None:
        return clocks
    return shifted(clocks, -_filled(offsets, column, clocks, offset_at_clock))


def _filled(
    offsets: pl.Series, column: Column, times: pl.Series, offset_at: Callable[[Zone, datetime], int]
) -> pl.Series:
    if column.zone and offsets.has_nulls():
        slots = times.dt.truncate("30m")  # Clocks change only on the hour or the half hour.
        distinct = slots.filter(offsets.is_null()).drop_nulls().unique()
        minutes = pl.Series([offset_at(column.zone, slot) for slot in distinct], dtype=pl.Int64)
        assumed = slots.replace_strict(distinct, minutes, default=None, return_dtype=pl.Int64)
        offsets = offsets.zip_with(offsets.is_not_null(), assumed)
    return offsets.fill_null(column.utc_offset)


def shifted(timestamps: pl.Series, minutes: pl.Series) -> pl.Series:
    """Return timestamps in microseconds, moved forward by so many minutes."""
    return (timestamps.to_physical() + minutes * MINUTE).cast(timestamps.dtype)


def zoned_text(utc: pl.Series, offsets: pl.Series) -> pl.Series:
    """Write timestamps in ISO 8601, each by the clock that is `offsets` minutes ahead of UTC."""
    zones = {
        minutes: "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(minutes), 60))
        for minutes in offsets.drop_nulls().unique()
    }
    clocks = shifted(utc, offsets).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    return clocks + offsets.replace_strict(zones, default=None, return_dtype=pl.String)


def local_text(utc: pl.Series, local: pl.Series) -> pl.Series:
    """Write timestamps in ISO 8601 with their offsets, given each in UTC and in local time."""
    return zoned_text(utc, (local.to_physical() - utc.to_physical()) // MINUTE)
