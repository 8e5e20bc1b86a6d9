"""Which columns a job learns from."""

from collections import defaultdict

from tutti.data.cells import Column
from tutti.data.encoding import Encoder
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.schemas.training import LearningTask
from tutti.spec.ensembles import ColumnMember, Spec, learners_in, walk


def select_feature_columns(
    request: LearningTask, spec: Spec, table: Table
) -> tuple[tuple[str, ...], list[str]]:
    """Return the features in the table's order, and a note for each reason that left some out."""
    for field in ("features", "exclude"):
        for index, name in enumerate(getattr(request, field) or []):
            table.column(name, f"/{field}/{index}")
    roles = _other_roles(request, spec)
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
        if reason := _reason_to_leave_out(column, request, table, asked_for=bool(named)):
            left_out[reason].append(column.name)
        else:
            features.append(column.name)
    notes = [f"Left out as {reason}: {listed(names, 20)}." for reason, names in left_out.items()]
    if not features:
        raise TuttiError(
            Code.INVALID_REQUEST,
            " ".join(["No column is left to learn from.", *notes, "Name some in 'features'."]),
            "/features",
        )
    return tuple(features), notes


def _other_roles(request: LearningTask, spec: Spec) -> dict[str, str]:
    """Return the columns that cannot be features, each with what it is used for."""
    members = (inner for _, inner in walk(spec) if isinstance(inner, ColumnMember))
    roles = {name: "a member's prediction" for member in members for name in member.columns}
    for name, role in (
        (request.validation.group, "the group"),
        (request.weight, "the row weight"),
        (request.target, "the target"),
    ):
        if name is not None:
            roles[name] = role
    return roles


def _reason_to_leave_out(
    column: Column, request: LearningTask, table: Table, *, asked_for: bool
) -> str | None:
    if column.distinct == 0:
        return "empty"
    if column.distinct == 1 and column.missing == 0:
        return "constant"
    if column.type == "datetime" and column.name in request.validation.time_columns:
        calendar = Encoder.fit(table, [column.name], calendar_only=[column.name])
        return None if calendar.features else "the time, with no cyclical part"
    if asked_for:
        return None
    # Finer parts of a time, such as the month after the year, are cyclical.
    if column.type == "number" and column.name in request.validation.time_columns[:1]:
        return "the time, which later rows will lie beyond"
    return "an identifier" if column.identifier else None
