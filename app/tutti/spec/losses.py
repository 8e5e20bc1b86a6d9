"""Which loss a spec is fitted under, and the metric that goes with each loss."""

from tutti.spec.base import Metric
from tutti.spec.boosting import GradientBoosting, Loss
from tutti.spec.ensembles import Detrended, Spec, children, map_children, walk

LOSS_OF_METRIC: dict[Metric | None, Loss] = {
    "pinball": "quantile",
    "poisson_deviance": "poisson",
    "tweedie_deviance": "tweedie",
    "gamma_deviance": "gamma",
}
"""The metrics that call for a loss of their own, since squared error serves them badly."""
METRIC_OF_LOSS: dict[Loss | None, Metric] = {
    "squared_error": "rmse",
    "absolute_error": "mae",
    "huber": "mae",
    **{loss: metric for metric, loss in LOSS_OF_METRIC.items() if metric},
}


def _leaves(spec: Spec) -> list[Spec]:
    """Return the specs within `spec`, itself included, that hold no other."""
    return [part for _, part in walk(spec) if not any(children(part))]


def implied_metric(spec: Spec) -> Metric | None:
    """Return the metric of the regression loss that all of a spec's learners name, if they do."""
    metrics = {METRIC_OF_LOSS.get(getattr(leaf, "loss", None)) for leaf in _leaves(spec)}
    return metrics.pop() if len(metrics) == 1 else None


def loss_parameter(spec: Spec, loss: Loss, field: str) -> float:
    """Return the value of `field` on which the learners with this loss agree, or its default."""
    values = {getattr(s, field) for s in _leaves(spec) if getattr(s, "loss", None) == loss}
    return float(values.pop() if len(values) == 1 else GradientBoosting.model_fields[field].default)


def with_loss(
    spec: Spec, loss: Loss, *, quantile: float, tweedie_power: float, overwrite: bool = False
) -> Spec:
    """Return `spec` with this loss on its boosters: on all, or only on those that name none."""
    own = {"quantile": {"quantile": quantile}, "tweedie": {"tweedie_power": tweedie_power}}

    def change(part: Spec) -> Spec:
        if isinstance(part, GradientBoosting) and (overwrite or part.loss is None):
            return part.model_copy(update={"loss": loss, **own.get(loss, {})})
        # A trend's residuals may be negative, which no deviance allows.
        exempt = isinstance(part, Detrended) and loss != "quantile"
        return part if exempt else map_children(part, change)

    return change(spec)
