"""Which columns a job learns from."""

from collections import defaultdict

import numpy as np
import polars as pl

from tutti.data.cells import Column
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.planning.rows import SelectedRows
from tutti.planning.structure import is_time
from tutti.planning.target import Target
from tutti.schemas.training import LearningTask
from tutti.spec.ensembles import Spec, Temporal, learners_in, walk
from tutti.spec.external import ColumnMember

MIN_COUNTED_ROWS = 30
SORTED_CHANGES = 0.1
"""Rows are sorted by class if it changes at most this share as often as in shuffled rows."""


def select_feature_columns(
    request: LearningTask, spec: Spec, table: Table, selected: SelectedRows, target: Target
) -> tuple[tuple[str, ...], list[str]]:
    """Return the features in the table's order, and a note for each reason that left some out."""
    for field in ("features", "exclude"):
        for index, name in enumerate(getattr(request, field) or []):
            table.column(name, f"/{field}/{index}")
    roles = other_roles(request, spec)
    for index, name in enumerate(request.features or []):
        if name in roles:
            raise TuttiError(
                Code.INVALID_REQUEST,
                f"Column {quoted(name)} is {roles[name]}, so it cannot be a feature too. "
                "Take it out of 'features'.",
                f"/features/{index}",
            )
    if all(leaf.traits.role == "external" for leaf in learners_in(spec)):
        return (), []

    named, excluded = set(request.features or []), {*roles, *request.exclude}
    features, left_out = [], defaultdict(list)
    for column in table.columns:
        if column.name in excluded or (named and column.name not in named):
            continue
        if reason := _reason_to_leave_out(column, asked_for=bool(named)):
            left_out[reason].append(column.name)
        else:
            features.append(column.name)
    counters = [name for name in features if _counts_sorted_rows(name, table, selected, target)]
    if not named and 0 < len(counters) < len(features):
        left_out["a row number in a table that is sorted by the target"] = counters
        features = [name for name in features if name not in counters]
    notes = [f"Left out as {reason}: {listed(names, 20)}." for reason, names in left_out.items()]
    if not features:
        raise TuttiError(
            Code.INVALID_REQUEST,
            " ".join(["No column is left to learn from.", *notes, "Name some in 'features'."]),
            "/features",
        )
    _check_times_are_features(spec, features, table)
    return tuple(features), notes


def _check_times_are_features(spec: Spec, features: list[str], table: Table) -> None:
    for pointer, part in walk(spec):
        if isinstance(part, Temporal):
            column = table.column(part.time, f"{pointer}/time")
            if column.name not in features or column.type not in ("datetime", "number"):
                raise TuttiError(
                    Code.INVALID_SPEC,
                    f"The 'time' of a '{part.kind}' must be a feature that holds dates or numbers, "
                    f"and {quoted(part.time)} is not. Name another, or add it to 'features'.",
                    f"{pointer}/time",
                )


def other_roles(request: LearningTask, spec: Spec) -> dict[str, str]:
    """Return the columns that cannot be features, each with what it is used for."""
    members = (inner for _, inner in walk(spec) if isinstance(inner, ColumnMember))
    roles = {name: "a member's prediction" for member in members for name in member.columns}
    for name, role in (
        (request.validation.group, "the group"),
        (getattr(request, "exposure", None), "the exposure"),
        (request.weight, "the row weight"),
        (request.target, "the target"),
    ):
        if name is not None:
            roles[name] = role
    return roles


def _reason_to_leave_out(column: Column, *, asked_for: bool) -> str | None:
    if column.distinct == 0:
        return "empty"
    if column.distinct == 1 and column.missing == 0:
        return "constant"
    return "an identifier" if column.identifier and not asked_for else None


def _counts_sorted_rows(name: str, table: Table, selected: SelectedRows, target: Target) -> bool:
    """Return whether a column numbers rows that were sorted by the target, and so gives it away."""
    column, y = table.column(name), target.y
    unique = column.distinct == table.frame.height and len(y) >= MIN_COUNTED_ROWS
    # A submission is checked without the features' cells. The worker plans again with them.
    if not (unique and column.whole and name in table.frame.columns) or is_time(column):
        return False
    numbers = table.frame.get_column(name).cast(pl.Float64).to_numpy()
    if not np.ptp(numbers) < 2 * len(numbers) or target.task == "anomaly":
        return False
    steps = np.diff(y[np.argsort(numbers[selected.positions])])
    if target.task == "regression":
        # The gaps between sorted values are erratic, whereas a real relation climbs smoothly.
        smooth = np.median(np.abs(np.diff(steps))) < np.median(np.abs(steps)) / 2
        return bool((steps >= 0).all() or (steps <= 0).all()) and not smooth
    changes_if_shuffled = len(y) - np.square(target.counts).sum() / len(y)
    return bool(np.count_nonzero(steps) <= SORTED_CHANGES * changes_if_shuffled)
