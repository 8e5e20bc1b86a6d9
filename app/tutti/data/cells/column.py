"""A column's type, its summary counts, and the rules by which its cells are parsed."""

import math
import re
import sys
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tutti.data.cells.datetimes import (
    FIRST_YEAR,
    SEND_A_DATE,
    parse_date,
    parse_serial,
    read_date,
    read_time,
)
from tutti.data.cells.durations import ClockFields, parse_duration
from tutti.data.cells.numbers import (
    DecimalMark,
    is_infinity,
    parse_number,
    plain_number,
    read_number,
    without_bound,
)
from tutti.data.cells.percentages import Magnitudes, as_bare_number, refuse_fraction
from tutti.data.cells.tags import list_text
from tutti.data.cells.text import CellError, cell_text, is_missing_marker, read_boolean
from tutti.data.cells.units import SECONDS, convert
from tutti.data.cells.zones import (
    UnixUnit,
    Zone,
    offset_at_clock,
    offset_at_utc,
    parse_unix,
    split_offset,
)
from tutti.errors import Code, TuttiError, quoted

ColumnType = Literal["number", "category", "boolean", "datetime", "text", "tags"]
DateNumber = Literal[UnixUnit, "yyyymmdd", "serial"]
Cell = float | str | bool | datetime | None

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_PERCENT_SIGN = re.compile("[%\uff05]")
_LARGEST = sys.float_info.max
_TYPE_NOUNS = {
    "number": "a number",
    "category": "a category",
    "boolean": "a yes or no",
    "datetime": "a date or time",
    "text": "text",
    "tags": "a set of tags",
}


