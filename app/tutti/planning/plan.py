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
from tutti.planning.losses import match_metric_and_loss
from tutti.planning.requirements import check_requirements, with_implied_task
from tutti.planning.rows import SelectedRows, select_rows
from tutti.planning.spec_checks import check_spec_size, check_spec_suits_data, ignored_field_notes
from tutti.planning.target import Target, choose_metric, positive_notes, read_target
from tutti.planning.task import infer_task
from tutti.planning.validation import ValidationScheme, choose_scheme, fold_notes
from tutti.schemas.training import LearningTask, TrainingRequest
from tutti.settings import Limits
from tutti.spec.base import Label, Task
from tutti.spec.ensembles import Auto, Spec, walk
from tutti.spec.external import ColumnMember, VersionMember

R = TypeVar("R", bound=LearningTask)
R_co = TypeVar("R_co", bound=LearningTask, covariant=True)

AUTO_TIME_LIMIT = 60.0


@dataclass(frozen=True, eq=False)
class Plan(Generic[R_co]):
    """What a job will fit, on which rows and columns, and how it will be validated."""

    request: R_co
    """With the task, the metric and members' versions written out."""
    spec: Spec
    selected: SelectedRows
    target: Target
    features: tuple[str, ...]
    scheme: ValidationScheme
    external: Mapping[str, PredictionColumns | Model]
    """The source of each external member, by `external_key`."""
    notes: tuple[str, ...]
    """What was inferred or left out, in words for the user."""

    @property
    def task(self) -> Task:
        """Classification, regression or anomaly detection."""
        return self.target.task

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of a model's outputs. Empty for regression."""
        return self.target.classes

    @property
    def rows(self) -> Indices:
        """The dataset's row numbers that the job uses."""
        return self.selected.positions


def columns_to_plan(request: LearningTask) -> list[str] | None:
    """Return the columns whose values planning reads; None where it needs them all."""
    specs = [spec for _, spec in walk(getattr(request, "ensemble", None) or Auto())]
    if any(isinstance(spec, VersionMember) for spec in specs):
        return None
    names = [request.target, request.weight, request.validation.group]
    names.append(getattr(request, "exposure", None))
    names += request.validation.time_columns
    names += [name for spec in specs if isinstance(spec, ColumnMember) for name in spec.columns]
    # With no column to read, the frame would not even tell how many rows there are.
    return [name for name in dict.fromkeys(names) if name is not None] or None


def plan_job(
    request: R, table: Table, limits: Limits, spec: Spec, versions: VersionLoader
) -> Plan[R]:
    """Plan a fit of `spec` to `table`, or raise the error that the user must mend."""
    check_spec_size(spec, limits)
    spec = pin_versions(spec, versions)
    selected = select_rows(request, table)
    task, task_notes = infer_task(request, spec, table, selected)
    target = read_target(request, task, table, selected, limits)
    features, feature_notes = select_feature_columns(request, spec, table, selected, target)
    check_spec_suits_data(spec, target, len(features))
    scheme = choose_scheme(request.validation, len(selected.positions))
    external, member_notes = resolve_external_members(
        request, spec, table, selected, target, versions
    )
    split_notes = (
        () if request.validation.method == "none" else fold_notes(scheme, selected, target)
    )
    request = request.model_copy(update={"task": task, "metric": choose_metric(request, task)})
    notes = (*selected.notes, *task_notes, *feature_notes, *split_notes, *member_notes)
    notes += tuple(ignored_field_notes(spec, task))
    return Plan(request, spec, selected, target, features, scheme, external, notes)


def plan_training(
    request: TrainingRequest, table: Table, limits: Limits, versions: VersionLoader
) -> Plan[TrainingRequest]:
    """Plan a training job, with its threshold options checked and its time limit written out."""
    plan = plan_job(with_implied_task(request), table, limits, request.ensemble, versions)
    check_requirements(request, table, plan.selected, plan.target)
    if plan.task == "regression":
        metric, spec = match_metric_and_loss(request, plan.spec, plan.target.y)
        plan = replace(plan, spec=spec, request=plan.request.model_copy(update={"metric": metric}))
    for field in ("costs", "min_precision"):
        if getattr(request, field) is not None:
            _check_threshold(field, plan)
    searches = any(isinstance(spec, Auto) for _, spec in walk(plan.spec))
    seconds = request.time_limit or (AUTO_TIME_LIMIT if searches else None)
    pinned = plan.request.model_copy(update={"ensemble": plan.spec, "time_limit": seconds})
    notes = (*plan.notes, *positive_notes(request, plan.target))
    return replace(plan, request=pinned, notes=notes)


def _check_threshold(field: str, plan: Plan[TrainingRequest]) -> None:
    if plan.task != "classification" or len(plan.classes) != 2:
        reason = "needs a classification with two classes. Leave it out"
    elif plan.request.validation.method == "none":
        reason = "needs held-out predictions, and validation is 'none'. Leave one of them out"
    else:
        return
    raise TuttiError(
        Code.INVALID_REQUEST, f"'{field}' picks a threshold, so it {reason}.", f"/{field}"
    )
