"""A request, with everything that it left open decided."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from tutti.arrays import Indices
from tutti.errors import Code, TuttiError
from tutti.plan.borrowing import Versions, borrow, pin_versions
from tutti.plan.features import choose_features
from tutti.plan.given import GivenColumns
from tutti.plan.rows import Rows, choose_rows
from tutti.plan.specs import check_fit, check_size
from tutti.plan.target import Target, choose_metric, read_target
from tutti.plan.task import infer_task
from tutti.plan.validation import Scheme, choose_scheme, fold_notes
from tutti.runtime.model import Model
from tutti.settings import Limits
from tutti.spec.base import Label, Task
from tutti.spec.ensembles import Auto, ColumnMember, Spec, VersionMember, walk
from tutti.spec.training import Question, TrainingRequest
from tutti.tables import Table

Q = TypeVar("Q", bound=Question)
Q_co = TypeVar("Q_co", bound=Question, covariant=True)

AUTO_SECONDS = 60.0


@dataclass(frozen=True, eq=False)
class Plan(Generic[Q_co]):
    question: Q_co
    """With the task, the metric and members' versions written out."""
    spec: Spec
    used: Rows
    target: Target
    features: tuple[str, ...]
    scheme: Scheme
    borrowed: Mapping[str, GivenColumns | Model]
    notes: tuple[str, ...]

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.target.classes

    @property
    def rows(self) -> Indices:
        return self.used.positions


def decisive_columns(request: Question) -> list[str] | None:
    """The columns whose cells a plan reads; None where it needs them all."""
    specs = [spec for _, spec in walk(getattr(request, "ensemble", None) or Auto())]
    if any(isinstance(spec, VersionMember) for spec in specs):
        return None
    names = [request.target, request.weight, request.validation.group]
    names += request.validation.time_columns
    names += [name for spec in specs if isinstance(spec, ColumnMember) for name in spec.columns]
    # With no column to read, the frame would not even tell how many rows there are.
    return [name for name in dict.fromkeys(names) if name is not None] or None


def resolve(question: Q, table: Table, limits: Limits, spec: Spec, versions: Versions) -> Plan[Q]:
    check_size(spec, limits)
    spec = pin_versions(spec, versions)
    used = choose_rows(question, table)
    task, guessed = infer_task(question, spec, table, used)
    target = read_target(question, task, table, used, limits)
    features, left_out = choose_features(question, spec, table)
    check_fit(spec, target, len(features))
    scheme = choose_scheme(question.validation, len(used.positions))
    borrowed, remarks = borrow(question, spec, table, used, target, versions)
    adapted = () if question.validation.method == "none" else fold_notes(scheme, used, target)
    question = question.model_copy(update={"task": task, "metric": choose_metric(question, task)})
    notes = (*used.notes, *guessed, *left_out, *adapted, *remarks)
    return Plan(question, spec, used, target, features, scheme, borrowed, notes)


def resolve_training(
    request: TrainingRequest, table: Table, limits: Limits, versions: Versions
) -> Plan[TrainingRequest]:
    plan = resolve(request, table, limits, request.ensemble, versions)
    for field in ("costs", "min_precision"):
        if getattr(request, field) is not None:
            _check_threshold(field, plan)
    searches = any(isinstance(spec, Auto) for _, spec in walk(plan.spec))
    seconds = request.time_limit or (AUTO_SECONDS if searches else None)
    pinned = plan.question.model_copy(update={"ensemble": plan.spec, "time_limit": seconds})
    return replace(plan, question=pinned)


def _check_threshold(field: str, plan: Plan[TrainingRequest]) -> None:
    if plan.task != "classification" or len(plan.classes) != 2:
        fault = "needs a classification with two classes. Leave it out"
    elif plan.question.validation.method == "none":
        fault = (
            "needs held-out predictions, which validation 'none' gives up. Leave one of them out"
        )
    else:
        return
    raise TuttiError(
        Code.INVALID_REQUEST, f"'{field}' picks a threshold, so it {fault}.", f"/{field}"
    )
