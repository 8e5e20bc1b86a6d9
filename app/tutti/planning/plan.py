"""A request, with everything that it left open decided."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from tutti.arrays import Indices
from tutti.data.table import Table
from tutti.errors import Code, TuttiError
from tutti.model.model import Model
from tutti.planning.column_members import PredictionColumns
from tutti.planning.external_members import VersionLoader, pin_versions, resolve_external_members
from tutti.planning.features import select_feature_columns
from tutti.planning.rows import SelectedRows, select_rows
from tutti.planning.spec_checks import check_spec_size, check_spec_suits_data
from tutti.planning.target import Target, choose_metric, read_target
from tutti.planning.task import infer_task
from tutti.planning.validation import ValidationScheme, choose_scheme, fold_notes
from tutti.schemas.training import LearningTask, TrainingRequest
from tutti.settings import Limits
from tutti.spec.base import Label, Task
from tutti.spec.ensembles import Auto, ColumnMember, Spec, VersionMember, walk

Q = TypeVar("Q", bound=LearningTask)
Q_co = TypeVar("Q_co", bound=LearningTask, covariant=True)

AUTO_TIME_LIMIT = 60.0


@dataclass(frozen=True, eq=False)
class Plan(Generic[Q_co]):
    request: Q_co
    """With the task, the metric and members' versions written out."""
    spec: Spec
    selected: SelectedRows
    target: Target
    features: tuple[str, ...]
    scheme: ValidationScheme
    external: Mapping[str, PredictionColumns | Model]
    notes: tuple[str, ...]

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.target.classes

    @property
    def rows(self) -> Indices:
        return self.selected.positions


def columns_to_plan(request: LearningTask) -> list[str] | None:
    """The columns whose cells a plan reads; None where it needs them all."""
    specs = [spec for _, spec in walk(getattr(request, "ensemble", None) or Auto())]
    if any(isinstance(spec, VersionMember) for spec in specs):
        return None
    names = [request.target, request.weight, request.validation.group]
    names += request.validation.time_columns
    names += [name for spec in specs if isinstance(spec, ColumnMember) for name in spec.columns]
    # With no column to read, the frame would not even tell how many rows there are.
    return [name for name in dict.fromkeys(names) if name is not None] or None


def plan_job(
    question: Q, table: Table, limits: Limits, spec: Spec, versions: VersionLoader
) -> Plan[Q]:
    check_spec_size(spec, limits)
    spec = pin_versions(spec, versions)
    used = select_rows(question, table)
    task, guessed = infer_task(question, spec, table, used)
    target = read_target(question, task, table, used, limits)
    features, left_out = select_feature_columns(question, spec, table)
    check_spec_suits_data(spec, target, len(features))
    scheme = choose_scheme(question.validation, len(used.positions))
    borrowed, remarks = resolve_external_members(question, spec, table, used, target, versions)
    adapted = () if question.validation.method == "none" else fold_notes(scheme, used, target)
    question = question.model_copy(update={"task": task, "metric": choose_metric(question, task)})
    notes = (*used.notes, *guessed, *left_out, *adapted, *remarks)
    return Plan(question, spec, used, target, features, scheme, borrowed, notes)


def plan_training(
    request: TrainingRequest, table: Table, limits: Limits, versions: VersionLoader
) -> Plan[TrainingRequest]:
    plan = plan_job(request, table, limits, request.ensemble, versions)
    for field in ("costs", "min_precision"):
        if getattr(request, field) is not None:
            _check_threshold(field, plan)
    searches = any(isinstance(spec, Auto) for _, spec in walk(plan.spec))
    seconds = request.time_limit or (AUTO_TIME_LIMIT if searches else None)
    pinned = plan.request.model_copy(update={"ensemble": plan.spec, "time_limit": seconds})
    return replace(plan, request=pinned)


def _check_threshold(field: str, plan: Plan[TrainingRequest]) -> None:
    if plan.task != "classification" or len(plan.classes) != 2:
        fault = "needs a classification with two classes. Leave it out"
    elif plan.request.validation.method == "none":
        fault = (
            "needs held-out predictions, which validation 'none' gives up. Leave one of them out"
        )
    else:
        return
    raise TuttiError(
        Code.INVALID_REQUEST, f"'{field}' picks a threshold, so it {fault}.", f"/{field}"
    )
