"""Check that a spec suits the task, the table and the limits."""

import json
from collections import Counter
from collections.abc import Iterator
from collections.abc import Set as AbstractSet

from tutti.errors import Code, TuttiError, quoted
from tutti.model.model import RULES_BY_TASK
from tutti.planning.target import Target
from tutti.settings import Limits
from tutti.spec.base import Task, resolve_count
from tutti.spec.ensembles import (
    Bagging,
    HeterogeneousEnsemble,
    LearnedEnsemble,
    Spec,
    children,
    walk,
)
from tutti.spec.kind import ANY_TASK
from tutti.spec.labels import find_class
from tutti.spec.learners import Svm

DEPENDENT_FIELDS: dict[str, dict[str, tuple[str, object]]] = {
    "gradient_boosting": {
        "quantile": ("loss", "quantile"),
        "tweedie_power": ("loss", "tweedie"),
        "validation_fraction": ("early_stopping", True),
        "n_iter_no_change": ("early_stopping", True),
    },
    "svm": {"gamma": ("kernel", "rbf")},
    "blending": {"pooling": ("combine", "average"), "calibrate": ("combine", "average")},
}
"""By kind, the fields that have an effect only while another field has a given value."""

CLASSIFICATION_FIELDS = {"blending": "calibrate", "linear": "max_iter"}
"""By kind, a field that regression ignores."""

LOSS_TARGETS = {"poisson": "counts", "tweedie": "amounts of 0 or more", "gamma": "positive amounts"}


def allowed_tasks(spec: Spec) -> frozenset[Task]:
    """Return the tasks that a spec's kind and its own fields allow."""
    return ANY_TASK.intersection(*(tasks for _, tasks in _task_constraints(spec)))


def _task_constraints(spec: Spec) -> Iterator[tuple[str, AbstractSet[Task]]]:
    """Yield each field that narrows the task, with the tasks that it allows."""
    yield "kind", spec.traits.tasks
    for field in ("class_weight", "balance"):
        if getattr(spec, field, None):
            yield field, {"classification"}
    if getattr(spec, "pooling", None) == "product":
        yield "pooling", {"classification"}
    if rule := getattr(spec, "combine", None):
        yield "combine", {task for task in ANY_TASK if rule in RULES_BY_TASK[task]}
    if criterion := getattr(spec, "criterion", None):
        yield "criterion", {"classification" if criterion == "gini" else "regression"}
    if isinstance(spec, Svm) and _is_set(spec, "epsilon"):
        yield "epsilon", {"regression"}
    if loss := getattr(spec, "loss", None):
        yield "loss", {"classification" if loss == "log_loss" else "regression"}


def check_spec_size(spec: Spec, limits: Limits) -> None:
    """Refuse a spec that nests too deeply, or has too many members in all."""
    for amount, limit, what, setting in (
        (_depth(spec), limits.max_spec_depth, "levels", "TUTTI_MAX_SPEC_DEPTH"),
        (_count_members(spec), limits.max_members, "members in all", "TUTTI_MAX_MEMBERS"),
    ):
        if amount > limit:
            raise _invalid_spec(
                f"The spec has {amount:,} {what}, and the limit is {limit:,}. "
                f"Make it smaller, or raise {setting}.",
                "/ensemble",
            )


def _depth(spec: Spec) -> int:
    return 1 + max((_depth(child) for _, child in children(spec)), default=0)


def _count_members(spec: Spec) -> int:
    inner = [_count_members(child) for _, child in children(spec)] or [1]
    if isinstance(spec, HeterogeneousEnsemble):
        return sum(inner)
    return getattr(spec, "n_estimators", 1) * max(inner)


def check_spec_suits_data(spec: Spec, target: Target, features: int) -> None:
    """Refuse a spec with any part that cannot be fitted to this target and this many features."""
    for pointer, inner in walk(spec):
        for field, tasks in _task_constraints(inner):
            if target.task not in tasks:
                raise _invalid_spec(
                    f"The {field} {quoted(getattr(inner, field))} is for "
                    f"{' or '.join(sorted(tasks))}, but the task is {target.task}. "
                    "Change the spec, the 'task' or the 'target'.",
                    f"{pointer}/{field}",
                )
        _check_dependent_fields(inner, pointer)
        _check_position(inner, pointer)
        _check_against_target(inner, target, pointer)
    check_size_limits(spec, len(target.y), features, target, "/ensemble")


