"""Weights for logarithmic pooling: a product of probabilities, each raised to a power.

Log loss is convex in those powers. This is an active-set method: each step admits the member with
the largest expected gain, and then takes a non-negative Newton step for all that are active.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from tutti.arrays import Cube, Indices, Mask, Matrix, Vector
from tutti.model.ensembles.voting import log_pool

# In rows' worth of log loss. It shares weight among like members, where rows are few.
RIDGE = 8.0
MIN_GAIN = 1e-4
MIN_WEIGHT = 1e-3
MAX_STEPS = 40


def log_pooling_weights(logs: Cube, labels: Indices, weights: Vector) -> Vector:
    """Return each member's power, from log probabilities shaped (members, rows, classes)."""
    objective = _Objective(logs, labels, weights / weights.mean())
    powers = np.zeros(len(logs))
    powers[objective.log_likelihoods.argmax()] = 1.0
    value, pooled = objective.at(powers)
    for _ in range(MAX_STEPS):
        gradient, hessian = objective.derivatives(powers, pooled)
        active = powers > 0
        steps = [_newton_step(powers, gradient, hessian, active)]
        steps += [
            _newton_step(powers, gradient, hessian, active | (np.arange(len(powers)) == member))
            for member in np.flatnonzero(~active & (gradient < 0))
        ]
        step, gain = max(steps, key=lambda each: each[1])
        if gain < MIN_GAIN * value:
            break
        while (trial := objective.at(powers + step))[0] > value and np.abs(step).max() > 1e-6:
            step /= 2
        if (powers + step).max() < MIN_WEIGHT:
            # No member is informative, but an ensemble needs one positive weight.
            return powers / float(powers.sum()) * MIN_WEIGHT
        powers, (value, pooled) = powers + step, trial
    return np.where(powers < MIN_WEIGHT, 0.0, powers)


def _newton_step(
    powers: Vector, gradient: Vector, hessian: Matrix, free: Mask
) -> tuple[Vector, float]:
    """Return the best step in the `free` powers under the quadratic model, and its gain."""
    local = hessian[np.ix_(free, free)]
    factor = cholesky(local)
    rhs = solve_triangular(factor, local @ powers[free] - gradient[free], trans="T")
    step = np.zeros(len(powers))
    step[free] = nnls(factor, rhs)[0] - powers[free]
    return step, float(-gradient @ step - step @ hessian @ step / 2)


class _Objective:
    """The pooled log loss with a ridge penalty, as a function of the powers."""

    def __init__(self, logs: Cube, labels: Indices, weights: Vector) -> None:
        self._logs, self._weights = logs, weights
        self._truth = np.arange(len(labels)), labels
        self.log_likelihoods: Vector = logs[:, *self._truth] @ weights

    def at(self, powers: Vector) -> tuple[float, Matrix]:
        """Return the objective, and the pooled probabilities."""
        pooled = log_pool(self._logs, powers)
        loss = -self._weights @ np.log(pooled[self._truth] + 1e-300)
        return float(loss + RIDGE * powers @ powers), pooled

    def derivatives(self, powers: Vector, pooled: Matrix) -> tuple[Vector, Matrix]:
        """Return the gradient and the Hessian."""
        means = np.einsum("mrc,rc->mr", self._logs, pooled)
        gradient = means @ self._weights - self.log_likelihoods + 2 * RIDGE * powers
        spread = (self._logs * np.sqrt(pooled * self._weights[:, None])).reshape(len(powers), -1)
        hessian = spread @ spread.T - (means * self._weights) @ means.T
        return gradient, hessian + 2 * RIDGE * np.eye(len(powers))
