"""Dispatch an analysis request to its study."""

from collections.abc import Callable

from tutti.analysis.studies.bias_variance import bias_variance
from tutti.analysis.studies.evaluation import evaluate
from tutti.analysis.studies.feature_selection import select_features
from tutti.analysis.studies.hard_rows import hard_rows
from tutti.analysis.studies.outliers import outliers
from tutti.data.table import Table
from tutti.planning import VersionLoader
from tutti.planning.analyses import plan_study, read_truth
from tutti.schemas.analyses import (
    AnalysisRequest,
    BiasVarianceRequest,
    EvaluationRequest,
    FeatureSelectionRequest,
    HardRowsRequest,
    OutliersRequest,
)
from tutti.schemas.card import Progress
from tutti.settings import Limits
from tutti.spec.base import Response
from tutti.training.core.context import FitContext
from tutti.training.core.executor import FitExecutor
from tutti.training.core.process import configure_process
from tutti.training.prepare import prepare_data


def run_analysis(
    request: AnalysisRequest,
    table: Table,
    limits: Limits,
    versions: VersionLoader,
    executor: FitExecutor,
    on_progress: Callable[[Progress], None],
) -> Response:
    """Run the study that the request names on a table, and return its result."""

    def advance(share: float) -> None:
        on_progress(Progress(share=0.05 + 0.9 * share, stage="analysing"))

    if isinstance(request, EvaluationRequest):
        return evaluate(request, table, versions, advance)
    plan = plan_study(request, table, limits, versions)
    configure_process()
    _, data = prepare_data(plan, table)
    context = FitContext(
        seed=request.seed, threads=executor.threads, executor=executor, on_progress=advance
    )
    notes = list(plan.notes)
    match plan.request:
        case BiasVarianceRequest() as study:
            return bias_variance(study, data, context, read_truth(study.truth, plan, table), notes)
        case OutliersRequest() as study:
            return outliers(study, plan.spec, data, context, plan.rows, notes)
        case FeatureSelectionRequest() as study:
            return select_features(study, data, context, notes)
        case HardRowsRequest() as study:
            return hard_rows(study, data, context, plan.rows, notes)
