"""Decide whether a job classifies, regresses or detects anomalies."""

import numpy as np
import polars as pl

from tutti.data.cells import Column
from tutti.data.table import Table
from tutti.errors import listed
from tutti.metrics.labelled import encode_labels
from tutti.metrics.scores import METRICS
from tutti.planning.rows import SelectedRows
from tutti.planning.spec_checks import allowed_tasks
from tutti.planning.whole_numbers import (
    MANY_CLASSES,
    columns_to_infer_task,
    looks_like_codes,
    looks_like_counts,
)
from tutti.schemas.training import LearningTask
from tutti.spec.base import Task
from tutti.spec.ensembles import Spec, walk
from tutti.spec.kind import SUPERVISED

FEW_VALUES = 10
# More whole numbers than a few are classes if each is common; more than some, if they are codes.
SOME_VALUES, COMMON_ROWS = 20, 5
BINARY_FIELDS = ("positive", "costs", "min_precision")


def infer_task(
    request: LearningTask, spec: Spec, table: Table, selected: SelectedRows
) -> tuple[Task, list[str]]:
    """Return the task, with a note if it was a close call.

    The target decides. The spec and the metric count only where the target could be either:
    otherwise naive Bayes on prices would make a class of each price, and not be refused.
    """
    if request.task is not None:
        return request.task, []
    if request.target is None:
        detects = any(allowed_tasks(inner) == {"anomaly"} for _, inner in walk(spec))
        return "anomaly" if detects else "classification", []
    column = table.column(request.target, "/target")
    if column.type != "number":
        return "classification", []
    features = [
        selected.cells(table, name) for name in columns_to_infer_task(request, table.columns)
    ]
    cells = selected.cells(table, column.name)
    # Whoever sends a few numbers as text means labels, unless the request says otherwise.
    implied = _implied(request, spec) or ("classification" if column.quoted else None)
    return _of_numbers(column, cells, features, implied)


def _implied(request: LearningTask, spec: Spec) -> Task | None:
    """Return the one task that the spec and the other fields allow, if there is just one."""
    possible = set(SUPERVISED).intersection(*(allowed_tasks(inner) for _, inner in walk(spec)))
    if request.metric is not None:
        possible = {task for task in possible if request.metric in METRICS[task]}
    if any(getattr(request, field, None) is not None for field in BINARY_FIELDS):
        possible &= {"classification"}
    return possible.pop() if len(possible) == 1 else None


def _of_numbers(
    column: Column, cells: pl.Series, features: list[pl.Series], implied: Task | None
) -> tuple[Task, list[str]]:
    """Decide whether a numeric target holds class labels or amounts."""
    y = cells.cast(pl.Float64).to_numpy()
    values, rows = np.unique(y, return_counts=True)
    if len(values) <= 2:
        return "classification", []
    repeats = len(values) <= FEW_VALUES and rows.mean() >= 2
    counts = column.whole and looks_like_counts(column.name, values, rows)
    codes = (
        column.whole
        and len(values) in MANY_CLASSES
        and rows.mean() >= COMMON_ROWS
        and looks_like_codes(column.name, y, features)
    )
    if not (column.whole and (repeats or codes or rows.min() >= COMMON_ROWS)):
        return implied if implied and repeats else "regression", []
    amounts = counts or (len(values) > SOME_VALUES and not codes)
    if implied == "regression" or (implied is None and amounts):
        note = (
            f"The target's {len(values)} whole values are taken as amounts. "
            "If they are classes, set 'task' to 'classification'."
        )
        return "regression", [note]
    note = (
        f"The target's values {listed(encode_labels(column, cells)[0])} are taken as classes. "
        "If they are amounts, set 'task' to 'regression'."
    )
    return "classification", [note]
