"""Check that a job's `monotone`, `exposure` and `quantiles` suit its table, target and spec."""

import numpy as np

from tutti.data.table import Table
from tutti.errors import Code, TuttiError, json_pointer, quoted
from tutti.planning.features import other_roles
from tutti.planning.rows import SelectedRows
from tutti.planning.target import MAX_TARGET, Target
from tutti.schemas.training import TrainingRequest
from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Spec, walk
from tutti.spec.kind import Requirement

REGRESSION_ONLY: tuple[Requirement, ...] = ("exposure", "quantiles")
ORDERED_TYPES = ("number", "boolean", "datetime")

REASONS = {
    ("learner", "monotone"): "its fit takes no monotone constraints",
    ("learner", "quantiles"): "it cannot be fitted under the quantile loss",
    ("meta", "monotone"): "what it fits on top of its members takes no monotone constraints",
    ("meta", "quantiles"): "what it fits on top of its members is not fitted to quantiles",
}
"""Why a kind that Tutti fits cannot keep a requirement, by the kind's role."""
MADE_ELSEWHERE = "its predictions are not fitted by this job"


def with_implied_task(request: TrainingRequest) -> TrainingRequest:
    """Return the request as a regression if it needs one, even where its target is only 0 or 1."""
    for field in REGRESSION_ONLY:
        if getattr(request, field) is None:
            continue
        if request.task not in (None, "regression"):
            detail = f"'{field}' needs a regression, but the task is {request.task}."
            raise _invalid(f"{detail} Leave one of them out.", f"/{field}")
        request = request.model_copy(update={"task": "regression"})
    return request


def check_requirements(
    request: TrainingRequest, table: Table, selected: SelectedRows, target: Target
) -> None:
    """Refuse a requirement that means nothing here, or that some part of the spec cannot keep."""
    if request.monotone:
        _check_monotone(request, table, target)
    if request.exposure is not None:
        _check_exposure(request, request.exposure, table, selected, target)
    for requirement in ("monotone", *REGRESSION_ONLY):
        if getattr(request, requirement):
            for pointer, part in walk(request.ensemble):
                _check_kept(requirement, part, pointer)


def _check_monotone(request: TrainingRequest, table: Table, target: Target) -> None:
    if target.task == "anomaly" or len(target.classes) > 2:
        found = "no target" if target.task == "anomaly" else f"{len(target.classes)} classes"
        raise _invalid(
            f"'monotone' needs a regression or two classes, but this job has {found}. "
            "Leave it out.",
            "/monotone",
        )
    roles = other_roles(request, request.ensemble)
    for name in request.monotone or ():
        pointer = json_pointer("monotone", name)
        column = table.column(name, pointer)
        if name in roles:
            found = f"is {roles[name]}"
        elif name in request.exclude or name not in (request.features or [name]):
            found = "is not among the features"
        elif column.type not in ORDERED_TYPES:
            found = f"is of type {column.type}, which has no order"
        else:
            continue
        detail = f"Column {quoted(name)} {found}, so it cannot be constrained."
        raise _invalid(f"{detail} Name a feature of numbers, dates or booleans.", pointer)


def _check_exposure(
    request: TrainingRequest, name: str, table: Table, selected: SelectedRows, target: Target
) -> None:
    if name in (request.target, request.weight):
        role = "the target" if name == request.target else "the row weight"
        raise _invalid(
            f"Column {quoted(name)} is {role}, so it cannot be the exposure too, which already "
            "weights the rows. Leave one of them out.",
            "/exposure",
        )
    if (np.abs(target.y) / MAX_TARGET > selected.cells(table, name).to_numpy()).any():
        detail = f"The target over the exposure {quoted(name)} passes {MAX_TARGET:g}. Rescale them."
        raise _invalid(detail, "/exposure")


def _check_kept(requirement: Requirement, spec: Spec, pointer: str) -> None:
    if requirement not in spec.traits.keeps:
        reason = REASONS.get((spec.traits.role, requirement), MADE_ELSEWHERE)
        fix = "Use 'auto' or 'gradient_boosting', alone or in a vote, blend or bagging."
    elif requirement == "quantiles" and _names_other_loss(spec):
        reason = "it names a loss or a quantile of its own"
        fix = "Leave its 'loss' and 'quantile' out."
    else:
        return
    named = f"'{spec.kind}'" if spec.name is None else f"{quoted(spec.name)} ({spec.kind})"
    subject = "The spec" if pointer == "/ensemble" else "The member"
    detail = f"{subject} {named} cannot keep '{requirement}': {reason}. {fix}"
    raise TuttiError(Code.INVALID_SPEC, detail, pointer)


def _names_other_loss(spec: Spec) -> bool:
    """The median's own loss is allowed, so that a resolved spec can be submitted again."""
    return isinstance(spec, GradientBoosting) and (
        spec.loss not in (None, "quantile") or spec.quantile != 0.5
    )


def _invalid(detail: str, pointer: str) -> TuttiError:
    return TuttiError(Code.INVALID_REQUEST, detail, pointer)
