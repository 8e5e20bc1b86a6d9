"""Decide whether a job classifies, regresses or detects anomalies."""

import polars as pl

from tutti.data.cells import Column
from tutti.data.table import Table
from tutti.errors import listed
from tutti.metrics.labelled import encode_labels
from tutti.metrics.scores import METRICS
from tutti.planning.rows import SelectedRows
from tutti.planning.spec_checks import allowed_tasks
from tutti.schemas.training import LearningTask
from tutti.spec.base import Task
from tutti.spec.ensembles import Spec, walk
from tutti.spec.kind import SUPERVISED

FEW_VALUES = 10
# More whole numbers than a few are classes only if each is common: counts have thin tails.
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
    return _of_numbers(column, selected.cells(table, column.name), _implied(request, spec))


def _implied(request: LearningTask, spec: Spec) -> Task | None:
    """Return the one task that the spec and the other fields allow, if there is just one."""
    possible = set(SUPERVISED).intersection(*(allowed_tasks(inner) for _, inner in walk(spec)))
    if request.metric is not None:
        possible = {task for task in possible if request.metric in METRICS[task]}
    if any(getattr(request, field, None) is not None for field in BINARY_FIELDS):
        possible &= {"classification"}
    return possible.pop() if len(possible) == 1 else None


def _of_numbers(column: Column, cells: pl.Series, implied: Task | None) -> tuple[Task, list[str]]:
    """Decide whether a numeric target holds class labels or amounts."""
    counts = cells.unique_counts().to_numpy()
    if len(counts) <= 2:
        return "classification", []
    repeats = len(counts) <= FEW_VALUES and counts.mean() >= 2
    like_labels = column.whole and (repeats or counts.min() >= COMMON_ROWS)
    if not like_labels:
        return implied if implied and repeats else "regression", []
    if implied == "regression" or (implied is None and len(counts) > SOME_VALUES):
        note = (
            f"The target's {len(counts)} whole values are taken as amounts. "
            "If they are classes, set 'task' to 'classification'."
        )
        return "regression", [note]
    note = (
        f"The target's values {listed(encode_labels(column, cells)[0])} are taken as classes. "
        "If they are amounts, set 'task' to 'regression'."
    )
    return "classification", [note]
