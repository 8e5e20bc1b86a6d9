"""A job's fit: its spec, validated, with the exposure and the quantiles that the job asks for."""

from collections.abc import Sequence

from tutti.schemas.training import Validation
from tutti.spec.ensembles import Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.exposure import as_rates, as_totals
from tutti.training.postprocess.quantile_shift import shift_outwards
from tutti.training.postprocess.sign import clip_to_sign
from tutti.training.quantiles import fit_quantiles
from tutti.training.validation.strategy import fit_and_validate


def fit_job(
    spec: Spec,
    data: TrainingSet,
    context: FitContext,
    validation: Validation,
    quantiles: Sequence[float] | None,
) -> Fitted:
    """Return the nodes that a version publishes, and their out-of-fold predictions."""

    def fit_one(spec: Spec, data: TrainingSet, context: FitContext) -> Fitted:
        rates = as_rates(data)
        fitted = fit_and_validate(spec, rates, context, validation)
        if quantiles is not None:
            fitted = shift_outwards(fitted, rates)
        return clip_to_sign(as_totals(fitted, data), data)

    if quantiles is None:
        return fit_one(spec, data, context)
    return fit_quantiles(spec, data, context, tuple(quantiles), fit_one)
