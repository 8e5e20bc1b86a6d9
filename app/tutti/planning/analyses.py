"""Resolve an analysis against a dataset, refusing whatever can be known to fail."""

from dataclasses import dataclass, replace
from typing import TypeVar, cast

import numpy as np
import polars as pl

from tutti.arrays import Matrix
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, quoted
from tutti.metrics.labelled import LabelledRows, encode_labels, labelled_rows
from tutti.model.model import Model
from tutti.planning.external_members import VersionLoader
from tutti.planning.plan import Plan, columns_to_plan, plan_job
from tutti.planning.spec_checks import check_spec_size, check_spec_suits_data
from tutti.schemas.analyses import (
    AnalysisRequest,
    BiasVarianceRequest,
    EvaluationRequest,
    FeatureSelectionRequest,
    HardRowsRequest,
    OutliersRequest,
    SelectionMethod,
    VersionReference,
)
from tutti.settings import Limits
from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Spec, Voting, walk
from tutti.spec.labels import match_class
from tutti.spec.learners import Linear
from tutti.spec.trees import RandomForest

StudyRequest = BiasVarianceRequest | OutliersRequest | FeatureSelectionRequest | HardRowsRequest
S = TypeVar("S", bound=StudyRequest)

MIN_ROWS = 10
SELECTION_SPECS: dict[SelectionMethod, Spec] = {
    "forest": RandomForest(n_estimators=50, min_samples_leaf=3),
    "boosting": GradientBoosting(n_estimators=50, max_leaf_nodes=8),
    "linear": Linear(splines=True),
}
# With a few rows in every leaf, each row has neighbours in each tree.
PROXIMITY_LEAF = 3


@dataclass(frozen=True, eq=False)
class EvaluatedVersion:
    """A version, and the dataset's labelled rows as it reads them."""

    name: str
    version: int
    model: Model
    rows: LabelledRows


def columns_to_check(request: AnalysisRequest) -> list[str] | None:
    """Return the columns whose values `check_analysis` reads; None where it needs them all."""
    if isinstance(request, EvaluationRequest) or not (names := columns_to_plan(request)):
        return None
    truth = request.truth if isinstance(request, BiasVarianceRequest) else None
    return names if truth is None else [*names, truth]


def check_analysis(
    request: AnalysisRequest, table: Table, limits: Limits, versions: VersionLoader
) -> AnalysisRequest:
    """Check the request, and return it with its task, base learner and versions written out."""
    if not isinstance(request, EvaluationRequest):
        return plan_study(request, table, limits, versions).request
    if request.by is not None:
        table.column(request.by, "/by")
    # One at a time, since each holds its own encoding of the table.
    names = named_versions(request)
    found = (load_evaluated_version(request, name, table, versions) for name in names)
    pinned = [VersionReference(model=each.name, version=each.version) for each in found]
    return request.model_copy(update={"versions": list(dict.fromkeys(pinned))})


def plan_study(request: S, table: Table, limits: Limits, versions: VersionLoader) -> Plan[S]:
    """Plan an analysis that fits models of its own, as all but an evaluation do."""
    spec = _refittable(_spec_of(request), "/ensemble")
    if isinstance(request, BiasVarianceRequest) and request.truth is not None:
        table.column(request.truth, "/truth")
        exclude = list(dict.fromkeys([*request.exclude, request.truth]))
        request = request.model_copy(update={"exclude": exclude})
    plan = plan_job(request, table, limits, spec, versions)
    if len(plan.rows) < MIN_ROWS:
        detail = f"An analysis needs {MIN_ROWS} rows with a target, but the dataset has"
        raise _invalid_request(f"{detail} {len(plan.rows)}. Use a larger one.", "/dataset")
    if isinstance(request, OutliersRequest) and plan.task != "classification":
        raise _invalid_request(
            f"Outliers are found within classes, but {quoted(request.target)} holds amounts. "
            "Set 'task' to 'classification', or use 'hard_rows' or an 'isolation_forest'.",
            "/target",
        )
    if isinstance(request, HardRowsRequest) and request.ensemble.class_weight:
        detail = "'hard_rows' starts from row weights. Use 'weight' in place of 'class_weight'."
        raise _invalid_request(detail, "/ensemble/class_weight")
    if isinstance(request, BiasVarianceRequest):
        read_truth(request.truth, plan, table)
        base = request.base or spec.base_learner(plan.task)
        if request.base is not None:
            _check_base(_refittable(request.base, "/base"), plan, limits)
        pinned = cast(S, plan.request.model_copy(update={"base": base}))
        plan = replace(plan, request=pinned)
    return plan


