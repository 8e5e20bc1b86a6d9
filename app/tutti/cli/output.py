"""Output: results to standard output, and notes to standard error. Users' text stays text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

from tutti.cli.wording import reworded
from tutti.client.terminal import printable

T = TypeVar("T")
Cell = str | float | datetime | None
_NUMBER = re.compile(r"-?[\d.,]+(e[-+]\d+|%)?")


def print_line(text: str = "") -> None:
    """Print a line of a result, with control characters escaped."""
    print(_encodable(printable(text)))


def print_stderr(text: str) -> None:
    """Print a note or an error to standard error, with control characters escaped."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def print_notes(notes: Sequence[str], lead: str = "Note:", *, spaced: bool = True) -> None:
    """Print the service's notes or findings as part of a result, by default after a blank line."""
    if notes and spaced:
        print_line()
    for note in notes:
        print_line(f"{lead} {reworded(note)}")


def print_remarks(label: str, messages: Iterable[str]) -> None:
    """Print the service's notes, warnings or errors to standard error."""
    for message in messages:
        print_stderr(f"{label}: {reworded(message)}")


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

    texts = [[_encodable(printable(_format_cell(cell))) for cell in row] for row in (header, *rows)]
    table = Table(box=None, pad_edge=False)
    for title, *cells in zip(*texts, strict=True):
        numeric = any(cells) and all(map(_NUMBER.fullmatch, filter(None, cells)))
        table.add_column(title, justify="right" if numeric else "left")
    for row in texts[1:]:
        table.add_row(*row)
    # So wide that nothing is wrapped or cut, and an id can always be copied.
    Console(width=10**6, markup=False, emoji=False, highlight=False).print(table)


def print_section(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Print a blank line and a table without its empty columns, or nothing if it has no rows."""
    if not (rows := list(rows)):
        return
    used = [at for at in range(len(header)) if any(row[at] is not None for row in rows)]
    print_line()
    print_table([header[at] for at in used], ([row[at] for at in used] for row in rows))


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