class Column(BaseModel):
    """A column of a dataset: its type, and the rules by which its cells are parsed.

    Datasets and versions store it, so a rule's default is what held before the rule existed.
    """

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    name: str
    type: ColumnType
    missing: int = 0
    distinct: int = 0
    identifier: bool = Field(False, description="An identifier: not a feature by default.")
    whole: bool = Field(False, description="Every value is a whole number.")
    binary: bool = Field(False, description="Every value is 0 or 1, so booleans are taken too.")
    markers: tuple[str, ...] = Field((), description="Cells that count as missing here.")
    decimal: DecimalMark = Field(".", description="The decimal mark of numbers written as text.")
    grouped: bool = Field(False, description="The other mark separates thousands.")
    unit: str | None = Field(None, description="A sign or unit that may stand beside a number.")
    fractions: bool = Field(False, description="Its percentages were fractions in a workbook.")
    magnitudes: Magnitudes | None = Field(
        None, description="The least, median and greatest absolute value, other than 0."
    )
    written: tuple[str, ...] = Field(
        (), description="A few distinct numbers as they were written, such as 1.10."
    )
    quoted: bool = Field(False, description="A few numbers were sent as text, as labels are.")
    dayfirst: bool | None = Field(None, description="The order of dates such as 01/02/2024.")
    resolution: Literal["date", "time", "datetime"] | None = Field(
        None, description="Whether a datetime column holds dates, times of day or both."
    )
    spellings: tuple[str, str] | None = Field(None, description="The words for false and true.")
    lenient: bool = Field(False, description="It held stray words, so new ones are missing too.")
    duration: ClockFields | None = Field(
        None, description="Numbers are durations in seconds, and this is what 12:30 means."
    )
    infinities: tuple[float, float] | None = Field(
        None, description="The values that stand for minus and plus infinity."
    )
    first_year: int = Field(FIRST_YEAR, description="The earliest year that two digits can mean.")
    date_number: DateNumber | None = Field(None, description="How dates were written as numbers.")
    local_time: bool = Field(False, description="The calendar follows the clock as written.")
    utc_offset: int | None = Field(
        None, description="If times had offsets, the usual one in minutes: that of a bare time."
    )
    zone: Zone | None = Field(
        None, description="A zone whose daylight saving the offsets follow, as bare times then do."
    )
    separator: str | None = Field(None, description="What stands between tags.")

    def read(self, value: object) -> Cell:
        """Return one cell's typed value, or None if it is missing. Raises `CellError`."""
        if self.type == "number" and isinstance(value, (float, int)) and type(value) is not bool:
            return self._number(value)
        if self.type == "tags" and isinstance(value, list | tuple):
            return list_text(value)
        text = cell_text(value)
        if not text or text in self._marker_set:
            return None
        if self.type in ("category", "text", "tags"):
            if type(value) is float and abs(value) >= 2**63 and self.type == "category":
                raise CellError("So long a number has lost digits. Send it as text.")
            return text
        try:
            return self._parse(text)
        except CellError:
            if is_missing_marker(text):
                return None
            raise

    def offset_of(self, value: object, utc: datetime) -> int:
        """Return the minutes by which a cell's clock is ahead of `utc`, which was read from it."""
        if self.utc_offset is None:
            return 0
        if (offset := split_offset(cell_text(value))[1]) is not None:
            return offset
        return offset_at_utc(self.zone, utc) if self.zone else self.utc_offset

    def is_stray(self, value: object) -> bool:
        """Return whether an invalid cell is a remark or a code, not a value that reads two ways."""
        if isinstance(value, list | dict) or is_infinity(text := cell_text(value)):
            return False
        if self.type == "datetime":
            return parse_date(text) is None
        number = parse_number(without_bound(text))
        if number is None:
            return True
        percentage = number.unit == "%" and self._scales_percentages
        return not percentage and convert(1, number.unit or self.unit, self.unit) is None

    def label(self, value: bool | int | float | str) -> bool | int | float | str:
        """Return a typed value in the type and spelling that it was uploaded in."""
        if self.type == "boolean":
            return self.spellings[int(value)] if self.spellings else bool(value)
        if self.quoted:
            return self.written_as.get(value) or cell_text(value)
        if self.whole:
            return int(value)
        return float(value) if self.type == "number" else value

    def with_changes(self, **changes: object) -> "Column":
        """Return a copy with some fields changed. `model_copy` would keep stale cached values."""
        return Column.model_validate(vars(self) | changes)

    def cell_error(
        self, value: object, row: int | None, error: CellError, pointer: str | None = None
    ) -> TuttiError:
        """Return the error for an invalid cell. `row` counts from 0, the message from 1."""
        place = "this row" if row is None else f"row {row + 1}"
        found = f"is {_TYPE_NOUNS[self.type]}, but {place} holds {quoted(value)}"
        return TuttiError(
            Code.INVALID_VALUE, f"Column {quoted(self.name)} {found}. {error}", pointer
        )

    @cached_property
    def sentinels(self) -> frozenset[float]:
        """The markers that are numbers, such as -200: they are missing however they are written."""
        numbers = {float(marker) for marker in self.markers if _PLAIN_NUMBER.fullmatch(marker)}
        if any(map(is_infinity, self.markers)):
            numbers |= {math.inf, -math.inf}
        return frozenset(numbers)

    @cached_property
    def written_as(self) -> dict[object, str]:
        """The text of each value that `written` has."""
        return {value: text for text in self.written if (value := self.read(text)) is not None}

    @cached_property
    def doubts_fractions(self) -> bool:
        """Whether no percentage was below 1, so that a bare 0.17 may mean 17%."""
        return self.unit == "%" and self.magnitudes is not None and self.magnitudes.least >= 1

    @property
    def _scales_percentages(self) -> bool:
        return self.magnitudes is not None and self.unit in (None, "%") and not self.duration

    @cached_property
    def _marker_set(self) -> frozenset[str]:
        return frozenset(self.markers)

    def _parse(self, text: str) -> Cell:
        if self.type == "datetime":
            return self._timestamp(text)
        if self.type == "boolean":
            return read_boolean(text)
        if (plain := plain_number(text, self.decimal)) is not None:
            return self._number(plain)
        if self.binary and text.lower() in ("true", "false"):
            return float(read_boolean(text))
        if is_infinity(text):
            return self._number(-math.inf if text.startswith("-") else math.inf)
        if (duration := self._duration(text)) is not None:
            return self._number(duration)
        if self.magnitudes and _PERCENT_SIGN.search(text) and self._scales_percentages:
            number = read_number(text, self.decimal, self.grouped, "%")
            if self.unit is None and math.isfinite(number):
                number = as_bare_number(number, self.magnitudes)
            return self._number(number, bare=False)
        return self._number(read_number(text, self.decimal, self.grouped, self.unit))

    def _duration(self, text: str) -> float | None:
        """Return a duration in seconds, or in the column's unit of time if it has one."""
        if self.duration:
            return parse_duration(text, self.duration)
        # Nothing says here what the two fields of 12:30 are.
        if self.unit not in SECONDS or text.count(":") == 1 or parse_number(text):
            return None
        seconds = parse_duration(text)
        return None if seconds is None else convert(seconds, "s", self.unit)

    def _timestamp(self, text: str) -> datetime:
        """Return a timestamp in UTC or, in a column that had no zones, as it is written."""
        clock, offset = split_offset(text) if self.local_time else (text, None)
        if self.resolution == "time":
            return read_time(clock)
        if instant := parse_unix(text):
            return instant
        written = parse_serial(text) or read_date(clock, self.dayfirst, self.first_year)
        if self.utc_offset is None:
            return written
        if offset is None:
            offset = offset_at_clock(self.zone, written) if self.zone else self.utc_offset
        try:
            return written - timedelta(minutes=offset)
        except OverflowError:
            raise CellError(SEND_A_DATE) from None

    def _number(self, number: float, *, bare: bool = True) -> float | None:
        if number != number or number in self.sentinels:
            return None
        if not -_LARGEST <= number <= _LARGEST:
            if self.infinities:
                return self.infinities[number > 0]
            raise CellError(
                "Send a finite number or null, or count it as missing with missing=inf."
            )
        if bare and self.magnitudes and self.doubts_fractions and 0 < abs(number) < 1:
            refuse_fraction(number, self.magnitudes)
        return float(number)
