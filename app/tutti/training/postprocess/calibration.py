"""Calibration: fit a correction of probabilities to held-out predictions."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from tutti.arrays import Matrix, Vector
from tutti.model.calibration import Calibrated
from tutti.model.node import Node
from tutti.model.outputs import softmax
from tutti.training.core.data import TrainingSet

POWER_BOUNDS = (0.25, 4.0)
# Penalties are in rows' worth of log loss, so they decide only when rows are few.
TEMPERATURE_PENALTY, PRIOR_CORRECTION_PENALTY = 10.0, 2.0
# Biases are held loosely, so that the mean probability comes to the true class share.
BIAS_PENALTY = 0.1


def fit_logit_scale(
    logits: Matrix,
    data: TrainingSet,
    bounds: tuple[float, float],
    *,
    penalty: float = 0.0,
    smoothing: float = 0.0,
    biases: Vector | None = None,
) -> tuple[float, Vector]:
    """Return the power and biases that minimise the log loss of softmax(power * logits + biases).

    This is temperature scaling (Guo and others, 2017), with power = 1 / temperature. `logits` are
    shaped (len(data), classes). `penalty` pulls the power towards 1, and `smoothing` is label
    smoothing. Biases are fitted only if their expected values are given, and are otherwise 0.
    """
    classes, weights = logits.shape[1], (data.weights / data.weights.mean())[:, None]
    targets = weights * (
        (data.labels[:, None] == range(classes)) * (1 - smoothing) + smoothing / classes
    )
    start = np.append(1.0, np.zeros(classes) if biases is None else biases)
    penalties = np.append(penalty, np.full(classes, BIAS_PENALTY))

    def objective(parameters: Vector) -> tuple[float, Vector]:
        probabilities = softmax(parameters[0] * logits + parameters[1:], classes)
        log_loss = -(targets * np.log(probabilities + 1e-300)).sum()
        errors, moved = probabilities * weights - targets, parameters - start
        gradient = np.append((errors * logits).sum(), errors.sum(axis=0))
        return log_loss + penalties @ moved**2 / 2, gradient + penalties * moved

    bias_bounds = [(0, 0) if biases is None else (None, None)] * classes
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=[bounds, *bias_bounds]).x
    return float(best[0]), best[1:]


def fit_temperature(outputs: Matrix, data: TrainingSet) -> Callable[[Node], Calibrated]:
    """Return a wrapper that sharpens or softens all probabilities alike, and changes no label."""
    floor = 0.01 / (len(data) + 100) / outputs.shape[1]
    logits = np.log(outputs + floor)
    power, _ = fit_logit_scale(logits, data, POWER_BOUNDS, penalty=TEMPERATURE_PENALTY)
    return lambda node: Calibrated(node, power, floor, np.ones(outputs.shape[1]))


def fit_prior_correction(
    node: Node, outputs: Matrix, data: TrainingSet, expected: Vector
) -> Calibrated:
    """Undo class weights with a power and class factors, starting from those of Bayes' rule.

    The `expected` factors are right for an exact learner. Deep trees follow weights less than
    that, so dividing the weights out in full would make the rare class far too rare.
    """
    floor = 0.5 / max(node.size, 10) / outputs.shape[1]
    logits = np.log(outputs + floor)
    power, biases = fit_logit_scale(
        logits, data, POWER_BOUNDS, penalty=PRIOR_CORRECTION_PENALTY, biases=np.log(expected)
    )
    return Calibrated(node, power, floor, np.exp(biases - biases.max()))
