"""Which rows a job learns from, with their weights, groups and times."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tutti.arrays import Indices, Mask, Vector
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.training import LearningTask


@dataclass(frozen=True, eq=False)
class SelectedRows:
    positions: Indices
    weights: Vector
    """Scaled to a mean of 1, so that their unit does not change how strongly a learner is held."""
    groups: Indices | None
    times: Indices | None
    notes: tuple[str, ...]

    def cells(self, table: Table, name: str) -> pl.Series:
        cells = table.frame.get_column(name)
        return cells if len(cells) == len(self.positions) else cells.gather(self.positions)


def select_rows(question: LearningTask, table: Table) -> SelectedRows:
    validation = question.validation
    needed = dict.fromkeys(validation.time_columns, "/validation/time")
    needed |= {} if question.target is None else {question.target: "/target"}
    kept, notes = np.ones(table.frame.height, np.bool_), []
    for name, pointer in needed.items():
        present = _cells(table, name, pointer).is_not_null().to_numpy()
        if lost := int((kept & ~present).sum()):
            notes.append(f"{_count(lost)} left out for having no value in {quoted(name)}.")
        kept &= present
    weights = np.ones(len(kept))
    if question.weight is not None:
        weights = _weights(table, question.weight, kept)
        if lost := int((kept & (weights == 0)).sum()):
            notes.append(f"{_count(lost)} left out for having a weight of 0.")
        kept &= weights > 0
    positions = np.flatnonzero(kept)
    if len(positions) < 2:
        raise TuttiError(
            Code.INVALID_TARGET,
            " ".join([f"Training needs at least 2 rows, and has {len(positions)}.", *notes]),
            "/dataset",
        )
    groups = times = None
    if validation.group is not None:
        groups = _ranks(_cells(table, validation.group, "/validation/group").gather(positions))
        _need_two(groups, "group", [validation.group])
    if validation.time_columns:
        times = _times(table, validation.time_columns, positions)
        _need_two(times, "time", validation.time_columns)
    weights = weights[positions] / weights[positions].max()
    return SelectedRows(positions, weights / weights.mean(), groups, times, tuple(notes))


def _count(rows: int) -> str:
    return "1 row is" if rows == 1 else f"{rows} rows are"


def _cells(table: Table, name: str, pointer: str) -> pl.Series:
    return table.frame.get_column(table.column(name, pointer).name)


def _ranks(cells: pl.Series) -> Indices:
    """Missing cells are one group, since rows that may belong together must not be parted."""
    return cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def _weights(table: Table, name: str, kept: Mask) -> Vector:
    column = table.column(name, "/weight")
    if column.type != "number":
        found = f"it is of type {column.type}"
    else:
        weights = _cells(table, name, "/weight").cast(pl.Float64).to_numpy()
        faulty = np.flatnonzero(kept & ~(weights >= 0))
        if not len(faulty):
            return weights
        value = weights[faulty[0]]
        found = f"row {faulty[0] + 1} " + ("is empty" if np.isnan(value) else f"holds {value:g}")
    raise TuttiError(
        Code.INVALID_VALUE,
        f"Column {quoted(name)} gives row weights, but {found}. Give each row 0 or more.",
        "/weight",
    )


def _times(table: Table, names: list[str], positions: Indices) -> Indices:
    ranks = np.zeros(len(positions), np.int64)
    for name in names:
        column = table.column(name)
        if column.type not in ("datetime", "number"):
            raise TuttiError(
                Code.INVALID_REQUEST,
                f"Column {quoted(name)} is of type {column.type}, which has no order in time. "
                "Name a column of dates or numbers.",
                "/validation/time",
            )
        finer = _ranks(table.frame.get_column(name).gather(positions))
        ranks = _ranks(pl.Series(ranks * (len(positions) + 1) + finer))
    return ranks


def _need_two(ranks: Indices, field: str, names: list[str]) -> None:
    if np.ptp(ranks) == 0:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"Every row has the same {field} in {quoted(names[0])}, so none can be held out. "
            f"Name another column, or leave '{field}' out.",
            f"/validation/{field}",
        )
