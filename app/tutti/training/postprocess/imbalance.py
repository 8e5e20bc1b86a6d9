"""Class weights and balancing tilt the labels; the probabilities are then set true again."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tutti.arrays import Vector
from tutti.model.calibration import Calibrated, HardVoted
from tutti.spec.ensembles import Spec
from tutti.spec.labels import find_class
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.postprocess.calibration import fit_prior_correction
from tutti.training.validation.splits import kfold

CORRECTION_FOLDS = 3

Learn = Callable[[Spec, TrainingSet, FitContext], Fitted]


def reweights_classes(spec: Spec, data: TrainingSet) -> bool:
    tilted = getattr(spec, "class_weight", None) or getattr(spec, "balance", False)
    return bool(tilted) and data.classifies


def fit_reweighted(spec: Spec, data: TrainingSet, context: FitContext, learn: Learn) -> Fitted:
    rule = getattr(spec, "combine", None)
    if rule not in ("plurality", "majority"):
        return _fit_corrected(spec, data, context, learn)
    # Vote shares need no correction, but a request may ask the same members for their average.
    fitted = _fit_corrected(spec.model_copy(update={"combine": "average"}), data, context, learn)
    resolved = fitted.spec.model_copy(update={"combine": rule})
    return replace(fitted, node=HardVoted(fitted.node, rule), spec=resolved)


def _fit_corrected(spec: Spec, data: TrainingSet, context: FitContext, learn: Learn) -> Fitted:
    class_weights = _class_weights(spec, data)
    tilted = replace(data, weights=data.weights * class_weights[data.labels])
    expected = 1 / class_weights
    if getattr(spec, "balance", False):
        expected *= np.maximum(np.bincount(data.labels, minlength=len(expected)), 1)
    folds = (
        kfold(data, CORRECTION_FOLDS, context.seed)
        if spec.traits.weighting == "approximate"
        else []
    )
    folds = [fold for fold in folds if np.ptp(data.y[fold.train])]
    fitted = learn(spec, tilted, context.with_time_share(1 / (1 + len(folds))))
    if not folds:
        return replace(fitted, node=Calibrated(fitted.node, 1.0, 0.0, expected), bags=None)

    # The resolved spec bounds their cost, and a deadline would make them unrepeatable.
    unhurried = context.child(deadline=math.inf)
    outputs = [
        learn(fitted.spec, tilted.take(fold.train), unhurried).node.predict(
            data.take(fold.test).full_x
        )
        for fold in folds
    ]
    held = np.concatenate([fold.test for fold in folds])
    node = fit_prior_correction(
        fitted.node, np.concatenate(outputs), data.labels[held], data.weights[held], expected
    )
    return replace(fitted, node=node, bags=None)


def _class_weights(spec: Spec, data: TrainingSet) -> Vector:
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
