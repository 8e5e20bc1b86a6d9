"""Add the logged rows that have an outcome to a training table."""

from dataclasses import replace

import polars as pl

from tutti.data.conversions import converted_numbers
from tutti.data.infer.extension import append_rows, read_cells
from tutti.data.table import Table, scan_parquet
from tutti.errors import Code, TuttiError, counted
from tutti.metrics.live.files import LogFiles, as_ids
from tutti.metrics.live.matching import read_cutoffs
from tutti.metrics.live.unsent import fill_unsent
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.training import LearningTask
from tutti.settings import Limits


def with_outcomes(
    table: Table, log: LogFiles, id_column: str, task: LearningTask, limits: Limits
) -> Table:
    """Return the table, then the logged rows that have an outcome and whose id it lacks."""
    target = table.column(task.target or "", "/dataset")
    logged = _rows_with_outcomes(log, target.name)
    notes = []
    if id_column in table.frame.columns:
        new = logged.join(as_ids(table.frame[id_column]).to_frame(), "id", "anti")
        if repeated := logged.height - new.height:
            notes.append(f"Left out, as their ids are in the dataset: {counted(repeated, 'row')}.")
        logged = new
    if logged.is_empty():
        return replace(table, notes=("No logged row is new to the dataset.", *notes))
    logged = logged.sort("at", "order")
    document = f"[{logged['row'].str.join(',').item()}]".encode()
    sent = read_cells(document, table.columns, ReadOptions(), limits)
    blank = pl.repeat(None, logged.height, dtype=pl.String, eager=True)
    cells = {column.name: sent.get_column(column.name, default=blank) for column in table.columns}
    cells[target.name] = logged["outcome"]
    if target.type == "number":
        numbers = logged["outcome"].cast(pl.Float64, strict=False)
        cells[target.name] = converted_numbers(numbers, target, target)
    extended = append_rows(table, pl.DataFrame(cells), ReadOptions(), strict=False)
    extended = fill_unsent(extended, logged, task)
    return replace(extended, notes=(*extended.notes, *notes))


def _rows_with_outcomes(log: LogFiles, target: str) -> pl.DataFrame:
    """Return each `id`'s latest `outcome`, and its last `at`, `row` and `order` by its cutoff."""
    if log.predictions and log.outcomes:
        outcomes = scan_parquet(list(log.outcomes)).filter(pl.col("target") == target)
        latest = outcomes.select("id", "outcome").unique("id", keep="last")
        served = log.scan_predictions().filter(~pl.col("shadow")).select("id", "at", "row")
        keys, cutoffs = read_cutoffs(log, target)
        joined = (
            served.with_row_index("order")
            .join(latest, "id")
            .with_columns(key=pl.col("id").hash())
            .join(pl.LazyFrame({"key": keys, "cutoff": cutoffs}), "key")
            .filter(pl.col("at").to_physical() <= pl.col("cutoff"))
            .collect(engine="streaming")
        )
        if joined.height:
            return joined.sort("at", "order").unique("id", keep="last")
    raise TuttiError(
        Code.CONFLICT,
        "No logged row has an outcome yet. Send some, or leave 'include_outcomes' out.",
        "/include_outcomes",
    )
