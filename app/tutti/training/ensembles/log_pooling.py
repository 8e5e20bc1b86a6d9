"""Greedy weights for a product of probabilities.

Log loss is convex in those weights. Each step lets in the member that promises the largest gain,
and then takes a Newton step, with no weight below 0, for all that are in.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from tutti.arrays import Cube, Indices, Mask, Matrix, Vector
from tutti.model.ensembles.voting import log_pool

# In rows' worth of log loss. It shares weight among like members, where rows are few.
RIDGE = 8.0
LEAST_GAIN = 1e-4
LEAST_WEIGHT = 1e-3
MOST_STEPS = 40


def log_pooling_weights(logs: Cube, labels: Indices, weights: Vector) -> Vector:
    """`logs` are log probabilities, shaped (members, rows, classes)."""
    objective = _Objective(logs, labels, weights / weights.mean())
    powers = np.zeros(len(logs))
    powers[objective.of_truth.argmax()] = 1.0
    value, shares = objective.at(powers)
    for _ in range(MOST_STEPS):
        slope, bend = objective.derivatives(powers, shares)
        inside = powers > 0
        steps = [_newton(powers, slope, bend, inside)]
        steps += [
            _newton(powers, slope, bend, inside | (np.arange(len(powers)) == member))
            for member in np.flatnonzero(~inside & (slope < 0))
        ]
        step, promise = max(steps, key=lambda each: each[1])
        if promise < LEAST_GAIN * value:
            break
        while (reached := objective.at(powers + step))[0] > value and np.abs(step).max() > 1e-6:
            step /= 2
        if (powers + step).max() < LEAST_WEIGHT:
            # No member knows anything. One must still speak, if only in a whisper.
            return powers / float(powers.sum()) * LEAST_WEIGHT
        powers, (value, shares) = powers + step, reached
    return np.where(powers < LEAST_WEIGHT, 0.0, powers)


def _newton(powers: Vector, slope: Vector, bend: Matrix, free: Mask) -> tuple[Vector, float]:
    """The best step under the quadratic model, and the gain that the model promises."""
    local = bend[np.ix_(free, free)]
    root = cholesky(local)
    aim = solve_triangular(root, local @ powers[free] - slope[free], trans="T")
    step = np.zeros(len(powers))
    step[free] = nnls(root, aim)[0] - powers[free]
    return step, float(-slope @ step - step @ bend @ step / 2)


class _Objective:
    def __init__(self, logs: Cube, labels: Indices, weights: Vector) -> None:
        self._logs, self._weights = logs, weights
        self._truth = np.arange(len(labels)), labels
        self.of_truth: Vector = logs[:, *self._truth] @ weights

    def at(self, powers: Vector) -> tuple[float, Matrix]:
        """The penalised log loss, and the pooled probabilities."""
        shares = log_pool(self._logs, powers)
        loss = -self._weights @ np.log(shares[self._truth] + 1e-300)
        return float(loss + RIDGE * powers @ powers), shares

    def derivatives(self, powers: Vector, shares: Matrix) -> tuple[Vector, Matrix]:
        means = np.einsum("mrc,rc->mr", self._logs, shares)
        slope = means @ self._weights - self.of_truth + 2 * RIDGE * powers
        spread = (self._logs * np.sqrt(shares * self._weights[:, None])).reshape(len(powers), -1)
        bend = spread @ spread.T - (means * self._weights) @ means.T
        return slope, bend + 2 * RIDGE * np.eye(len(powers))
