"""Keeps `auto` to the members that can give what the job asks for, under the job's own loss."""

from tutti.spec.ensembles import Spec, walk
from tutti.spec.losses import LOSS_OF_METRIC, implied_metric
from tutti.training.core.data import TrainingTable


def suited(spec: Spec | None, table: TrainingTable) -> Spec | None:
    """Return `spec` under the loss that the metric calls for; None if it cannot serve this job."""
    if spec is None:
        return None
    if table.monotone and not all("monotone" in part.traits.keeps for _, part in walk(spec)):
        return None
    if table.metric not in LOSS_OF_METRIC:
        return spec
    spec = table.scoring.fit_for(table.metric, spec, overwrite=True)
    return spec if implied_metric(spec) == table.metric else None
