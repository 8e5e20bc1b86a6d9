"""Add rows to a typed table. They are read by the table's rules, and nothing is inferred again."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.date_order import proven_dayfirst
from tutti.data.cells.text import fold, is_missing_level
from tutti.data.infer.datetimes import resolution
from tutti.data.infer.number_rules import magnitudes
from tutti.data.infer.schema import varying_offsets
from tutti.data.io.context import ExpectedColumns, unreadable_error
from tutti.data.io.request_files import read_request
from tutti.data.series import ParsedSeries, normalize_dtype, read_series
from tutti.data.table import Table, offsets_name
from tutti.errors import Code, TuttiError, counted, listed, quoted
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits


def read_cells(
    source: Path | bytes, columns: Sequence[Column], options: ReadOptions, limits: Limits
) -> pl.DataFrame:
    """Read a file's cells unparsed, under the names of `columns` where they stand for those."""
    if options.types or options.literal:
        raise TuttiError(
            Code.INVALID_REQUEST,
            "These rows are read by stored rules, so 'types' and 'literal' do not apply. "
            "Leave them out.",
        )
    # It is read as a request is, but it may be as large as an upload.
    largest = {"max_request_rows": 2**62, "max_request_bytes": limits.max_inflated_bytes}
    expected = ExpectedColumns(columns, [column.name for column in columns])
    named: dict[str, pl.Series] = {}
    for cells in read_request(source, expected, options, limits.model_copy(update=largest)):
        name = (expected.input_named(cells.name) or cells).name
        if name in named:  # Some rows spell the name another way.
            both = [normalize_dtype(each).cast(pl.String) for each in (named[name], cells)]
            cells = pl.select(pl.coalesce(both)).to_series()
        named[name] = cells
    return pl.DataFrame(named)


def extend_table(table: Table, source: Path | bytes, options: ReadOptions, limits: Limits) -> Table:
    """Return the table with a file's rows after its own. The file needs the same columns."""
    written = read_cells(source, table.columns, options, limits)
    if written.is_empty():
        raise unreadable_error("The table has no rows. Send at least one under the header.")
    names = [column.name for column in table.columns]
    if absent := [name for name in names if name not in written.columns]:
        raise TuttiError(
            Code.MISSING_COLUMN,
            f"The new rows lack {listed(absent)}, which the dataset has. Send every column, "
            "empty where the value is not known.",
        )
    if extra := [cells.name for cells in written.drop(names) if cells.count()]:
        raise TuttiError(
            Code.UNKNOWN_COLUMN,
            f"The new rows have {listed(extra)}, which the dataset lacks. Leave that out, or "
            "upload the whole table as a new dataset.",
        )
    return append_rows(table, written, options, strict=True)


def append_rows(
    table: Table, written: pl.DataFrame, options: ReadOptions, *, strict: bool
) -> Table:
    """Parse `written` and append it. An invalid cell is refused if `strict`, or else missing.

    Only `strict` rows come from one file, and so can show each other's order of day and month.
    """
    columns, series, notes = [], [], []
    dates = {c.name: written[c.name] for c in table.columns if strict and c.type == "datetime"}
    orders = proven_dayfirst({n: c.unique() for n, c in dates.items() if c.dtype == pl.String})
    for column in table.columns:
        rules, old = options.applied_to(column), table.frame[column.name]
        if rules.dayfirst is None:
            rules = rules.with_changes(dayfirst=orders.get(column.name))
        parsed = read_series(rules, written[column.name])
        for cell, error in parsed.errors.items():
            if strict and not (rules.lenient and rules.is_stray(cell)):
                raise rules.cell_error(cell, parsed.row_of(cell), error)
        if parsed.errors:
            invalid = listed(list(map(str, parsed.errors)), 5)
            notes.append(f"Column {quoted(column.name)}: {invalid} is read as missing.")
        new = _as_stored(column, old, parsed)
        series.append(pl.concat([old.cast(new.dtype), new], rechunk=True))
        columns.append(recounted(column, series[-1]))
    frame = pl.DataFrame([*series, *_offsets(table, written, series)])
    return Table(frame, tuple(columns), (f"{counted(written.height, 'row')} added.", *notes))


def _as_stored(column: Column, old: pl.Series, parsed: ParsedSeries) -> pl.Series:
    """Return new values as the table holds its own: levels as spelled there, integers exact."""
    values = parsed.values
    if column.type == "category":
        levels = set(old.drop_nulls().unique())
        spelled = {fold(level): level for level in sorted(levels)}
        variants = {
            word: None if is_missing_level(word) else spelled.get(fold(word), word)
            for word in set(values.drop_nulls().unique()) - levels
        }
        return values.replace(variants) if variants else values
    if old.dtype == pl.Int64 and ((values % 1 == 0) & (values.abs() < 2.0**63)).all():
        exact = parsed.cells.cast(pl.Int64, strict=False)
        agrees = (exact.cast(pl.Float64) == values).fill_null(False)
        return exact.zip_with(agrees, values.cast(pl.Int64))
    return values


def recounted(column: Column, cells: pl.Series) -> Column:
    """Return the column with its summary of the cells brought up to date."""
    filled = cells.drop_nulls()
    changes: dict[str, object] = {"missing": cells.null_count(), "distinct": filled.n_unique()}
    if column.type == "number":
        changes["whole"] = column.whole and cells.dtype == pl.Int64
        changes["binary"] = column.binary and ((filled == 0) | (filled == 1)).all()
        changes["written"] = ()
        if column.magnitudes:
            numbers = filled.cast(pl.Float64)
            changes["magnitudes"] = magnitudes(
                numbers.to_numpy(), numbers.unique().sort().to_numpy()
            )
    elif column.whole:
        changes["whole"] = filled.cast(pl.Int64, strict=False).cast(pl.String).equals(filled)
    elif column.resolution == "date":
        changes["resolution"] = resolution(filled, time_only=False)
    return column.with_changes(**changes)


def _offsets(table: Table, written: pl.DataFrame, values: list[pl.Series]) -> list[pl.Series]:
    """Return the offsets from UTC of each column in which the old or the new ones vary."""
    new = [cells.tail(written.height) for cells in values]
    added, series = pl.DataFrame(list(varying_offsets(table.columns, written, new))), []
    for column in table.columns:
        name = offsets_name(column.name)
        if name in table.frame.columns or name in added.columns:
            parts = [
                part.get_column(name, default=pl.repeat(column.utc_offset, rows, eager=True))
                for part, rows in ((table.frame, table.frame.height), (added, written.height))
            ]
            series.append(pl.concat([part.cast(pl.Int64) for part in parts]).alias(name))
    return series
