"""A stored table under other types or markers of missing values, without its file."""

import polars as pl

from tutti.data.cells import Column
from tutti.data.infer.schema import declared_types, infer_table
from tutti.data.io.context import RawTable
from tutti.data.io.notes import Notes
from tutti.data.series import read_series
from tutti.data.table import Table, offsets_name
from tutti.schemas.datasets import ReadOptions

_FROM_VALUES = ("missing", "distinct", "whole", "binary", "infinities", "magnitudes")


def derive_table(table: Table, options: ReadOptions) -> Table:
    """Infer again the columns that `types` or `missing` change. The others keep their rules."""
    declared = declared_types(options, [column.name for column in table.columns])
    columns, series, notes = [], [], Notes()
    for old in table.columns:
        column = old.with_changes(markers=tuple(dict.fromkeys((*old.markers, *options.markers))))
        kind, frame = declared.get(old.name), table.frame
        retyped = kind not in (None, old.type)
        if retyped or _has_markers(table, column):
            # Words that lose a marker may turn out to be numbers or dates.
            words = old.type in ("category", "text") and not old.whole
            kind = kind or (None if words else old.type)
            cells = _as_written(table, old.with_changes(type=kind or old.type))
            own = options.model_copy(update={"types": [f"{old.name}:{kind}"] if kind else []})
            inferred = infer_table(RawTable(cells.to_frame()), own, notes)
            (new,), frame = inferred.columns, inferred.frame
            counts = {name: getattr(new, name) for name in _FROM_VALUES}
            counts["utc_offset"] = old.utc_offset if new.utc_offset is None else new.utc_offset
            markers = tuple(dict.fromkeys((*old.markers, *new.markers)))
            # What was stored is parsed, so the old rules alone know how requests write it.
            column = column.with_changes(**counts) if new.type == old.type else new
            if new.type == old.type or old.type in ("category", "text"):
                column = column.with_changes(markers=markers)
        columns.append(column)
        series += [frame[name] for name in (old.name, offsets_name(old.name)) if name in frame]
    return Table(pl.DataFrame(series), tuple(columns), notes.messages())


def _has_markers(table: Table, column: Column) -> bool:
    """Return whether the markers of `column` make any more cells missing."""
    cells = _as_written(table, column)
    return read_series(column, cells).values.null_count() > cells.null_count()


def _as_written(table: Table, rules: Column) -> pl.Series:
    own = table.column(rules.name)
    if own.type == "datetime" and not (own.date_number and rules.type != "datetime"):
        shown = table.displayed(own.name)
        return shown.cast(pl.String) if rules.type in ("category", "text") else shown
    if own.type == rules.type == "boolean":
        return table.as_uploaded(table.frame[own.name])
    return table.for_rules(own.name, rules)
