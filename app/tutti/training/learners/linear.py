"""Logistic and ridge regression."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from tutti.model.learners.network import DenseNetwork
from tutti.spec.learners import Linear
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.learners.preprocessing import SOFT_CLIP, compact_matrix, fit_preprocessor
from tutti.training.learners.target import EncodedTarget

WORK_PER_CHECK = 2e9
"""Multiplications between checks of the deadline. Each check resets L-BFGS's curvature history."""


def fit_linear(spec: Linear, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit logistic regression for classification, or ridge regression, optionally on splines."""
    soft_clip, max_knots = (SOFT_CLIP, 8192) if spec.splines else (0.0, 0)
    preprocessor = fit_preprocessor(
        data, soft_clip, max_levels=1024, max_knots=max_knots, sparse=True
    )
    target, x = EncodedTarget.of(data), data.full_x
    if not preprocessor.width:
        return Fitted(target.baseline(preprocessor), spec)
    inputs = compact_matrix(preprocessor, x)
    if data.classifies:
        estimator, allowed = _fit_logistic(spec, context, inputs, target)
    else:
        estimator, allowed = Ridge(alpha=1 / spec.C, tol=1e-8), spec.max_iter
        estimator.fit(inputs, target.y, target.weights)
    layer = target.output_layer(
        np.atleast_2d(estimator.coef_).T, np.atleast_1d(estimator.intercept_)
    )
    node = DenseNetwork(preprocessor, (), layer, target.scaler)
    target.check_parity("linear model", node, x, estimator, inputs)
    return Fitted(node, spec.model_copy(update={"max_iter": allowed}), allowed < spec.max_iter)


def _fit_logistic(
    spec: Linear, context: FitContext, inputs: Any, target: EncodedTarget
) -> tuple[Any, int]:
    """Return the fitted estimator, and how many iterations the deadline allowed it."""
    estimator = LogisticRegression(C=spec.C, warm_start=True)
    stride = max(10, int(WORK_PER_CHECK / (inputs.size * (2 + len(target.seen) / 4))))
    for done in range(0, spec.max_iter, stride):
        if done and context.out_of_time:
            return estimator, done
        estimator.max_iter = min(stride, spec.max_iter - done)
        estimator.fit(inputs, target.y, target.weights)
        if estimator.n_iter_.max() < estimator.max_iter:
            break
        context.report((done + estimator.max_iter) / spec.max_iter)
    return estimator, spec.max_iter
