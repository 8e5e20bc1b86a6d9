"""Logistic and ridge regression."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from tutti.model.learners.network import DenseNetwork
from tutti.spec.learners import Linear
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.learners.preprocessing import (
    SOFTNESS,
    PreprocessingOptions,
    compact_matrix,
    fit_preprocessor,
    unit_weights,
)
from tutti.training.learners.target import EncodedTarget

STRAIGHT = PreprocessingOptions(max_levels=1024, sparse=True)
CURVED = PreprocessingOptions(SOFTNESS, max_levels=1024, max_knots=8192, sparse=True)
WORK_PER_CHECK = 2e9
"""Multiplications between looks at the clock. Each look costs L-BFGS what it knew of curvature."""


def fit_linear(spec: Linear, data: TrainingSet, context: FitContext) -> Fitted:
    preparation = fit_preprocessor(data, CURVED if spec.splines else STRAIGHT)
    target, x = EncodedTarget.of(data), data.full_x
    if not preparation.width:
        return Fitted(target.baseline(preparation, data), spec)
    prepared = compact_matrix(preparation, x)
    if data.classifies:
        estimator, allowed = _fit_logistic(spec, data, context, prepared, target)
    else:
        estimator, allowed = Ridge(alpha=1 / spec.C, tol=1e-8), spec.max_iter
        estimator.fit(prepared, target.y, unit_weights(data))
    layer = target.output_layer(
        np.atleast_2d(estimator.coef_).T, np.atleast_1d(estimator.intercept_)
    )
    node = DenseNetwork(preparation, (), layer, target.scaler)
    target.confirm("linear model", node, x, estimator, prepared)
    return Fitted(node, spec.model_copy(update={"max_iter": allowed}), allowed < spec.max_iter)


def _fit_logistic(
    spec: Linear, data: TrainingSet, context: FitContext, prepared: Any, target: EncodedTarget
) -> tuple[Any, int]:
    """The estimator, and how many iterations the deadline allowed it."""
    estimator = LogisticRegression(C=spec.C, warm_start=True)
    stretch = max(10, int(WORK_PER_CHECK / (prepared.size * (2 + len(target.seen) / 4))))
    for done in range(0, spec.max_iter, stretch):
        if done and context.out_of_time:
            return estimator, done
        estimator.max_iter = min(stretch, spec.max_iter - done)
        estimator.fit(prepared, target.y, unit_weights(data))
        if estimator.n_iter_.max() < estimator.max_iter:
            break
        context.report((done + estimator.max_iter) / spec.max_iter)
    return estimator, spec.max_iter