def _check_dependent_fields(spec: Spec, pointer: str) -> None:
    """Refuse a field that would be ignored. The spec itself allows it, so stored versions load."""
    for field, (other, needed) in DEPENDENT_FIELDS.get(spec.kind, {}).items():
        if _is_set(spec, field) and getattr(spec, other) != needed:
            raise _invalid_spec(
                f"'{field}' has no effect unless '{other}' is {json.dumps(needed)}. "
                f"Set that, or leave '{field}' out.",
                f"{pointer}/{field}",
            )


def ignored_field_notes(spec: Spec, task: Task) -> list[str]:
    """Name the fields that are set but that regression ignores.

    They are not refused, since stored regression versions have them in their resolved specs.
    """
    return [
        f"The field '{field}' of '{kind}' has no effect in regression."
        for kind, field in CLASSIFICATION_FIELDS.items()
        if task == "regression"
        and any(part.kind == kind and _is_set(part, field) for _, part in walk(spec))
    ]


def _is_set(spec: Spec, field: str) -> bool:
    """Return whether a field differs from its default, since a resolved spec lists every field."""
    return bool(getattr(spec, field) != type(spec).model_fields[field].default)


def _check_position(spec: Spec, pointer: str) -> None:
    steps = pointer.split("/")
    if spec.traits.role == "external" and (steps[-2] != "members" or "meta" in steps):
        raise _invalid_spec(
            f"A '{spec.kind}' can only be among the 'members' of a vote, blend or stack that reads "
            'the table. Wrap it in {"kind": "voting", "members": [...]}.',
            pointer,
        )
    if isinstance(spec, HeterogeneousEnsemble):
        names = Counter(member.name for member in spec.members if member.name is not None)
        for name, uses in names.most_common(1):
            if uses > 1:
                detail = f"{uses} members are named {quoted(name)}. Give each its own name."
                raise _invalid_spec(detail, f"{pointer}/members")


def _check_against_target(spec: Spec, target: Target, pointer: str) -> None:
    weights = getattr(spec, "class_weight", None)
    for label in weights if isinstance(weights, dict) else ():
        find_class(label, target.classes, f"{pointer}/class_weight")
    loss = getattr(spec, "loss", None)
    if loss in LOSS_TARGETS and (target.y.min() <= 0 if loss == "gamma" else target.y.min() < 0):
        raise _invalid_spec(
            f"The loss '{loss}' is for {LOSS_TARGETS[loss]}, but the target goes down to "
            f"{target.y.min():g}. Use 'squared_error' or 'huber'.",
            f"{pointer}/loss",
        )


def check_size_limits(spec: Spec, rows: int, features: int, target: Target, pointer: str) -> None:
    """Refuse a learner that cannot cope with the most rows and features that one fit is given."""
    for limit in spec.size_limits(rows, features, len(target.classes)):
        if limit.amount > limit.maximum:
            raise _invalid_spec(
                f"The learner '{spec.kind}' copes with at most {limit.maximum:,} {limit.unit}, "
                f"but here it would have {limit.amount:,}. {limit.fix}",
                pointer,
            )
    if isinstance(spec, Bagging):
        strata = len(target.classes) if spec.balance else 1
        stratum = min(target.counts) if spec.balance else rows
        rows = min(rows, strata * resolve_count(spec.max_samples, stratum))
        features = resolve_count(spec.max_features, features)
    elif isinstance(spec, LearnedEnsemble):
        rows = resolve_count(spec.max_samples, rows)
    for step, child in children(spec):
        check_size_limits(child, rows, features, target, pointer + step)


def _invalid_spec(detail: str, pointer: str) -> TuttiError:
    return TuttiError(Code.INVALID_SPEC, detail, pointer)
