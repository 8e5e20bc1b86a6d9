"""A perceptron's parameters, and the gradient of its loss on a batch, in float32."""

from itertools import pairwise

import numpy as np

from tutti.arrays import AnyArray

MIN_LOGIT = -30.0
"""Relative to the largest. Lower ones would lead to subnormal floats, which are very slow."""
SPARE_MASK_ROWS = 512


class Parameters:
    """Each layer's weights and biases, as views of one flat array: all weights, then all biases."""

    def __init__(self, sizes: list[int], flat: AnyArray | None = None) -> None:
        shapes = [*pairwise(sizes), *((size,) for size in sizes[1:])]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.sizes = sizes
        self.flat = np.zeros(ends[-1], np.float32) if flat is None else flat
        pieces = zip(np.split(self.flat, ends[:-1]), shapes, strict=True)
        arrays = [piece.reshape(shape) for piece, shape in pieces]
        self.weights, self.biases = arrays[: len(sizes) - 1], arrays[len(sizes) - 1 :]

    @classmethod
    def glorot(cls, sizes: list[int], random: np.random.Generator) -> "Parameters":
        """Return uniformly random parameters that keep the signal's scale from layer to layer."""
        parameters = cls(sizes)
        for weights, bias in zip(parameters.weights, parameters.biases, strict=True):
            bound = np.sqrt(6 / sum(weights.shape))
            weights[:] = random.uniform(-bound, bound, weights.shape)
            bias[:] = random.uniform(-bound, bound, bias.shape)
        return parameters


class Dropout:
    """Silences units at random. Masks are slices of one table, as drawing each would be slow."""

    def __init__(self, share: float, rows: int, units: int, random: np.random.Generator) -> None:
        self.scale, self._random = np.float32(1 / (1 - share)), random
        self._masks = (random.random((rows + SPARE_MASK_ROWS, units)) >= share) * self.scale

    def apply(self, activations: AnyArray) -> None:
        """Zero some of `activations`, and scale up the others."""
        (rows, units), start = activations.shape, self._random.integers(SPARE_MASK_ROWS)
        activations *= self._masks[start : start + rows, :units]


def backpropagate(
    parameters: Parameters,
    gradient: Parameters,
    batch: tuple[AnyArray, AnyArray],
    alpha: float,
    dropout: Dropout | None = None,
) -> None:
    """Fill `gradient`, for a batch of inputs and targets.

    The loss is scikit-learn's: the mean of the log loss, or of half the squared error if there is
    one output, plus `alpha` / 2 times the squared weights over the number of rows.
    """
    x, y = batch
    inputs = [x]
    for weights, bias in zip(parameters.weights[:-1], parameters.biases, strict=False):
        hidden = inputs[-1] @ weights
        hidden += bias
        np.maximum(hidden, 0, out=hidden)
        if dropout is not None:
            dropout.apply(hidden)
        inputs.append(hidden)
    delta = _output_errors(inputs[-1] @ parameters.weights[-1] + parameters.biases[-1], y)
    delta *= 1 / len(x)
    for layer, weights in reversed(list(enumerate(parameters.weights))):
        np.matmul(inputs[layer].T, delta, out=gradient.weights[layer])
        gradient.weights[layer] += alpha / len(x) * weights
        delta.sum(axis=0, out=gradient.biases[layer])
        if layer:
            delta = delta @ (weights if dropout is None else weights * dropout.scale).T
            delta *= inputs[layer] > 0


def _output_errors(sums: AnyArray, y: AnyArray) -> AnyArray:
    """Return the derivative of each row's loss by the last layer's sums."""
    if sums.shape[1] == 1:
        sums -= y[:, None]
        return sums
    errors: AnyArray = np.exp(np.maximum(sums - sums.max(axis=1, keepdims=True), MIN_LOGIT))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[np.arange(len(y)), y] -= 1
    return errors
