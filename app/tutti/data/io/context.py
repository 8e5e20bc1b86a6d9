"""What every format's reader is given (`ReadContext`), and what it returns (`RawTable`)."""

import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.names import loose_name, unique_names
from tutti.data.io.notes import Notes
from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
"""What reading a damaged or encrypted zip archive raises."""
_CELLS_ALWAYS_ALLOWED = 2**23
_CELLS_PER_BYTE = 8
_NESTED = (
    "holds objects, or lists of more than words and whole numbers. "
    "Give each part a column of its own"
)


@dataclass(frozen=True)
class ExpectedColumns:
    """The columns that a model reads (`inputs`), and the names of all its training table's."""

    inputs: Sequence[Column]
    table_columns: Sequence[str]

    def is_training_layout(self, names: Sequence[str]) -> bool:
        """Return whether a file has every training column, and so may be the training file."""
        return len(self.table_columns) > len(self.inputs) and set(self.table_columns) <= set(names)

    def input_named(self, name: str) -> Column | None:
        """Return the input that a request's column stands for, as `CITY` does for `city`."""
        if name in self._exact:
            return self._exact[name]
        return self._loose.get(loose_name(name))

    @cached_property
    def _exact(self) -> dict[str, Column | None]:
        return dict.fromkeys(self.table_columns) | {column.name: column for column in self.inputs}

    @cached_property
    def _loose(self) -> dict[str, Column]:
        return {loose_name(column.name): column for column in self.inputs}


@dataclass(frozen=True)
class ReadContext:
    """The options, limits and notes of reading one file.

    `expected` is None for an upload. For a prediction request, it holds the model's columns. Each
    `check_` method raises `TOO_LARGE` if its limit is passed.
    """

    options: ReadOptions
    limits: Limits
    expected: ExpectedColumns | None = None
    notes: Notes = field(default_factory=Notes)

    def may_drop_rows(self, names: Sequence[str]) -> bool:
        """Return whether empty rows, repeated headers and a row of units may be dropped.

        They are dropped from an upload, and from the training file sent back as a request. Any
        other request gets one prediction for each of its rows.
        """
        return self.expected is None or self.expected.is_training_layout(names)

    def input_named(self, name: str) -> Column | None:
        """Return the model's input that a column stands for, if this is a request."""
        return self.expected.input_named(name) if self.expected else None

    def column_names(self, written: Collection[str]) -> list[str]:
        """Return the table's column names, and note any that changed by more than trimming."""
        names = unique_names(written)
        for given, name in zip(written, names, strict=True):
            if given != name and given.strip() not in ("", name):
                self.notes.add(f"The column written as {quoted(given)} is named {quoted(name)}.")
        return names

    def check_width(self, columns: int) -> None:
        """Refuse a table with too many columns."""
        if columns > self.limits.max_columns:
            raise TuttiError(
                Code.TOO_LARGE,
                f"The table has {columns:,} columns, and the limit is {self.limits.max_columns:,}. "
                "Send fewer, or raise TUTTI_MAX_COLUMNS.",
            )

    def check_height(self, rows: int) -> None:
        """Refuse a request with too many rows. An upload may have any number."""
        if self.expected is not None and rows > self.limits.max_request_rows:
            raise TuttiError(
                Code.TOO_LARGE,
                f"The request has more than {self.limits.max_request_rows:,} rows. Split it, "
                "predict it as a batch, or raise TUTTI_MAX_REQUEST_ROWS.",
            )

    @property
    def max_inflated_bytes(self) -> int:
        """The size that the file may reach once it is decompressed."""
        limits = self.limits
        if self.expected is None:
            return limits.max_inflated_bytes
        # Requests are read by the processes that serve, many at a time.
        return min(limits.max_inflated_bytes, 4 * limits.max_request_bytes)

    def check_inflated(self, size: int) -> None:
        """Refuse a file that decompresses to more than the limit."""
        if size > self.max_inflated_bytes:
            request = "" if self.expected is None else " and TUTTI_MAX_REQUEST_BYTES"
            raise TuttiError(
                Code.TOO_LARGE,
                f"The file inflates to more than the limit of {self.max_inflated_bytes:,} bytes. "
                f"Send a smaller table, or raise TUTTI_MAX_INFLATED_BYTES{request}.",
            )

    def check_sparse(self, rows: int, columns: int, size: int) -> None:
        """Refuse a small file whose few long rows would span a huge, nearly empty table."""
        if not is_dense(rows, columns, size):
            raise TuttiError(
                Code.TOO_LARGE,
                f"The table spans {rows:,} rows by {columns:,} columns, nearly all of them empty. "
                "Remove the cells that stand apart from the data.",
            )

    def skip_column(self, name: str, reason: str = _NESTED) -> None:
        """Refuse a column that cannot be read, unless it is one that the model does not read."""
        if self.expected is None or self.input_named(name):
            raise TuttiError(
                Code.INVALID_VALUE, f"Column {quoted(name)} {reason}, or leave the column out."
            )


def is_dense(rows: int, columns: int, size: int) -> bool:
    """Return whether a table of this shape is in proportion to a file of `size` bytes."""
    return rows * columns <= max(_CELLS_ALWAYS_ALLOWED, _CELLS_PER_BYTE * size)


@dataclass(frozen=True, eq=False)
class RawTable:
    """Named columns whose types are not inferred yet, and the file's hints about them."""

    frame: pl.DataFrame
    typed: bool = False
    """The format tells text from numbers, so the text "1" may be meant as a label."""
    has_schema: bool = False
    """The format declares each column's type, so such labels are a category."""
    mixed: frozenset[str] = frozenset()
    """Columns of a typed format that are text only because their cells were of several kinds."""
    fractions: frozenset[str] = frozenset()
    """Columns of percentages that a workbook stores as fractions."""
    delimiter: str | None = None
    na_is_missing: bool = False
    """The file quotes its text, as R does, and no NA in it is quoted."""
    row_names: str | None = None
    """The unnamed first column in which R and pandas put their own row labels."""


def unreadable_error(detail: str) -> TuttiError:
    """Return the error for a file in which no table can be found."""
    return TuttiError(Code.UNREADABLE_TABLE, detail)


def ambiguous_error(detail: str) -> TuttiError:
    """Return the error for a file that reads two ways, until an option chooses one."""
    return TuttiError(Code.AMBIGUOUS_TABLE, detail)
