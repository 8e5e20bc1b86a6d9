"""Match a regression's metric and its loss, so that a version is judged by what it minimises."""

import numpy as np

from tutti.arrays import Vector
from tutti.errors import Code, TuttiError
from tutti.metrics.regression_losses import Scoring
from tutti.schemas.training import TrainingRequest
from tutti.spec.base import Metric
from tutti.spec.ensembles import Spec
from tutti.spec.losses import implied_metric

# Whole numbers that are typically larger than this are amounts of money rather than counts.
LARGE_COUNT = 100


def match_metric_and_loss(request: TrainingRequest, spec: Spec, y: Vector) -> tuple[Metric, Spec]:
    """Return the job's metric, and `spec` with that metric's loss on boosters that name none."""
    metric = request.metric or _default_metric(request, spec, y)
    _check_domain(metric, float(y.min()))
    if request.quantiles:
        return metric, Scoring().fit_for("pinball", spec)
    return metric, Scoring.of(metric, spec, None).fit_for(metric, spec)


def _default_metric(request: TrainingRequest, spec: Spec, y: Vector) -> Metric:
    if request.quantiles:
        return "pinball"
    if metric := implied_metric(spec):
        return metric
    if request.exposure is None or y.min() < 0:
        return "rmse"
    counts = (y == np.round(y)).all() and np.median(y[y > 0]) <= LARGE_COUNT
    return "tweedie_deviance" if y.min() == 0 and not counts else "poisson_deviance"


def _check_domain(metric: Metric, lowest: float) -> None:
    if metric == "gamma_deviance" and lowest <= 0:
        needs = "above 0"
    elif metric in ("poisson_deviance", "tweedie_deviance") and lowest < 0:
        needs = "of 0 or more"
    else:
        return
    raise TuttiError(
        Code.INVALID_REQUEST,
        f"The metric '{metric}' needs a target {needs}, but this one goes down to {lowest:g}. "
        "Use another metric.",
        "/metric",
    )
