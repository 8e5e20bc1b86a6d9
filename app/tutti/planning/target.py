"""What is to be predicted: the classes or values, and the metric."""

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
from tutti.spec.labels import find_class

# Past this many classes, nearly one for each row, a column is an identifier.
SOME_CLASSES, UNIQUE_SHARE = 20, 0.9
LARGEST_VALUE = 1e100


@dataclass(frozen=True, eq=False)
class Target:
    task: Task
    y: Vector
    classes: tuple[Label, ...] = ()
    positive: int | None = None

    @property
    def counts(self) -> list[int]:
        """Rows in each class; for other tasks, the rows."""
        if self.task != "classification":
            return [len(self.y)]
        return [int(rows) for rows in np.bincount(self.y.astype(np.int64))]


def read_target(
    question: LearningTask, task: Task, table: Table, used: SelectedRows, limits: Limits
) -> Target:
    if task == "anomaly":
        target = _no_target(question, used)
    else:
        column, cells = _target_cells(question, task, table, used)
        if task == "regression":
            target = _values(column.name, cells)
        else:
            _check_classes(column, cells, limits)
            target = _classes(column, cells, question.positive)
    if question.positive is not None and (task != "classification" or target.positive is None):
        raise TuttiError(
            Code.INVALID_REQUEST,
            "'positive' needs a classification with two classes. Leave it out.",
            "/positive",
        )
    return target


def choose_metric(question: LearningTask, task: Task) -> Metric | None:
    if question.metric is None:
        return None if task == "anomaly" else "rmse" if task == "regression" else "log_loss"
    if question.metric not in METRICS[task]:
        fix = f"Use one of {listed(METRICS[task], 9)}" if METRICS[task] else "Leave it out"
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The metric '{question.metric}' does not apply to {task}. {fix}.",
            "/metric",
        )
    return question.metric


def _no_target(question: LearningTask, used: SelectedRows) -> Target:
    if question.target is not None:
        raise _unfit(
            "Anomaly detection has no target. Leave it out, and put its column in 'exclude'."
        )
    return Target("anomaly", np.zeros(len(used.positions)), (False, True), positive=1)


def _target_cells(
    question: LearningTask, task: Task, table: Table, used: SelectedRows
) -> tuple[Column, pl.Series]:
    name = question.target
    if name is None:
        raise _unfit("Name the column to predict in 'target', or set 'task' to 'anomaly'.")
    column, cells = table.column(name, "/target"), used.cells(table, name)
    if column.type == "datetime" or (task == "regression" and column.type in ("category", "text")):
        raise _unfit(
            f"The target {quoted(name)} is of type {column.type}, which {task} cannot predict. "
            f"Name another column, or upload with types={name}:number or types={name}:category."
        )
    if (cells == cells[0]).all():
        raise _unfit(
            f"The target {quoted(name)} has only one value, {quoted(column.label(cells[0]))}, so "
            "there is nothing to learn. It needs at least two classes or values."
        )
    return column, cells


def _check_classes(column: Column, cells: pl.Series, limits: Limits) -> None:
    name, distinct, rows = quoted(column.name), cells.n_unique(), len(cells)
    if distinct == rows > 2 or distinct > max(SOME_CLASSES, UNIQUE_SHARE * rows):
        raise _unfit(
            f"The target {name} has {distinct} different values in {rows} rows, as "
            "an identifier does, so no class can be learned. Name a column whose values repeat"
            + (", or set 'task' to 'regression'." if column.type == "number" else ".")
        )
    if distinct > limits.max_classes:
        raise _unfit(
            f"The target {name} has {distinct} classes, and the limit is "
            f"{limits.max_classes}. Merge rare classes, or raise TUTTI_MAX_CLASSES."
        )


def _classes(column: Column, cells: pl.Series, named: Label | None) -> Target:
    """Of two classes, the positive one is the one named, or else the rarer."""
    classes, places = encode_labels(column, cells)
    positive = None
    if len(classes) == 2:
        rarer = int(places.mean() <= 0.5)
        positive = rarer if named is None else find_class(named, classes, "/positive")
    return Target("classification", places.astype(np.float64), tuple(classes), positive)


def _values(name: str, cells: pl.Series) -> Target:
    y = cells.cast(pl.Float64).to_numpy(writable=True)
    if np.abs(y).max() > LARGEST_VALUE:
        raise _unfit(
            f"The target {quoted(name)} holds values past {LARGEST_VALUE:g}, whose squared errors "
            "overflow. Rescale it."
        )
    return Target("regression", y)


def _unfit(detail: str) -> TuttiError:
    return TuttiError(Code.INVALID_TARGET, detail, "/target")
