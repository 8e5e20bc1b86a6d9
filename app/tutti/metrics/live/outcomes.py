"""Read an uploaded table of outcomes."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from tutti.data.cells import Column
from tutti.data.cells.text import cell_text, is_missing_level
from tutti.data.infer.extension import read_cells
from tutti.data.series import read_series
from tutti.data.table import unknown_column_error
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.metrics.live.files import TIMESTAMP, LogFiles, as_ids, write_rows
from tutti.metrics.live.matching import is_logged
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.outcomes import OutcomeCounts
from tutti.settings import Limits
from tutti.spec.base import Label
from tutti.spec.labels import match_class


def convert_outcomes(
    source: Path | bytes,
    options: ReadOptions,
    limits: Limits,
    *,
    id_column: str,
    target: Column,
    classes: list[Label] | None,
    log: LogFiles,
    file: Path,
) -> OutcomeCounts:
    """Write an upload to `file` as outcomes, and count those that the log has predictions for."""
    frame = read_cells(source, [Column(name=id_column, type="text"), target], options, limits)
    for name in (id_column, target.name):
        if name not in frame.columns:
            raise unknown_column_error(name, frame.columns)
    target = options.applied_to(target)
    if classes is None:
        values = read_series(target, frame[target.name]).values_or_raise(target).cast(pl.Float64)
    else:
        values = _labels(frame[target.name], target, classes)
    known = pl.DataFrame({"id": as_ids(frame[id_column]), "outcome": values}).drop_nulls()
    at = pl.lit(datetime.now(UTC), TIMESTAMP)
    outcome = pl.col("outcome").cast(pl.String)
    logged = is_logged(known["id"], log)
    rows = known.select("id", at=at, target=pl.lit(target.name), outcome=outcome)
    write_rows(rows.with_columns(early=pl.Series(~logged)).lazy(), file)
    matched = int(logged.sum())
    return OutcomeCounts(
        matched=matched, unmatched=known.height - matched, skipped=frame.height - known.height
    )


def _labels(cells: pl.Series, target: Column, classes: list[Label]) -> pl.Series:
    """Return each cell as the text of the class that it names, or raise if it names none."""
    words = read_series(Column(name=target.name, type="text", markers=target.markers), cells).values
    labels = {}
    for word in words.drop_nulls().unique(maintain_order=True):
        position = match_class(word, classes)
        if position is not None:
            labels[word] = cell_text(classes[position])
        elif not is_missing_level(word):
            raise TuttiError(
                Code.INVALID_TARGET,
                f"Column {quoted(target.name)} holds {quoted(word)}, but the model's classes are "
                f"{listed(classes)}. Correct those rows, or leave them out.",
            )
    return words.replace_strict(labels, default=None, return_dtype=pl.String)
