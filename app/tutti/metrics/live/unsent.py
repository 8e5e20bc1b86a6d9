"""Give logged rows the time, group and weight that training needs and callers need not send."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from tutti.data.infer.extension import recounted
from tutti.data.series import read_series
from tutti.data.table import Table
from tutti.errors import counted, quoted
from tutti.schemas.training import LearningTask


def fill_unsent(table: Table, logged: pl.DataFrame, task: LearningTask) -> Table:
    """Fill those columns in the table's last rows, which are `logged`, with a note for each."""
    frame, notes, filled = table.frame, list(table.notes), set()
    for name, values, meaning in _defaults(table, logged, task):
        old, new = frame[name].head(-logged.height), frame[name].tail(logged.height)
        if missing := new.null_count():
            notes.append(f"No {quoted(name)} in {counted(missing, 'logged row')}, so {meaning}.")
            if values is not None:
                new = pl.select(pl.coalesce(new, values)).to_series()
                frame = frame.with_columns(pl.concat([old.cast(new.dtype), new]).alias(name))
                filled.add(name)
    columns = (recounted(c, frame[c.name]) if c.name in filled else c for c in table.columns)
    return replace(table, frame=frame, columns=tuple(columns), notes=tuple(notes))


def _defaults(
    table: Table, logged: pl.DataFrame, task: LearningTask
) -> Iterator[tuple[str, pl.Series | None, str]]:
    """Yield each column that training needs and callers may not send.

    With it come the values that the logged rows take in its place, if any, and what they mean.
    """
    for name in task.validation.time_columns:
        if (column := table.column(name)).type == "datetime":
            yield name, read_series(column, logged["at"]).values, "the time of the request is used"
        else:
            yield name, None, "training leaves such rows out"
    if (group := task.validation.group) is not None:
        if table.column(group).type == "boolean":
            yield group, None, "such rows form one group"
        else:
            yield group, _new_groups(table.frame[group], logged["id"]), "each is its own group"
    if task.weight is not None and task.weight in table.frame.columns:
        mean = table.frame[task.weight].head(-logged.height).mean()
        yield task.weight, pl.repeat(mean, logged.height, eager=True), "the dataset's mean is used"


def _new_groups(groups: pl.Series, ids: pl.Series) -> pl.Series:
    """Return a distinct value for each id, of the same type as `groups`."""
    if groups.dtype == pl.String:
        return "logged " + ids
    above = pl.lit(groups).to_physical().max() + pl.int_range(1, len(ids) + 1)
    return pl.select(above.cast(groups.dtype)).to_series()
