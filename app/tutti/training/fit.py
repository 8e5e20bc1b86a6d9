"""Fit a spec of any kind. Ensembles call `fit` for their members, so any kind can be nested."""

from dataclasses import replace

import numpy as np

from tutti.model.structural import Constant
from tutti.spec.ensembles import Bagging, Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.features import derive
from tutti.training.postprocess.imbalance import fit_reweighted, reweights_classes


def fit(spec: Spec, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit a spec of any kind to `data`, and return the compiled node with its resolved spec.

    Derived features, class weights, and data with nothing to learn from are handled here for
    every kind. Votes, blends and stacks leave features to their members, and so to each fold.
    """
    if spec.traits.role != "learner" and not isinstance(spec, Bagging):
        return _fit(spec, data, context)
    derived = derive(data, spec)
    fitted = _fit(spec, derived.data, context)
    return replace(fitted, node=derived.wrap(fitted.node))


def _fit(spec: Spec, data: TrainingSet, context: FitContext) -> Fitted:
    # `fitters` imports the ensembles, which import this function to fit their members.
    from tutti.training.fitters import FITTERS

    if spec.traits.role in ("learner", "search") and _nothing_to_learn(data):
        return Fitted(Constant(data.mean_outputs()), spec)
    fitter = FITTERS[type(spec)]
    if reweights_classes(spec, data):
        return fit_reweighted(spec, data, context, fitter)
    return fitter(spec, data, context)


def _nothing_to_learn(data: TrainingSet) -> bool:
    return data.table.task != "anomaly" and (not len(data.columns) or np.ptp(data.y) == 0)
