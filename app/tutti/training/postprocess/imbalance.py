"""Class weights and balancing: they move the labels, and probabilities are then corrected."""

import math
from dataclasses import replace

import numpy as np

from tutti.arrays import Vector
from tutti.model.calibration import Calibrated, HardVoted
from tutti.spec.ensembles import Spec
from tutti.spec.labels import find_class
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted, Fitter
from tutti.training.postprocess.calibration import fit_prior_correction
from tutti.training.validation.cv_plan import CvPlan
from tutti.training.validation.splits import kfold

CORRECTION_FOLDS = 3


def reweights_classes(spec: Spec, data: TrainingSet) -> bool:
    """Return whether the spec asks for class weights or balanced bags."""
    weighted = getattr(spec, "class_weight", None) or getattr(spec, "balance", False)
    return bool(weighted) and data.classifies


def fit_reweighted(
    spec: Spec, data: TrainingSet, context: FitContext, fitter: Fitter[Spec]
) -> Fitted:
    """Fit with the spec's class weights, and wrap the node so that its probabilities stay true."""
    rule = getattr(spec, "combine", None)
    if rule not in ("plurality", "majority"):
        return _fit_corrected(spec, data, context, fitter)
    # Vote shares need no correction, but a request may ask the same members for their average.
    fitted = _fit_corrected(spec.model_copy(update={"combine": "average"}), data, context, fitter)
    resolved = fitted.spec.model_copy(update={"combine": rule})
    return replace(fitted, node=HardVoted(fitted.node, rule), spec=resolved)


def _fit_corrected(
    spec: Spec, data: TrainingSet, context: FitContext, fitter: Fitter[Spec]
) -> Fitted:
    class_weights = _class_weights(spec, data)
    weighted = replace(data, weights=data.weights * class_weights[data.labels])
    expected = 1 / class_weights
    if getattr(spec, "balance", False):
        expected *= np.maximum(np.bincount(data.labels, minlength=len(expected)), 1)
    exact = spec.traits.weighting != "approximate"
    folds = [] if exact else kfold(data, CORRECTION_FOLDS, context.seed)
    folds = [fold for fold in folds if np.ptp(data.y[fold.train])]
    fitted = fitter(spec, weighted, context.with_time_share(1 / (1 + len(folds))))
    if not folds:
        return replace(fitted, node=Calibrated(fitted.node, 1.0, 0.0, expected), bags=None)

    # The resolved spec bounds their cost, and a deadline would make them unrepeatable.
    unlimited = context.child(deadline=math.inf)
    cv = CvPlan(data, context.seed, tuple(folds))
    nodes = [fitter(fitted.spec, weighted.take(fold.train), unlimited).node for fold in folds]
    outputs = cv.merge_folds(cv.predict_folds(nodes, context)).outputs
    node = fit_prior_correction(fitted.node, outputs, cv.held_out_data, expected)
    return replace(fitted, node=node, bags=None)


def _class_weights(spec: Spec, data: TrainingSet) -> Vector:
    """Return the weight of each class, shaped (classes,)."""
    classes, given = data.table.classes, getattr(spec, "class_weight", None)
    weights = np.ones(len(classes))
    if given == "balanced":
        shares = data.mean_outputs()
        present = shares > 0
        weights[present] = 1 / (shares[present] * present.sum())
    elif given:
        for label, weight in given.items():
            weights[find_class(label, classes, "/ensemble")] = weight
    return weights
