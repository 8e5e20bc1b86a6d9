"""From a file to a typed table: deciding what each column means."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl

from tutti.columns import Column, ColumnType
from tutti.columns.names import tidy_name
from tutti.cpus import available_cpus
from tutti.settings import Limits
from tutti.spec.datasets import ReadOptions
from tutti.tables.categories import as_truths, as_words, is_text
from tutti.tables.cells import blanked, simplified
from tutti.tables.dates import as_moments, resolution
from tutti.tables.formats import read_raw
from tutti.tables.notes import Notes
from tutti.tables.numbers import as_numbers
from tutti.tables.raw import Order, unreadable
from tutti.tables.survey import Context, Survey
from tutti.tables.table import Table, unknown_column

_LONG = 20_000


def read_table(source: Path | bytes, options: ReadOptions, limits: Limits) -> Table:
    """Read a file in any format. Each decision is a note, and a real doubt is an error."""
    order = Order(options, limits)
    raw = read_raw(source, order)
    if raw.frame.is_empty():
        hint = " If its only row is data, send header=false." if raw.delimiter else ""
        raise unreadable(f"The table has no rows. Send at least one under the header.{hint}")
    declared = {tidy_name(name): kind for name, kind in options.declared.items()}
    for name in sorted(declared.keys() - set(raw.frame.columns)):
        raise unknown_column(name, raw.frame.columns)
    markers = options.markers

    def survey(cells: pl.Series) -> Survey:
        return Survey.of(cells, declared.get(cells.name), markers)

    def settle(survey: Survey, notes: Notes) -> tuple[Column, pl.Series]:
        return _settle(survey, declared.get(survey.cells.name), replace(context, notes=notes))

    # Each column has its own notes, so that their order does not depend on the threads.
    notes = [Notes() for _ in raw.frame.columns]
    with ThreadPoolExecutor(available_cpus() if raw.frame.height > _LONG else 1) as pool:
        surveys = list(pool.map(survey, raw.frame.get_columns()))
        context = Context.of(surveys, raw, options, order.notes)
        columns, series = zip(*pool.map(settle, surveys, notes), strict=True)
    for each in notes:
        order.notes.extend(each)
    return Table(pl.DataFrame(list(series)), columns, order.notes.told())


def _settle(
    survey: Survey, declared: ColumnType | None, context: Context
) -> tuple[Column, pl.Series]:
    """The first type that fits. Each `as_` gives None where it does not, unless it is declared."""
    cells, typed = survey.cells, None
    if declared == "boolean" or (declared is None and cells.dtype in (pl.String, pl.Boolean)):
        typed = as_truths(cells, declared is not None, context)
    if typed is None and (declared == "number" or (not declared and survey.seems == "numbers")):
        typed = as_numbers(survey, declared is not None, context)
    if declared == "datetime" or (not declared and survey.seems in ("dates", "times")):
        typed = as_moments(survey, declared is not None, context)
    return typed or as_words(cells, declared, context)


def table_of(frame: pl.DataFrame) -> Table:
    """Describe a frame whose types are settled, such as a batch's result. No cell is reread."""
    columns, series = [], []
    for given in frame.get_columns():
        cells = simplified(given)
        kind: ColumnType = "boolean"
        if cells.dtype.is_integer():
            kind, cells = "number", cells.cast(pl.Int64)
        elif cells.dtype.is_float():
            kind, cells = "number", blanked(cells, ~cells.is_finite())
        elif cells.dtype.is_temporal():
            kind = "datetime"
        distinct = cells.drop_nulls().n_unique()
        if cells.dtype == pl.String:
            kind = "text" if is_text(cells.drop_nulls(), distinct) else "category"
        column = Column(
            name=cells.name,
            type=kind,
            missing=cells.null_count(),
            distinct=distinct,
            whole=cells.dtype == pl.Int64,
            resolution=resolution(cells, given.dtype == pl.Time) if kind == "datetime" else None,
        )
        columns.append(column)
        series.append(cells)
    return Table(pl.DataFrame(series), tuple(columns))
