"""Drives scikit-learn's perceptron a few batches at a time, and compiles what it has learned."""

from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from tutti.arrays import AnyArray, Indices, Matrix
from tutti.errors import Code, TuttiError
from tutti.model.learners.layer import Layer, block_rows
from tutti.model.learners.network import DenseNetwork
from tutti.model.learners.preprocessor import Preprocessor
from tutti.spec.learners import Mlp
from tutti.training.core.data import CONFIRMED_ROWS, TrainingSet
from tutti.training.learners.preprocessing import unit_weights
from tutti.training.learners.target import EncodedTarget

AVERAGED_SHARE = 0.25
"""The average reaches back over about this share of the steps taken, up to half way."""
NEGLIGIBLE = 1e-12


class _Inputs:
    """Prepared rows as gradient descent likes them: centred, and with hats summed into ramps.

    Both are linear, so the first layer absorbs them and serving does neither.
    """

    def __init__(self, preparation: Preprocessor, x: Matrix) -> None:
        self._preparation = preparation
        rows = np.empty((len(x), preparation.width), np.float32)
        step = block_rows(preparation.width)
        for start in range(0, len(x), step):
            rows[start : start + step] = self._ramps(x[start : start + step])
        varies = np.ptp(rows, axis=0) > 0
        # An input that never varies would keep its random first weights. The library needs one.
        self._used = np.flatnonzero(varies) if varies.any() else np.zeros(1, np.int64)
        self._varies = varies[self._used]
        self.rows = rows.take(self._used, axis=1)
        self._centres = self.rows.mean(axis=0, dtype=np.float64)
        self.rows -= self._centres.astype(np.float32)

    def exactly(self, x: Matrix) -> Matrix:
        centred: Matrix = (self._ramps(x)[:, self._used] - self._centres) * self._varies
        return centred

    def absorb(self, learned: Matrix, bias: AnyArray) -> Layer:
        weights = np.zeros((self._preparation.width, len(bias)))
        weights[self._used] = learned * self._varies[:, None]
        bias = bias - self._centres @ weights[self._used]
        curves = self._by_curve(weights.T)
        curves[:] = curves.cumsum(axis=2)
        return Layer(weights, bias)

    def _ramps(self, x: Matrix) -> Matrix:
        prepared = self._preparation.predict(x)
        curves = self._by_curve(prepared)[:, :, ::-1]
        curves[:] = curves.cumsum(axis=2)
        return prepared

    def _by_curve(self, matrix: Matrix) -> AnyArray:
        knots = self._preparation.knots
        return matrix[:, matrix.shape[1] - knots.size :].reshape(len(matrix), *knots.shape)


class AveragedAdam:
    """The library fixes Adam's rate when it starts, so each new rate is a warm start."""

    def __init__(
        self,
        spec: Mlp,
        preparation: Preprocessor,
        data: TrainingSet,
        batch: int,
        total: int,
        seed: int,
    ) -> None:
        self._preparation, self._data, self._batch = preparation, data, batch
        self._target, self._inputs = EncodedTarget.of(data), _Inputs(preparation, data.full_x)
        self._y = self._target.y if data.classifies else self._target.y.astype(np.float32)
        self._weights = unit_weights(data).astype(np.float32) if np.ptp(data.weights) else None
        self._random = np.random.default_rng(seed)
        self._queue: Indices = np.empty(0, np.int64)
        self._steps, self._total = 0, total
        self._library = (MLPClassifier if data.classifies else MLPRegressor)(
            hidden_layer_sizes=spec.hidden_layer_sizes,
            alpha=spec.alpha,
            batch_size=batch,
            max_iter=1,
            n_iter_no_change=2**31,
            shuffle=False,
            random_state=seed,
        )
        self._start(spec.learning_rate_init)
        self._average = [array.astype(np.float64) for array in self._parameters]
        self._marked = self._average

    @property
    def step_work(self) -> int:
        return self._batch * sum(array.size for array in self._parameters)

    def restart(self, rate: float) -> None:
        """Go on at another rate from the marked weights."""
        self._start(rate)
        self._average = self._marked
        for array, marked in zip(self._parameters, self._marked, strict=True):
            array[:] = marked

    def advance(self, steps: int) -> None:
        self._learn(self._library.partial_fit, self._next(steps * self._batch))
        self._steps += steps
        kept = np.exp(-steps / (AVERAGED_SHARE * min(self._steps, self._total / 2)))
        for array in self._parameters:
            # The weights of dead units decay for ever, and subnormal floats are very slow.
            array[np.abs(array) < NEGLIGIBLE] = 0
        self._average = [
            kept * mean + (1 - kept) * array
            for mean, array in zip(self._average, self._parameters, strict=True)
        ]

    def mark(self) -> None:
        self._marked = self._average

    def network(self) -> DenseNetwork:
        """The running average of the weights, compiled."""
        depth = len(self._average) // 2
        first, *others = zip(self._average[:depth], self._average[depth:], strict=True)
        hidden = (self._inputs.absorb(*first), *(Layer(*layer) for layer in others[:-1]))
        last = self._target.output_layer(*others[-1])
        return DenseNetwork(self._preparation, hidden, last, self._target.scaler)

    def finish(self) -> DenseNetwork:
        """The marked network, confirmed against the library holding the same weights."""
        self._average, depth = self._marked, len(self._marked) // 2
        self._library.coefs_, self._library.intercepts_ = self._marked[:depth], self._marked[depth:]
        node, x = self.network(), self._data.table.x[self._data.rows[:CONFIRMED_ROWS]]
        self._target.confirm("perceptron", node, x, self._library, self._inputs.exactly(x))
        return node

    @property
    def _parameters(self) -> list[AnyArray]:
        return [*self._library.coefs_, *self._library.intercepts_]

    def _start(self, rate: float) -> None:
        """`fit` makes a fresh optimiser, and wants to see every class."""
        leaders = np.unique(self._y, return_index=True)[1] if self._data.classifies else [0]
        self._library.set_params(learning_rate_init=rate, warm_start=True)
        self._learn(self._library.fit, np.concatenate([leaders, self._next(self._batch - 1)]))
        self._library.set_params(warm_start=False)

    def _next(self, count: int) -> Indices:
        """The next rows of an endless run of shuffled epochs."""
        epochs = -((len(self._queue) - count) // len(self._y))
        if epochs > 0:
            shuffled = (self._random.permutation(len(self._y)) for _ in range(epochs))
            self._queue = np.concatenate([self._queue, *shuffled])
        rows, self._queue = self._queue[:count], self._queue[count:]
        return rows

    def _learn(self, method: Any, rows: Indices) -> None:
        weights = None if self._weights is None else self._weights[rows]
        try:
            with np.errstate(all="ignore"):
                method(self._inputs.rows.take(rows, axis=0), self._y[rows], weights)
        except ValueError as error:
            if "non-finite" not in str(error):
                raise
            raise TuttiError(
                Code.TRAINING_FAILED,
                "The perceptron's weights grew without bound. Lower its 'learning_rate_init'.",
            ) from error
