"""A column's type, its summary counts, and the rules by which its cells are parsed."""

import math
import re
import sys
from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tutti.data.cells.datetimes import read_date, read_time
from tutti.data.cells.numbers import DecimalMark, read_number
from tutti.data.cells.text import BOOLEAN_WORDS, CellError, cell_text, fold, is_missing_marker
from tutti.errors import Code, TuttiError, quoted

ColumnType = Literal["number", "category", "boolean", "datetime", "text"]
Cell = float | str | bool | datetime | None

_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_LARGEST = sys.float_info.max
_TYPE_NOUNS = {
    "number": "a number",
    "category": "a category",
    "boolean": "a yes or no",
    "datetime": "a date or time",
    "text": "text",
}


class Column(BaseModel):
    """A column of a dataset: its type, and the rules by which its cells are parsed."""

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
    dayfirst: bool | None = Field(None, description="The order of dates such as 01/02/2024.")
    resolution: Literal["date", "time", "datetime"] | None = Field(
        None, description="Whether a datetime column holds dates, times of day or both."
    )
    spellings: tuple[str, str] | None = Field(None, description="The words for false and true.")

    def read(self, value: object) -> Cell:
        """Return one cell's typed value, or None if it is missing. Raises `CellError`."""
        if self.type == "number" and isinstance(value, (float, int)) and type(value) is not bool:
            return self._number(value)
        text = cell_text(value)
        if not text or text in self._marker_set:
            return None
        if self.type in ("category", "text"):
            return text
        try:
            return self._parse(text)
        except CellError:
            if is_missing_marker(text):
                return None
            raise

    def label(self, value: bool | int | float | str) -> bool | int | float | str:
        """Return a typed value in the type and spelling that it was uploaded in."""
        if self.type == "boolean":
            return self.spellings[int(value)] if self.spellings else bool(value)
        if self.whole:
            return int(value)
        return float(value) if self.type == "number" else value

    def with_changes(self, **changes: object) -> "Column":
        """Return a copy with some fields changed. `model_copy` would keep stale cached values."""
        return Column.model_validate(self.model_dump() | changes)

    def cell_error(
        self, value: object, row: int, error: CellError, pointer: str | None = None
    ) -> TuttiError:
        """Return the error for an invalid cell. `row` counts from 0, the message from 1."""
        found = f"is {_TYPE_NOUNS[self.type]}, but row {row + 1} holds {quoted(value)}"
        return TuttiError(
            Code.INVALID_VALUE, f"Column {quoted(self.name)} {found}. {error}", pointer
        )

    @cached_property
    def sentinels(self) -> frozenset[float]:
        """The markers that are numbers, such as -200: they are missing however they are written."""
        numbers = {float(marker) for marker in self.markers if _PLAIN_NUMBER.fullmatch(marker)}
        if any(_INFINITY.fullmatch(marker) for marker in self.markers):
            numbers |= {math.inf, -math.inf}
        return frozenset(numbers)

    @cached_property
    def _marker_set(self) -> frozenset[str]:
        return frozenset(self.markers)

    def _parse(self, text: str) -> Cell:
        if self.type == "datetime":
            return read_time(text) if self.resolution == "time" else read_date(text, self.dayfirst)
        if self.type == "boolean":
            return _read_boolean(text)
        if self.binary and text.lower() in ("true", "false"):
            return float(_read_boolean(text))
        if _INFINITY.fullmatch(text):
            return self._number(math.inf)
        return self._number(read_number(text, self.decimal, self.grouped, self.unit))

    def _number(self, number: float) -> float | None:
        if number != number or number in self.sentinels:
            return None
        if not -_LARGEST <= number <= _LARGEST:
            raise CellError(
                "Send a finite number or null, or count it as missing with missing=inf."
            )
        return float(number)


def _read_boolean(text: str) -> bool:
    if (boolean := BOOLEAN_WORDS.get(fold(text))) is not None:
        return boolean
    if re.fullmatch(r"[01]([.,]0*)?", text):
        return text[0] == "1"
    raise CellError("Send true, false or null.")
