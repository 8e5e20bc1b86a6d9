"""What is to be predicted: the task, the classes and the metric."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tutti.arrays import Vector
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.plan.rows import Rows
from tutti.plan.specs import tasks_of
from tutti.runtime.labelled import classes_of
from tutti.runtime.metrics import METRICS
from tutti.settings import Limits
from tutti.spec.base import Label, Metric, Task
from tutti.spec.ensembles import Spec, walk
from tutti.spec.labels import find_class
from tutti.spec.training import Question
from tutti.tables import Table

FEW_VALUES = 10
# More whole numbers than a few are classes only if each is common: counts have thin tails.
SOME_VALUES, COMMON_ROWS = 20, 5
LARGEST_VALUE = 1e100


@dataclass(frozen=True, eq=False)
class Target:
    task: Task
    y: Vector
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    notes: tuple[str, ...] = ()

    @property
    def counts(self) -> list[int]:
        """Rows in each class; for other tasks, the rows."""
        if self.task != "classification":
            return [len(self.y)]
        return [int(rows) for rows in np.bincount(self.y.astype(np.int64))]


def infer_task(question: Question, spec: Spec, table: Table, used: Rows) -> Task:
    if question.task is not None:
        return question.task
    possible = set(METRICS).intersection(*(tasks_of(inner) for _, inner in walk(spec)))
    if question.target is None:
        detects = any(tasks_of(inner) == {"anomaly"} for _, inner in walk(spec))
        return "anomaly" if detects else "classification"
    column = table.column(question.target, "/target")
    if column.type != "number":
        return "classification"
    if question.metric is not None:
        possible = {task for task in possible if question.metric in METRICS[task]}
    if any(getattr(question, f, None) is not None for f in ("positive", "costs", "min_precision")):
        possible &= {"classification"}
    if len(possible - {"anomaly"}) == 1:
        return (possible - {"anomaly"}).pop()
    if column.distinct > SOME_VALUES:
        return "regression"
    counts = used.cells(table, column.name).unique_counts().to_numpy()
    repeats = len(counts) <= FEW_VALUES and counts.mean() >= 2
    like_labels = len(counts) <= 2 or (column.whole and (repeats or counts.min() >= COMMON_ROWS))
    return "classification" if like_labels else "regression"


def read_target(question: Question, task: Task, table: Table, used: Rows, limits: Limits) -> Target:
    name = question.target
    if task == "anomaly":
        if name is not None:
            raise _unfit(
                "Anomaly detection has no target. Leave it out, and put its column in 'exclude'."
            )
        _refuse_positive(question)
        return Target(task, np.zeros(len(used.positions)), (False, True), 1)
    if name is None:
        raise _unfit("Name the column to predict in 'target', or set 'task' to 'anomaly'.")
    column, cells = table.column(name, "/target"), used.cells(table, name)
    if column.type == "datetime" or (task == "regression" and column.type in ("category", "text")):
        raise _unfit(
            f"The target {quoted(name)} is of type {column.type}, which {task} cannot predict. "
            f"Name another column, or upload with types={name}:number or types={name}:category."
        )
    distinct = cells.n_unique()
    if distinct == 1:
        raise _unfit(
            f"The target {quoted(name)} has only one value, {quoted(column.label(cells[0]))}, so "
            "there is nothing to learn. It needs at least two classes or values."
        )
    if task == "regression":
        _refuse_positive(question)
        return _values(name, cells)
    if distinct == len(cells) > 2 or distinct > max(SOME_VALUES, 0.9 * len(cells)):
        raise _unfit(
            f"The target {quoted(name)} has {distinct} different values in {len(cells)} rows, as "
            "an identifier does, so no class can be learned. Name a column whose values repeat"
            + (", or set 'task' to 'regression'." if column.type == "number" else ".")
        )
    if distinct > limits.max_classes:
        raise _unfit(
            f"The target {quoted(name)} has {distinct} classes, and the limit is "
            f"{limits.max_classes}. Merge rare classes, or raise TUTTI_MAX_CLASSES."
        )
    classes, places = classes_of(column, cells)
    positive = None
    if len(classes) > 2:
        _refuse_positive(question)
    elif question.positive is not None:
        positive = find_class(question.positive, classes, "/positive")
    else:
        positive = int(places.mean() <= 0.5)
    guessed = question.task is None and column.type == "number" and len(classes) > 2
    note = (
        f"The target's values {listed(classes)} are taken as classes. "
        "If they are amounts, set 'task' to 'regression'."
    )
    return Target(task, places.astype(np.float64), tuple(classes), positive, (note,) * guessed)


def choose_metric(question: Question, task: Task) -> Metric | None:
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


def _values(name: str, cells: pl.Series) -> Target:
    y = cells.cast(pl.Float64).to_numpy(writable=True)
    if np.abs(y).max() > LARGEST_VALUE:
        raise _unfit(
            f"The target {quoted(name)} holds values past {LARGEST_VALUE:g}, whose squared errors "
            "overflow. Rescale it."
        )
    return Target("regression", y)


def _refuse_positive(question: Question) -> None:
    if question.positive is not None:
        raise TuttiError(
            Code.INVALID_REQUEST,
            "'positive' needs a classification with two classes. Leave it out.",
            "/positive",
        )


def _unfit(detail: str) -> TuttiError:
    return TuttiError(Code.INVALID_TARGET, detail, "/target")
