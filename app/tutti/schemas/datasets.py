"""Datasets, and the options that settle how a file is read."""

import codecs
import re
from array import array
from datetime import datetime
from typing import Annotated, Literal, cast, get_args

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from tutti.data.cells import Column, ColumnType
from tutti.errors import quoted
from tutti.spec.base import Extensible, Label, Request, Response

_TYPES = "|".join(get_args(ColumnType))
_DECLARATION = re.compile(rf":\s*({_TYPES})\s*(?:,|$)")
_FRACTION = re.compile(r"[+-]?\d{0,20}\.\d+(?:[eE][+-]?\d\d?)?|[+-]?\d[eE]\+?[123]\d")
_DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|"}
# Codecs that are no character set; some take quadratic time, and some yield broken text.
_NOT_CHARACTER_SETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape"}

Repeatable = Annotated[
    list[Annotated[str, Field(max_length=100_000)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class TypeOptions(Request):
    """The reading options that still apply once a table is stored."""

    # They come as query parameters, where every value is text.
    model_config = ConfigDict(strict=False)

    missing: Repeatable = Field(
        default_factory=list, description="More markers of a missing value, such as `-200,none`."
    )
    types: Repeatable = Field(
        default_factory=list, description="Column types, such as `zip:category,n:number`."
    )

    @field_validator("types")
    @classmethod
    def _declarations(cls, value: list[str]) -> list[str]:
        for text in value:
            if rest := _DECLARATION.split(text)[-1]:
                raise ValueError(f"expected COLUMN:TYPE with one of {_TYPES}, not {quoted(rest)}")
        return value


class DeriveQuery(TypeOptions):
    """How a dataset that is derived from another differs from it."""

    name: str | None = Field(None, description="Default: the name of its source.")

    @property
    def options(self) -> "ReadOptions":
        """The same, as the options of an upload."""
        return ReadOptions(missing=self.missing, types=self.types)


class ReadOptions(TypeOptions):
    """How a file is read. Each option is detected from the file when it is left out."""

    header: bool | None = Field(None, description="Whether a row holds the column names.")
    delimiter: str | None = Field(
        None, description="One character, or `comma`, `semicolon`, `tab` or `bar`."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    encoding: str | None = Field(None, description="A character set, such as `cp1250`.")
    sheet: str | None = Field(None, description="A workbook's sheet, by name or counted from 1.")
    dayfirst: bool | None = Field(None, description="Whether 01/02/2024 is 1 February.")
    literal: Repeatable = Field(
        default_factory=list, description="Words that are levels, not markers, such as `NA`."
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        delimiter = _DELIMITER_NAMES.get(value, value)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError(f"expected one character, such as ';', or 'tab', not {quoted(value)}")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _character_set(cls, value: str | None) -> str | None:
        if value is None:
            return None
        try:
            name = codecs.lookup(value).name
            "a".encode(name)
        except (LookupError, ValueError):
            name = "undefined"
        if name in _NOT_CHARACTER_SETS:
            raise ValueError(f"expected a character set, such as 'cp1252', not {quoted(value)}")
        return name

    def applied_to(self, column: Column) -> Column:
        """Return a column's rules under this decimal mark, date order and missing markers."""
        changes: dict[str, object] = {"markers": (*column.markers, *self.markers)}
        if self.decimal and column.type == "number":
            changes |= {"decimal": self.decimal, "grouped": True}
        if self.dayfirst is not None and column.type == "datetime":
            changes["dayfirst"] = self.dayfirst
        return column.with_changes(**changes)

    @property
    def markers(self) -> tuple[str, ...]:
        """The extra markers of a missing value, one word each."""
        words = _split_words(self.missing)
        # In a column of 32-bit floats, -99.9 is -99.9000015258789.
        single = (repr(array("f", [float(word)])[0]) for word in words if _FRACTION.fullmatch(word))
        return tuple(dict.fromkeys((*words, *single)))

    @property
    def literals(self) -> tuple[str, ...]:
        """The words that never mark a missing value."""
        return _split_words(self.literal)

    @property
    def declared(self) -> dict[str, ColumnType]:
        """The declared types, by column. Splitting at the types lets a name hold commas."""
        pieces = [piece for text in self.types for piece in _DECLARATION.split(text)[:-1]]
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        return {name.strip(): cast(ColumnType, kind) for name, kind in pairs}


def _split_words(lists: list[str]) -> tuple[str, ...]:
    words = (word.strip() for text in lists for word in text.split(","))
    return tuple(dict.fromkeys(filter(None, words)))


class Dataset(Response):
    """A stored table, with its inferred column types."""

    id: str
    name: str
    rows: int
    columns: list[Extensible[Column]]
    notes: list[str] = Field(description="Each decision that was taken while reading.")
    created_at: datetime


class DatasetRows(Response):
    """Some rows of a dataset."""

    rows: list[dict[str, Label | None]] = Field(description="Typed values; dates in ISO 8601.")
