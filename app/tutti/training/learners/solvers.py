"""The rules by which a perceptron's parameters follow their gradient: Adam and Muon."""

import math

import numpy as np

from tutti.arrays import AnyArray
from tutti.training.learners.backpropagation import Parameters

MOMENTUM, SQUARES_DECAY, EPSILON = 0.9, 0.999, 1e-8
MUON_RATE, MUON_DECAY = 3.3, 0.033
"""Muon's step, in learning rates for each root of a matrix's longer side, and its weight decay."""
NEWTON_SCHULZ, NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 3


class Solver:
    """Adam (Kingma and Ba, 2015). With `muon`, Muon (Jordan, 2024) for the hidden layers' weights.

    Muon steps equally far along each singular direction of a matrix's momentum. It learns what is
    rare as quickly as what is common, and so needs several times fewer steps.
    """

    def __init__(self, parameters: Parameters, rate: float, *, muon: bool) -> None:
        self._parameters, self._rate, self._steps = parameters, rate, 0
        self._muon_layers = len(parameters.weights) - 1 if muon else 0
        self._adam = slice(sum(w.size for w in parameters.weights[: self._muon_layers]), None)
        self.momentum = Parameters(parameters.sizes)
        self._squares = np.zeros_like(parameters.flat[self._adam])

    def step(self, gradient: Parameters) -> None:
        """Move the parameters against `gradient`."""
        self._steps += 1
        self.momentum.flat *= MOMENTUM
        self.momentum.flat += gradient.flat
        for layer in range(self._muon_layers):
            weights = self._parameters.weights[layer]
            rate = self._rate * MUON_RATE * math.sqrt(max(weights.shape))
            nesterov = gradient.weights[layer] + MOMENTUM * self.momentum.weights[layer]
            weights *= math.exp(-rate * MUON_DECAY)
            weights -= rate * _orthogonalised(nesterov)

        self._squares *= SQUARES_DECAY
        self._squares += np.square(gradient.flat[self._adam]) + EPSILON**2
        # Both are plain sums so far. These make unbiased averages of them.
        mean = (1 - MOMENTUM) / (1 - MOMENTUM**self._steps)
        mean_square = (1 - SQUARES_DECAY) / (1 - SQUARES_DECAY**self._steps)
        change = self.momentum.flat[self._adam] / np.sqrt(self._squares)
        change *= self._rate * mean / math.sqrt(mean_square)
        self._parameters.flat[self._adam] -= change


def _orthogonalised(matrix: AnyArray) -> AnyArray:
    """Return `matrix` with its singular values brought near 1, by the Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    (a, b, c), x = NEWTON_SCHULZ, matrix / (np.linalg.norm(matrix) + EPSILON)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.T
        polynomial = c * gram @ gram + b * gram
        polynomial.flat[:: len(gram) + 1] += a
        x = polynomial @ x
    result: AnyArray = x
    return result
