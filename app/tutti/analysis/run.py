"""Run an analysis from its request."""

from collections.abc import Callable

from tutti.analysis.bias_variance import bias_variance
from tutti.analysis.evaluation import evaluate
from tutti.analysis.hard_rows import hard_rows
from tutti.analysis.outliers import outliers
from tutti.analysis.selection import select_features
from tutti.plan import Versions
from tutti.plan.analyses import read_truth, resolve_study
from tutti.settings import Limits
from tutti.spec.analyses import (
    AnalysisRequest,
    BiasVarianceRequest,
    EvaluationRequest,
    FeatureSelectionRequest,
    HardRowsRequest,
    OutliersRequest,
)
from tutti.spec.base import Response
from tutti.spec.card import Progress
from tutti.tables import Table
from tutti.training.core.context import FitContext
from tutti.training.core.process import configure_process
from tutti.training.crew import Crew
from tutti.training.setup import prepare


def run_analysis(
    request: AnalysisRequest,
    table: Table,
    limits: Limits,
    versions: Versions,
    crew: Crew,
    on_progress: Callable[[Progress], None],
) -> Response:
    def advance(share: float) -> None:
        on_progress(Progress(share=0.05 + 0.9 * share, stage="analysing"))

    if isinstance(request, EvaluationRequest):
        return evaluate(request, table, versions, advance)
    plan = resolve_study(request, table, limits, versions)
    configure_process()
    _, data = prepare(plan, table)
    context = FitContext(
        seed=request.seed, threads=crew.threads, executor=crew, on_progress=advance
    )
    notes = list(plan.notes)
    match plan.question:
        case BiasVarianceRequest() as study:
            return bias_variance(study, data, context, read_truth(study.truth, plan, table), notes)
        case OutliersRequest() as study:
            return outliers(study, plan.spec, data, context, plan.rows, notes)
        case FeatureSelectionRequest() as study:
            return select_features(study, data, context, notes)
        case HardRowsRequest() as study:
            return hard_rows(study, data, context, plan.rows, notes)
