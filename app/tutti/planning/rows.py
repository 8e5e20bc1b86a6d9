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
    """The rows of a dataset that a job uses."""

    positions: Indices
    weights: Vector
    """Scaled to a mean of 1, so that their unit does not change a learner's regularisation."""
    groups: Indices | None
    times: Indices | None
    """Both are ranks, one for each of `positions`."""
    notes: tuple[str, ...]

    def cells(self, table: Table, name: str) -> pl.Series:
        """Return these rows of the column `name`."""
        cells = table.frame.get_column(name)
        return cells if len(cells) == len(self.positions) else cells.gather(self.positions)


def select_rows(request: LearningTask, table: Table) -> SelectedRows:
    """Select the rows with a target, a time if one is named, and no weight or exposure of 0."""
    validation = request.validation
    for field, names in (("group", [validation.group]), ("time", validation.time_columns)):
        if request.target is not None and request.target in names:
            raise TuttiError(
                Code.INVALID_REQUEST,
                f"Column {quoted(request.target)} is the target, so it cannot be the {field} too: "
                "no fold would learn from the values that it is scored on. Name another column.",
                f"/validation/{field}",
            )
    needed = dict.fromkeys(validation.time_columns, "/validation/time")
    needed |= {} if request.target is None else {request.target: "/target"}
    kept, notes = np.ones(table.frame.height, np.bool_), []
    for name, pointer in needed.items():
        present = _cells(table, name, pointer).is_not_null().to_numpy()
        if lost := int((kept & ~present).sum()):
            notes.append(f"{_rows_are(lost)} left out for having no value in {quoted(name)}.")
        kept &= present
    weights = np.ones(len(kept))
    if request.weight is not None:
        weights = _amounts(table, request.weight, kept, "row weights", "/weight")
        if lost := int((kept & (weights == 0)).sum()):
            notes.append(f"{_rows_are(lost)} left out for having a weight of 0.")
        kept &= weights > 0
    if (exposure := getattr(request, "exposure", None)) is not None:
        # A version refuses any row without an exposure, and it encodes the rows left out too.
        exposures = _amounts(table, exposure, np.ones_like(kept), "exposures", "/exposure")
        if lost := int((kept & (exposures == 0)).sum()):
            notes.append(f"{_rows_are(lost)} left out for having an exposure of 0.")
        kept &= exposures > 0
    positions = np.flatnonzero(kept)
    if len(positions) < 2:
        raise TuttiError(
            Code.INVALID_TARGET,
            " ".join([f"Training needs at least 2 rows, and has {len(positions)}.", *notes]),
            "/dataset",
        )
    groups = times = None
    if validation.group is not None:
        groups = dense_ranks(_cells(table, validation.group, "/validation/group").gather(positions))
        _check_varies(groups, "group", [validation.group])
    if validation.time_columns:
        times = time_ranks(table, validation.time_columns, positions)
        _check_varies(times, "time", validation.time_columns)
    weights = weights[positions] / weights[positions].max()
    return SelectedRows(positions, weights / weights.mean(), groups, times, tuple(notes))


def _rows_are(rows: int) -> str:
    return "1 row is" if rows == 1 else f"{rows} rows are"


def _cells(table: Table, name: str, pointer: str) -> pl.Series:
    return table.frame.get_column(table.column(name, pointer).name)


def dense_ranks(cells: pl.Series) -> Indices:
    """Return dense ranks. Missing values share the lowest, since those rows may belong together."""
    return cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def _amounts(table: Table, name: str, kept: Mask, role: str, pointer: str) -> Vector:
    """Return a column of numbers, of which those in `kept` must be present and not negative."""
    column = table.column(name, pointer)
    if column.type != "number":
        found = f"it is of type {column.type}"
    else:
        amounts = _cells(table, name, pointer).cast(pl.Float64).to_numpy()
        invalid = np.flatnonzero(kept & ~(amounts >= 0))
        if not len(invalid):
            return amounts
        value = amounts[invalid[0]]
        found = f"row {invalid[0] + 1} " + ("is empty" if np.isnan(value) else f"holds {value:g}")
    raise TuttiError(
        Code.INVALID_VALUE,
        f"Column {quoted(name)} gives {role}, but {found}. Give each row 0 or more.",
        pointer,
    )


def time_ranks(table: Table, names: list[str], positions: Indices) -> Indices:
    """Rank the rows by these columns, the first being the coarsest."""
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
        finer = dense_ranks(table.frame.get_column(name).gather(positions))
        ranks = dense_ranks(pl.Series(ranks * (len(positions) + 1) + finer))
    return ranks


def _check_varies(ranks: Indices, field: str, names: list[str]) -> None:
    if np.ptp(ranks) == 0:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"Every row has the same {field} in {quoted(names[0])}, so none can be held out. "
            f"Name another column, or leave '{field}' out.",
            f"/validation/{field}",
        )
