"""Fit a correction of probabilities to held-out predictions."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.calibration import Calibrated
from tutti.model.node import Node
from tutti.model.outputs import softmax

POWERS = (0.25, 4.0)
NEWTON_STEPS = 6
# The pull towards no correction, in rows' worth of evidence: it decides when rows are few.
PRIOR_ROWS = 2.0


def fit_temperature(
    outputs: Matrix, labels: Indices, weights: Vector
) -> Callable[[Node], Calibrated]:
    """Sharpen or soften all probabilities alike, which changes no label."""
    floor = 0.01 / (len(labels) + 100) / outputs.shape[1]
    logs = np.log(outputs + floor)
    of_truth = logs[np.arange(len(logs)), labels]
    weights = weights / weights.mean()
    power = 1.0
    for _ in range(NEWTON_STEPS):
        shares = softmax(power * logs, logs.shape[1])
        mean = (shares * logs).sum(axis=1)
        slope = weights @ (mean - of_truth) + 5 * PRIOR_ROWS * (power - 1)
        bend = weights @ ((shares * logs**2).sum(axis=1) - mean**2) + 5 * PRIOR_ROWS
        step = float(np.clip(slope / bend, -0.5, power / 2))
        power = float(np.clip(power - step, *POWERS))
        if abs(step) < 1e-3:
            break
    return partial(Calibrated, power=power, floor=floor, factors=np.ones(outputs.shape[1]))


def fit_prior_correction(
    node: Node, outputs: Matrix, labels: Indices, weights: Vector, expected: Vector
) -> Calibrated:
    """Fit a power and a factor for each class, starting from the factors that theory expects.

    Theory holds for an exact learner. An ensemble of deep trees is tilted less than its sample
    was, and dividing the whole tilt out again would make the rare class far too rare.
    """
    floor = 0.5 / max(node.size, 10) / outputs.shape[1]
    logs = np.log(outputs + floor)
    weights = weights / weights.mean()
    start = np.append(1.0, np.log(expected))
    # The factors are held loosely, so that the mean probability comes to the true share.
    pull = np.append(PRIOR_ROWS, np.full(len(expected), 0.1))
    rows = np.arange(len(labels))

    def objective(parameters: Vector) -> tuple[float, Vector]:
        errors = softmax(parameters[0] * logs + parameters[1:], len(expected))
        value = -weights @ np.log(errors[rows, labels] + 1e-300)
        errors[rows, labels] -= 1
        errors *= weights[:, None]
        slope = np.append((errors * logs).sum(), errors.sum(axis=0))
        away = parameters - start
        return value + pull @ away**2 / 2, slope + pull * away

    bounds = [POWERS] + [(None, None)] * len(expected)
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibrated(node, float(best[0]), floor, np.exp(best[1:] - best[1:].max()))
