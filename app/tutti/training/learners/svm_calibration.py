"""Turns an SVM's margins into probabilities: Platt scaling, then pairwise coupling.

All pairs of classes share one sigmoid slope. It is fitted together with a sharpness (an inverse
temperature) and a bias for each class, so the one-parameter temperature fit cannot serve here.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.learners.svm import PairwiseCoupling, coupled_logits
from tutti.model.node import Node
from tutti.model.outputs import UNSEEN_CLASS_LOGIT
from tutti.training.core.data import TrainingSet
from tutti.training.learners.preprocessing import mean_one_weights
from tutti.training.validation.splits import kfold

FOLDS = 4
ENOUGH_ROWS, ENOUGH_MINORITY = 600, 100
"""A few parameters need no more held-out rows than this, and of them outside the largest class."""
MARGIN_CELLS = 2**21
PRIOR_SLOPE = 2.0

FitMargins = Callable[[TrainingSet], Node]


def calibrate_margins(
    margins: Node, data: TrainingSet, seed: int, fit_margins: FitMargins
) -> PairwiseCoupling:
    """Wrap `margins` in a node that predicts probabilities.

    `fit_margins` fits the same SVM to a fold. Where no fold can be made, in-sample margins are
    used.
    """
    seen, y = np.unique(data.labels, return_inverse=True)
    held, positions = _out_of_fold_margins(data, seed, seen, fit_margins)
    if not len(positions):
        held, positions = margins.predict(data.full_x), np.arange(len(data))
    weights = mean_one_weights(data)
    # The folds that were used may hold the classes in other shares than the whole does.
    shares = np.bincount(y, weights)[y[positions]]
    held_shares = np.bincount(y[positions], weights[positions])[y[positions]]
    weights = weights[positions] * shares / held_shares
    slope, sharpness, bias = _minimise_log_loss(held, y[positions], weights / weights.mean(), seen)
    every_bias = np.full(data.table.outputs, UNSEEN_CLASS_LOGIT)
    every_bias[seen] = bias
    return PairwiseCoupling(margins, seen, slope, sharpness, every_bias)


def _out_of_fold_margins(
    data: TrainingSet, seed: int, seen: Indices, fit_margins: FitMargins
) -> tuple[Matrix, Indices]:
    """Return margins, shaped (rows, pairs), from as few folds as suffice, and their positions."""
    first, second = np.triu_indices(len(seen), 1)
    held, positions = np.empty((0, len(first))), np.empty(0, np.int64)
    max_rows = max(MARGIN_CELLS // len(first), 200)
    # Time-series folds grow, and the last is most like the whole.
    for fold in reversed(kfold(data, FOLDS, seed)):
        trained = np.isin(seen, data.labels[fold.train])
        if trained.sum() < 2:
            continue
        test = np.random.default_rng(seed).permutation(fold.test)[:max_rows]
        # A class that the fold never saw loses to every one that it did.
        margins = np.tile(trained[first] * 1.0 - trained[second], (len(test), 1))
        node = fit_margins(data.take(fold.train))
        margins[:, trained[first] & trained[second]] = node.predict(data.table.x[data.rows[test]])
        held, positions = np.vstack([held, margins]), np.concatenate([positions, test])
        minority = len(positions) - np.bincount(data.labels[positions]).max(initial=0)
        enough = len(positions) >= ENOUGH_ROWS and minority >= ENOUGH_MINORITY
        if enough or len(positions) >= max_rows:
            break
    return held, positions


def _minimise_log_loss(
    margins: Matrix, y: Indices, weights: Vector, seen: Indices
) -> tuple[float, float, Vector]:
    """Return the slope, the sharpness and the biases. Weak priors decide where rows are few."""
    classes = len(seen)
    every, no_bias = np.arange(classes), np.zeros(classes)
    # Platt's smoothed labels. With many classes the smoothing would swamp the errors, so it is cut.
    smoothing = 1 / (np.bincount(y)[y, None] + 2) / (classes - 1)
    targets = np.where(y[:, None] == every, 1 - smoothing, smoothing / (classes - 1))
    targets *= weights[:, None]
    precisions = np.concatenate([[0.25, 1.0], np.full(classes, 0.05 * (classes - 1))])

    def loss(parameters: Vector) -> tuple[float, Vector]:
        slope, sharpness = PRIOR_SLOPE * np.exp(parameters[0]), np.exp(parameters[1])
        coupled = coupled_logits(margins, every, slope, sharpness, no_bias)
        steeper = coupled_logits(margins, every, slope * (1 + 1e-6), sharpness, no_bias)
        by_slope = (steeper - coupled) / 1e-6
        logs = log_softmax(coupled + parameters[2:], axis=1)
        errors = np.exp(logs) * weights[:, None] - targets
        gradient = np.hstack([(errors * by_slope).sum(), (errors * coupled).sum(), errors.sum(0)])
        value = -(targets * logs).sum() + (precisions * parameters**2).sum() / 2
        return value / len(y), (gradient + precisions * parameters) / len(y)

    bounds = [(-10, 10), (-4, 4), *[(None, None)] * classes]
    options = {"maxiter": 40, "ftol": 1e-6}
    best = minimize(loss, np.zeros(classes + 2), jac=True, bounds=bounds, options=options).x
    return float(PRIOR_SLOPE * np.exp(best[0])), float(np.exp(best[1])), best[2:]
