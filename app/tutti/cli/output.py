"""Output. Results go to standard output and remarks to standard error; users' text stays text."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

from tutti.client.terminal import printable

T = TypeVar("T")
Cell = str | float | datetime | None


def print_line(text: str = "") -> None:
    print(_encodable(printable(text)))


def print_stderr(text: str) -> None:
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))


def print_result(value: T, show: Callable[[T], None], as_json: bool) -> None:
    (print_json if as_json else show)(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Aligned columns, numbers to the right. Nothing is cut, so an id can always be copied."""
    from rich.cells import cell_len
    from typer import secho

    rows = list(rows)
    lines = [[_encodable(printable(_spelled(cell))) for cell in row] for row in [header, *rows]]
    for position in range(len(header)):
        numeric = any(isinstance(row[position], int | float) for row in rows)
        width = max(cell_len(line[position]) for line in lines)
        for line in lines:
            gap = " " * (width - cell_len(line[position]))
            line[position] = gap + line[position] if numeric else line[position] + gap
    titles, *body = ("  ".join(line).rstrip() for line in lines)
    secho(titles, bold=True)
    for text in body:
        print(text)


def _spelled(cell: Cell) -> str:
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
