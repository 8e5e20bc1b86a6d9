"""A stored dataset's parsed values, converted to what another column's rules expect.

A dataset was read by its own rules. A model must get from it what a request with the same file
would give, and refuse what it would refuse there.
"""

import math

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.datetimes import FIRST_YEAR, SERIAL_EPOCH
from tutti.data.cells.numbers import is_currency
from tutti.data.cells.percentages import refuse_fractions
from tutti.data.cells.units import ratio
from tutti.data.cells.zones import PER_SECOND


def converted_numbers(cells: pl.Series, own: Column, rules: Column) -> pl.Series:
    """Return numbers in the unit of `rules`, or as text with their own for `rules` to judge."""
    if own.written_as and rules.type in ("category", "text", "tags"):
        return cells.cast(pl.Float64).replace_strict(own.written_as, default=None)
    if own.infinities:
        cells = cells.cast(pl.Float64).replace(own.infinities, (-math.inf, math.inf))
    if rules.type == "number":
        given, wanted = ("s" if c.duration else c.unit for c in (own, rules))
        if (given, wanted) == (None, "%") and own.magnitudes and rules.magnitudes:
            refuse_fractions(own.name, rules.magnitudes, own.magnitudes.greatest, own.distinct)
        if given == "%" and rules.doubts_fractions and (small := cells.abs() < 1).any():
            return _with_unit(cells, "%", rules, small)  # Bare, they could pass for fractions.
        if given in (None, wanted):
            return cells
        as_stored = own.fractions and not (wanted or rules.magnitudes)
        if factor := 0.01 if as_stored else ratio(given, wanted):
            return (cells * factor).round_sig_figs(15)
        if own.duration and wanted:
            return _with_unit(cells, "s", rules)
    if own.unit is None or (is_currency(own.unit) and rules.unit in (None, own.unit)):
        return cells
    return _with_unit(cells, own.unit, rules)


def _with_unit(
    numbers: pl.Series, unit: str, rules: Column, where: pl.Series | None = None
) -> pl.Series:
    """Write numbers for `rules` to read, with the unit `where` asked, by default where finite."""
    digits = numbers.cast(pl.String).str.strip_suffix(".0")
    digits = digits.str.replace(".", rules.decimal, literal=True)
    marked = digits + (unit if unit == "%" else f" {unit}")
    return marked.zip_with(numbers.is_finite() if where is None else where, digits)


def in_century(dates: pl.Series, own: Column, rules: Column) -> pl.Series:
    """Move dates into the hundred years of `rules`, if both columns had two-digit years."""
    if own.first_year == rules.first_year or FIRST_YEAR in (own.first_year, rules.first_year):
        return dates
    centuries = (dates.dt.year() - rules.first_year) // 100
    return dates.dt.offset_by((-100 * centuries).cast(pl.String) + "y")


def as_durations(times: pl.Series, rules: Column) -> pl.Series:
    """Return times of day as durations, unless a stored 12:30:00 may have been written 12:30."""
    if rules.duration == "h:m" or (times.dt.second() != 0).any():
        return times.dt.to_string("%H:%M:%S%.f")
    return times


def as_date_numbers(dates: pl.Series, own: Column) -> pl.Series:
    """Return dates as the numbers that they were read from."""
    if own.date_number in PER_SECOND:
        return dates.to_physical() / (10**6 / PER_SECOND[own.date_number])
    if own.date_number == "serial":
        return (dates - SERIAL_EPOCH).dt.total_days(fractional=True)
    return dates.dt.to_string("%Y%m%d").cast(pl.Int64)
