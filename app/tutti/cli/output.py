"""Output: results to standard output, and notes to standard error. Users' text stays text."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

from tutti.client.terminal import printable

T = TypeVar("T")
Cell = str | float | datetime | None


def print_line(text: str = "") -> None:
    """Print a line of a result, with control characters escaped."""
    print(_encodable(printable(text)))


def print_stderr(text: str) -> None:
    """Print a note or an error to standard error, with control characters escaped."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def print_json(value: object) -> None:
    """Print a value, which may hold pydantic models, as JSON."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))


def print_result(value: T, show: Callable[[T], None], as_json: bool) -> None:
    """Print a command's result as JSON, or with `show`."""
    (print_json if as_json else show)(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Print aligned columns, with numbers to the right."""
    from rich.console import Console
    from rich.table import Table

    rows, table = list(rows), Table(box=None, pad_edge=False)
    for position, title in enumerate(header):
        numeric = any(isinstance(row[position], int | float) for row in rows)
        table.add_column(title, justify="right" if numeric else "left")
    for row in rows:
        table.add_row(*(_encodable(printable(_format_cell(cell))) for cell in row))
    # So wide that nothing is wrapped or cut, and an id can always be copied.
    Console(width=10**6, markup=False, emoji=False, highlight=False).print(table)


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, datetime):
        return f"{cell.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(cell, float):
        if abs(cell) >= 1000:
            return f"{cell:,.0f}"
        return f"{cell:.4f}" if abs(cell) >= 0.001 or cell == 0 else f"{cell:.2e}"
    return "" if cell is None else str(cell)


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding
    return text.encode(encoding, "backslashreplace").decode(encoding)