def _spec_of(request: StudyRequest) -> Spec:
    """Return a spec that holds everything that the study will fit."""
    if isinstance(request, OutliersRequest):
        return RandomForest(n_estimators=request.n_estimators, min_samples_leaf=PROXIMITY_LEAF)
    if isinstance(request, FeatureSelectionRequest):
        return Voting(members=[SELECTION_SPECS[name] for name in dict.fromkeys(request.methods)])
    return request.ensemble


def _refittable(spec: Spec, root: str) -> Spec:
    for pointer, inner in walk(spec, root):
        if inner.traits.role in ("external", "search"):
            raise TuttiError(
                Code.INVALID_SPEC,
                f"An analysis refits one fixed spec many times, which '{inner.kind}' is not. "
                "Give the resolved spec of a trained version in its place.",
                pointer,
            )
    return spec


def _check_base(base: Spec, plan: Plan[StudyRequest], limits: Limits) -> None:
    try:
        check_spec_size(base, limits)
        check_spec_suits_data(base, plan.target, len(plan.features))
    except TuttiError as error:
        pointer = error.pointer and error.pointer.replace("/ensemble", "/base", 1)
        raise TuttiError(error.code, error.detail, pointer) from None


def read_truth(name: str | None, plan: Plan[StudyRequest], table: Table) -> Matrix | None:
    """Read a perfect model's outputs from the column `name`, shaped (plan's rows, outputs)."""
    if name is None:
        return None
    column, cells = table.column(name), table.frame.get_column(name).gather(plan.rows)
    if name == plan.request.target or cells.null_count():
        reason = "is the target itself" if name == plan.request.target else "has missing values"
        raise _invalid_request(
            f"Column {quoted(name)} {reason}, so it cannot be the truth.", "/truth"
        )
    if plan.classes and column.type != "datetime" and column.distinct <= len(plan.classes):
        labels, indices = encode_labels(column, cells)
        known = [match_class(label, plan.classes) for label in labels]
        if None not in known:
            return np.eye(len(plan.classes)).take(np.array(known).take(indices), axis=0)
    if column.type == "number":
        values: Matrix = cells.cast(pl.Float64).to_numpy()[:, None]
        if not plan.classes:
            return values
        if plan.target.positive is not None and 0 <= values.min() <= values.max() <= 1:
            return np.where(np.arange(2) == plan.target.positive, values, 1 - values)
    wanted = (
        "the target's labels, or probabilities of the positive one" if plan.classes else "numbers"
    )
    raise _invalid_request(f"Column {quoted(name)} must hold {wanted} to be the truth.", "/truth")


def named_versions(request: EvaluationRequest) -> list[VersionReference]:
    """Return the versions to evaluate, each with its model; by default, the live one."""

    def of_model(number: int | None) -> VersionReference:
        if request.model is None:
            detail = "An evaluation needs 'model', or 'versions' that each name their model."
            raise _invalid_request(detail, "/model")
        return VersionReference(model=request.model, version=number)

    named = [v if isinstance(v, VersionReference) else of_model(v) for v in request.versions]
    return named or [of_model(None)]


def load_evaluated_version(
    request: EvaluationRequest, name: VersionReference, table: Table, versions: VersionLoader
) -> EvaluatedVersion:
    """Load a version, and encode the table's labelled rows as it reads them."""
    number, model = versions(name.model, name.version)
    if request.target is not None:
        table.column(request.target, "/target")
        model = replace(model, card=model.card.model_copy(update={"target": request.target}))
    return EvaluatedVersion(name.model, number, model, labelled_rows(model, table))


def _invalid_request(detail: str, pointer: str) -> TuttiError:
    return TuttiError(Code.INVALID_REQUEST, detail, pointer)
