"""A first look at each column: what it seems to hold, and its decimal mark or date order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import polars as pl

from tutti.data.cells import ColumnType
from tutti.data.cells.column import DateNumber
from tutti.data.cells.date_order import ORDERED_DATE
from tutti.data.cells.datetimes import ParsedDate, parse_date, parse_time
from tutti.data.cells.numbers import (
    AMBIGUOUS_NUMBER,
    DecimalMark,
    ParsedNumber,
    parse_number,
    without_bound,
)
from tutti.data.cells.text import cell_text, is_missing_marker
from tutti.data.infer import hints
from tutti.data.io.context import RawTable
from tutti.data.io.notes import Notes
from tutti.schemas.datasets import ReadOptions

T = TypeVar("T")
Content = Literal["numbers", "durations", "dates", "times", "words"]

_TEMPORAL_CONTENT: dict[type, Content] = {pl.Time: "times", pl.Duration: "durations"}
_SAMPLE_ROWS = 100
_MAX_UNSAMPLED_ROWS = 500


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """What a sample of a column's cells suggests, before its type is chosen."""

    cells: pl.Series
    content: Content
    numbers: dict[str, ParsedNumber] = field(default_factory=dict)
    """A sample of cells that covers each way in which the column writes numbers."""
    dates: dict[str, ParsedDate] = field(default_factory=dict)
    """Every date written like 01/02/2024, where either the day or the month comes first."""
    date_number: DateNumber | None = None

    @classmethod
    def of(
        cls, cells: pl.Series, declared: ColumnType | None, markers: Sequence[str]
    ) -> "ColumnProfile":
        """Profile a column, leaving out the `markers` of missing values."""
        dtype = cells.dtype
        if dtype.is_temporal():
            return cls(cells, _TEMPORAL_CONTENT.get(type(dtype), "dates"))
        text = isinstance(dtype, pl.String)
        may_be_dates = declared == "datetime" or (not declared and hints.is_date_name(cells.name))
        if not (text or may_be_dates):
            return cls(cells, "numbers")
        sample = _sample(filled := cells.drop_nulls(), markers)
        if may_be_dates and (date_number := hints.date_number(cells.name, sample, bool(declared))):
            return cls(cells, "dates", date_number=date_number)
        if not text:
            return cls(cells, "numbers")
        if declared is None and hints.may_be_months(sample):
            return cls(cells, "words")
        if declared in (None, "number") and hints.are_durations(cells.name, sample, bool(declared)):
            return cls(cells, "durations")
        content = _guess_content(sample, declared)
        if content == "numbers":
            written = (cell for cell in _sample_numbers(filled) if cell not in markers)
            parsed = {cell: parse_number(without_bound(cell)) for cell in written}
            return cls(cells, content, numbers={c: n for c, n in parsed.items() if n is not None})
        if content == "dates":
            days = filled.unique(maintain_order=True).str.extract(ORDERED_DATE)
            days = days.drop_nulls().unique(maintain_order=True)
            dates = {day: parse_date(day) for day in days if day not in markers}
            return cls(cells, content, dates={day: d for day, d in dates.items() if d is not None})
        return cls(cells, content)

    @property
    def marks(self) -> Counter[DecimalMark]:
        """For each decimal mark, how many sampled cells are numbers under that mark only."""
        sure = [n for n in self.numbers.values() if n.point is None or n.comma is None]
        return Counter("," if number.point is None else "." for number in sure)

    @property
    def date_orders(self) -> dict[bool, str]:
        """A date that proves the day is first (True), and one that proves it is not, if any."""
        sure = {day: d for day, d in self.dates.items() if None in (d.day_first, d.month_first)}
        return {d.month_first is None: day for day, d in reversed(sure.items())}


@dataclass(frozen=True)
class SchemaContext:
    """What is known from outside a column: the options, the file, and the other columns.

    `decimal` and `dayfirst` are set only if all the columns that prove one agree.
    """

    options: ReadOptions
    raw: RawTable
    notes: Notes
    decimal: DecimalMark | None
    dayfirst: bool | None

    @classmethod
    def of(
        cls, profiles: Sequence[ColumnProfile], raw: RawTable, options: ReadOptions, notes: Notes
    ) -> "SchemaContext":
        """Pool the evidence of all the columns."""
        marks = {mark for profile in profiles for mark in profile.marks}
        if raw.delimiter and any(profile.cells.dtype == pl.Float64 for profile in profiles):
            marks.add(".")
        orders = {order for profile in profiles for order in profile.date_orders}
        return cls(options, raw, notes, _unanimous(marks), _unanimous(orders))


def _unanimous(votes: set[T]) -> T | None:
    return next(iter(votes)) if len(votes) == 1 else None


def _sample(filled: pl.Series, markers: Sequence[str]) -> list[str]:
    def present(cells: pl.Series) -> list[str]:
        stripped = map(cell_text, cells.to_list())
        return [cell for cell in stripped if cell not in markers and not is_missing_marker(cell)]

    sample = present(filled.gather_every(len(filled) // _SAMPLE_ROWS + 1))
    if len(sample) < _SAMPLE_ROWS // 5 and len(filled) >= _SAMPLE_ROWS:
        return present(filled.unique(maintain_order=True).head(_SAMPLE_ROWS))
    return sample


def _guess_content(sample: list[str], declared: ColumnType | None) -> Content:
    if declared == "number":
        return "numbers"
    if declared not in (None, "datetime"):
        return "words"
    counts = Counter(sample)
    numbers = sum(count for cell, count in counts.items() if parse_number(without_bound(cell)))
    if numbers == len(sample) > 0 and declared is None and not any(map(parse_time, counts)):
        return "numbers"
    dates = sum(count for cell, count in counts.items() if _is_date(cell, declared))
    times = sum(count for cell, count in counts.items() if parse_time(cell))
    if declared or 2 * max(dates, times) > len(sample):
        return "times" if times > dates else "dates"
    # Numbers with many words among them are worth a full count, and at least a note.
    return "numbers" if 5 * numbers > len(sample) else "words"


def _is_date(cell: str, declared: ColumnType | None) -> bool:
    """Return whether a cell is a date. 20240131 is a number unless declared otherwise."""
    return parse_date(cell) is not None and (declared is not None or not cell.isdecimal())


def _sample_numbers(filled: pl.Series) -> list[str]:
    """Return the first cells, and the first with each mark, ambiguous or not, wherever they are."""
    if len(filled) <= _MAX_UNSAMPLED_ROWS:
        return list(dict.fromkeys(cell.strip() for cell in filled.to_list()))
    groups = [filled]
    for mark in ".,":
        marked = filled.filter(filled.str.contains(mark, literal=True))
        if len(marked):
            unclear = marked.str.contains(AMBIGUOUS_NUMBER)
            groups += [marked.filter(unclear), marked.filter(~unclear)]
    heads = (group.head(_SAMPLE_ROWS).to_list() for group in groups)
    return list(dict.fromkeys(cell.strip() for head in heads for cell in head))
