"""Class weights and balancing tilt the labels; the probabilities are then set true again."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tutti.arrays import Vector
from tutti.runtime.calibration import Calibrated, Voted
from tutti.spec.ensembles import Spec
from tutti.spec.labels import find_class
from tutti.training.calibration import restore_shares
from tutti.training.sample import Fitted, Sample
from tutti.training.splits import kfold

CORRECTION_FOLDS = 3
# These estimate the tilted probabilities directly, so Bayes' rule undoes the tilt.
EXACT_LEARNERS = ("tree", "linear", "naive_bayes", "knn", "svm")

Learn = Callable[[Spec, Sample], Fitted]


def is_tilted(spec: Spec, sample: Sample) -> bool:
    tilted = getattr(spec, "class_weight", None) or getattr(spec, "balance", False)
    return bool(tilted) and sample.classifies


def fit_tilted(spec: Spec, sample: Sample, learn: Learn) -> Fitted:
    rule = getattr(spec, "combine", None)
    if rule not in ("plurality", "majority"):
        return _fit_corrected(spec, sample, learn)
    # Vote shares need no correction, but a request may ask the same members for their average.
    fitted = _fit_corrected(spec.model_copy(update={"combine": "average"}), sample, learn)
    resolved = fitted.spec.model_copy(update={"combine": rule})
    return replace(fitted, node=Voted(fitted.node, rule), spec=resolved)


def _fit_corrected(spec: Spec, sample: Sample, learn: Learn) -> Fitted:
    class_weights = _class_weights(spec, sample)
    tilted = replace(sample, weights=sample.weights * class_weights[sample.labels])
    expected = 1 / class_weights
    if getattr(spec, "balance", False):
        expected *= np.maximum(np.bincount(sample.labels, minlength=len(expected)), 1)
    folds = [] if spec.kind in EXACT_LEARNERS else kfold(sample, CORRECTION_FOLDS)
    folds = [fold for fold in folds if np.ptp(sample.y[fold.train])]
    fitted = learn(spec, tilted.within(1 / (1 + len(folds))))
    if not folds:
        return replace(fitted, node=Calibrated(fitted.node, 1.0, 0.0, expected), bags=None)

    # The resolved spec bounds their cost, and a deadline would make them unrepeatable.
    unhurried = replace(tilted, deadline=math.inf)
    outputs = [
        learn(fitted.spec, unhurried.take(fold.train)).node.predict(sample.take(fold.test).full_x)
        for fold in folds
    ]
    held = np.concatenate([fold.test for fold in folds])
    node = restore_shares(
        fitted.node, np.concatenate(outputs), sample.labels[held], sample.weights[held], expected
    )
    return replace(fitted, node=node, bags=None)


def _class_weights(spec: Spec, sample: Sample) -> Vector:
    classes, given = sample.problem.classes, getattr(spec, "class_weight", None)
    weights = np.ones(len(classes))
    if given == "balanced":
        shares = sample.mean_outputs()
        present = shares > 0
        weights[present] = 1 / (shares[present] * present.sum())
    elif given:
        for label, weight in given.items():
            weights[find_class(label, classes, "/ensemble")] = weight
    return weights
