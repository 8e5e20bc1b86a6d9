"""Read and check the target column, and choose the metric."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tutti.arrays import Vector
from tutti.data.cells import Column
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.metrics.labelled import encode_labels
from tutti.metrics.scores import METRICS
from tutti.planning.rows import SelectedRows
from tutti.schemas.training import LearningTask
from tutti.settings import Limits
from tutti.spec.base import Label, Metric, Task
from tutti.spec.labels import find_class, match_class

# Past this many classes, nearly one for each row, a column is an identifier.
SOME_CLASSES, UNIQUE_SHARE = 20, 0.9
MAX_TARGET = 1e100


@dataclass(frozen=True, eq=False)
class Target:
    """What a job predicts, for each selected row."""

    task: Task
    y: Vector
    """Values, or indices into `classes`. All zeros for anomaly detection."""
    classes: tuple[Label, ...] = ()
    positive: int | None = None

    @property
    def positive_label(self) -> Label | None:
        """The label of the positive class, if there are two classes."""
        return None if self.positive is None else self.classes[self.positive]

    @property
    def counts(self) -> list[int]:
        """Rows in each class; for other tasks, the rows."""
        if self.task != "classification":
            return [len(self.y)]
        return [int(rows) for rows in np.bincount(self.y.astype(np.int64))]


def read_target(
    request: LearningTask, task: Task, table: Table, selected: SelectedRows, limits: Limits
) -> Target:
    """Encode the target for `task`, refusing one that cannot be learned."""
    if task == "anomaly":
        target = _anomaly_target(request, selected)
    else:
        column, cells = _target_cells(request, task, table, selected)
        if task == "regression":
            target = _regression_target(column.name, cells)
        else:
            _check_classes(column, cells, limits)
            target = _classification_target(column, cells, request.positive)
    if request.positive is not None and (task != "classification" or target.positive is None):
        raise TuttiError(
            Code.INVALID_REQUEST,
            "'positive' needs a classification with two classes. Leave it out.",
            "/positive",
        )
    return target


def choose_metric(request: LearningTask, task: Task) -> Metric | None:
    """Return the metric asked for, or else log loss or RMSE. Anomaly detection has none."""
    if request.metric is None:
        return None if task == "anomaly" else "rmse" if task == "regression" else "log_loss"
    if request.metric not in METRICS[task]:
        fix = f"Use one of {listed(METRICS[task], 9)}" if METRICS[task] else "Leave it out"
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The metric '{request.metric}' does not apply to {task}. {fix}.",
            "/metric",
        )
    return request.metric


def positive_notes(request: LearningTask, target: Target) -> list[str]:
    """Return a note on which class is positive, if that was inferred."""
    if target.task != "classification" or target.positive is None or request.positive is not None:
        return []
    return [f"The positive class is {quoted(target.positive_label)}. Set 'positive' to change it."]


def _anomaly_target(request: LearningTask, selected: SelectedRows) -> Target:
    if request.target is not None:
        raise _invalid_target(
            "Anomaly detection has no target. Leave it out, and put its column in 'exclude'."
        )
    return Target("anomaly", np.zeros(len(selected.positions)), (False, True), positive=1)


def _target_cells(
    request: LearningTask, task: Task, table: Table, selected: SelectedRows
) -> tuple[Column, pl.Series]:
    name = request.target
    if name is None:
        raise _invalid_target("Name the column to predict in 'target', or set 'task' to 'anomaly'.")
    column, cells = table.column(name, "/target"), selected.cells(table, name)
    numeric = column.type in ("number", "boolean")
    if column.type == "datetime" or (task == "regression" and not numeric):
        raise _invalid_target(
            f"The target {quoted(name)} is of type {column.type}, which {task} cannot predict. "
            f"Name another column, or upload with types={name}:number or types={name}:category."
        )
    if (cells == cells[0]).all():
        raise _invalid_target(
            f"The target {quoted(name)} has only one value, {quoted(column.label(cells[0]))}, so "
            "there is nothing to learn. It needs at least two classes or values."
        )
    return column, cells


def _check_classes(column: Column, cells: pl.Series, limits: Limits) -> None:
    name, distinct, rows = quoted(column.name), cells.n_unique(), len(cells)
    if distinct == rows > 2 or distinct > max(SOME_CLASSES, UNIQUE_SHARE * rows):
        raise _invalid_target(
            f"The target {name} has {distinct} different values in {rows} rows, as "
            "an identifier does, so no class can be learned. Name a column whose values repeat"
            + (", or set 'task' to 'regression'." if column.type == "number" else ".")
        )
    if distinct > limits.max_classes:
        raise _invalid_target(
            f"The target {name} has {distinct} classes, and the limit is "
            f"{limits.max_classes}. Merge rare classes, or raise TUTTI_MAX_CLASSES."
        )


def _classification_target(column: Column, cells: pl.Series, named: Label | None) -> Target:
    """Encode the classes. Of two, the positive one is the one named, if any."""
    classes, indices = encode_labels(column, cells)
    positive = None
    if len(classes) == 2 and named is not None:
        positive = find_class(named, classes, "/positive")
    elif len(classes) == 2:
        positive = _usual_positive(classes, rarer=int(indices.mean() <= 0.5))
    return Target("classification", indices.astype(np.float64), tuple(classes), positive)


def _usual_positive(classes: list[Label], rarer: int) -> int:
    """Return the index of 1, true or yes in any spelling, or else `rarer`."""
    yes, no = match_class(True, classes), match_class(False, classes)
    # A letter means yes only beside one that means no: Y and N, but not X and Y.
    if yes is None or (no is None and str(classes[yes]).lower() in ("t", "y")):
        return rarer
    return yes


def _regression_target(name: str, cells: pl.Series) -> Target:
    y = cells.cast(pl.Float64).to_numpy(writable=True)
    if np.abs(y).max() > MAX_TARGET:
        raise _invalid_target(
            f"The target {quoted(name)} holds values past {MAX_TARGET:g}, whose squared errors "
            "overflow. Rescale it."
        )
    return Target("regression", y)


def _invalid_target(detail: str) -> TuttiError:
    return TuttiError(Code.INVALID_TARGET, detail, "/target")
