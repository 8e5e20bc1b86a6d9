"""A sheet's rows as columns that hold what the sheet shows: merged cells, and 3% for 0.03."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.text import cell_text
from tutti.data.cells.units import convert, without_rounding_error
from tutti.data.io.context import ReadContext
from tutti.data.io.layout.header import Header
from tutti.data.io.series_builder import SeriesBuilder, batched
from tutti.data.io.sheet_layout import Position, SheetLayout

_FRACTION_AS_TEXT = re.compile(r"\s*-?(0|[0-9][.,][0-9]+)\s*")


def build_columns(
    rows: Iterator[list[Any]],
    origin: Position,
    header: Header,
    layout: SheetLayout,
    context: ReadContext,
) -> pl.DataFrame:
    """Collect the rows under the header. `origin` is where the first of their cells is."""
    top, left = origin
    builders: list[SeriesBuilder] = []
    rules = [context.input_named(name) for name in header.names]
    for batch in batched(_unmerged(rows, origin, layout)):
        columns = list(zip(*batch, strict=True))[: len(header.names)]
        builders = builders or [SeriesBuilder() for _ in columns]
        for position, cells in enumerate(map(list, columns)):
            for row in layout.percent_rows(left + position, range(top, top + len(cells))):
                cells[row - top] = _percentage(cells[row - top], rules[position], context)
            if (rule := rules[position]) and rule.type == "number":
                cells = [_duration(c, rule) if type(c) is timedelta else c for c in cells]
            builders[position].extend(cells)
        top += len(batch)
    builders = builders or [SeriesBuilder() for _ in header.names]
    return pl.DataFrame([b.build(name) for b, name in zip(builders, header.names, strict=False)])


def _percentage(cell: Any, rule: Column | None, context: ReadContext) -> Any:
    """Return a fraction as the percentage that is shown, as a CSV file would write it."""
    if type(cell) is str and _FRACTION_AS_TEXT.fullmatch(cell):
        cell = float(cell.replace(",", "."))
    if type(cell) not in (int, float):
        return cell
    shown = without_rounding_error(100 * cell)
    if rule is None or rule.type != "number":
        return f"{cell_text(shown)}%"
    if rule.magnitudes is None:  # With nothing to tell the scales apart, it is taken as stored.
        return shown if rule.unit == "%" else cell
    return f"{cell_text(shown)}%".replace(".", context.options.decimal or rule.decimal)


def _duration(cell: timedelta, rule: Column) -> float | timedelta:
    """Return a duration in the model's unit of time, or in seconds if it has no unit."""
    number = convert(cell.total_seconds(), "s", rule.unit or "s")
    return cell if number is None else number


def _unmerged(
    rows: Iterator[list[Any]], origin: Position, layout: SheetLayout
) -> Iterator[list[Any]]:
    """Repeat each merged cell over its range.

    A cell in the first column is repeated only downwards: across, it is a footnote or a label.
    """
    top, left = origin
    starting = defaultdict(list)
    for (row, first), (last_row, last) in layout.merged:
        if first >= left:
            starting[row].append((first - left, (last if first > left else first) - left, last_row))
    open_ranges: dict[int, tuple[Any, int]] = {}
    for number, cells in enumerate(rows, top):
        for first, last, last_row in starting.get(number, ()):
            for column in range(first, min(last + 1, len(cells))):
                open_ranges[column] = cells[first], last_row
        for column, (value, last_row) in open_ranges.items():
            if number <= last_row:
                cells[column] = value
        yield cells
