"""What the readers of each format are given, and what they hand back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.names import unique_names
from tutti.data.io.notes import Notes
from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

_CELLS_ALWAYS_ALLOWED = 2**23
_CELLS_PER_BYTE = 8


@dataclass(frozen=True)
class ExpectedColumns:
    """What a model knows of a request's columns before it is read."""

    inputs: Sequence[Column]
    table_columns: Sequence[str]

    def is_training_layout(self, names: Sequence[str]) -> bool:
        """Whether a file has the target and all else, and so may be the training file itself."""
        return len(self.table_columns) > len(self.inputs) and set(self.table_columns) <= set(names)


@dataclass(frozen=True)
class ReadContext:
    """An order to read one file: an upload, or a request if there is anything `expected`."""

    options: ReadOptions
    limits: Limits
    expected: ExpectedColumns | None = None
    notes: Notes = field(default_factory=Notes)

    def is_upload_like(self, names: Sequence[str]) -> bool:
        """Whether rows may be dropped on slight evidence. Other requests get an answer a row."""
        return self.expected is None or self.expected.is_training_layout(names)

    def names(self, written: Collection[str]) -> list[str]:
        """The names that the table will have, with a note where that takes more than trimming."""
        names = unique_names(written)
        for given, name in zip(written, names, strict=True):
            if given != name and given.strip() not in ("", name):
                self.notes.add(f"The column written as {quoted(given)} is named {quoted(name)}.")
        return names

    def check_width(self, columns: int) -> None:
        if columns > self.limits.max_columns:
            raise TuttiError(
                Code.TOO_LARGE,
                f"The table has {columns:,} columns, and the limit is {self.limits.max_columns:,}. "
                "Send fewer, or raise TUTTI_MAX_COLUMNS.",
            )

    def check_height(self, rows: int) -> None:
        if self.expected is not None and rows > self.limits.max_request_rows:
            raise TuttiError(
                Code.TOO_LARGE,
                f"The request has more than {self.limits.max_request_rows:,} rows. Split it, score "
                "it as a batch, or raise TUTTI_MAX_REQUEST_ROWS.",
            )

    @property
    def most_inflated_bytes(self) -> int:
        limits = self.limits
        if self.expected is None:
            return limits.max_inflated_bytes
        # Requests are read by the processes that serve, many at a time.
        return min(limits.max_inflated_bytes, 4 * limits.max_request_bytes)

    def check_inflated(self, size: int) -> None:
        if size > self.most_inflated_bytes:
            request = "" if self.expected is None else " and TUTTI_MAX_REQUEST_BYTES"
            raise TuttiError(
                Code.TOO_LARGE,
                f"The file inflates to more than the limit of {self.most_inflated_bytes:,} bytes. "
                f"Send a smaller table, or raise TUTTI_MAX_INFLATED_BYTES{request}.",
            )

    def check_sparse(self, rows: int, columns: int, size: int) -> None:
        """A few long rows among many short ones would make a huge table of a small file."""
        if not is_dense(rows, columns, size):
            raise TuttiError(
                Code.TOO_LARGE,
                f"The table spans {rows:,} rows by {columns:,} columns, nearly all of them empty. "
                "Remove the cells that stand apart from the data.",
            )

    def skip_nested(self, name: str) -> None:
        """Lists and objects are refused, except in a column that a model does not read."""
        if self.expected is None or any(column.name == name for column in self.expected.inputs):
            raise TuttiError(
                Code.INVALID_VALUE,
                f"Column {quoted(name)} holds lists or objects, but a cell is a single value. "
                "Give each part a column of its own, or leave the column out.",
            )


def is_dense(rows: int, columns: int, size: int) -> bool:
    return rows * columns <= max(_CELLS_ALWAYS_ALLOWED, _CELLS_PER_BYTE * size)


@dataclass(frozen=True, eq=False)
class RawTable:
    """Named columns of cells whose meaning is still open, and what the file hints about it."""

    frame: pl.DataFrame
    typed: bool = False
    """The format tells text from numbers, so the text "1" was meant as text."""
    mixed: frozenset[str] = frozenset()
    """Columns of a typed format that are text only because their cells were of several kinds."""
    delimiter: str | None = None
    na_is_missing: bool = False
    """The file quotes its text, as R does, and no NA in it is quoted."""
    row_names: str | None = None
    """The unnamed first column in which R and pandas put their own row labels."""


def unreadable_error(detail: str) -> TuttiError:
    return TuttiError(Code.UNREADABLE_TABLE, detail)


def ambiguous_error(detail: str) -> TuttiError:
    return TuttiError(Code.AMBIGUOUS_TABLE, detail)
