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
from tutti.training.core.data import PARITY_ROWS, TrainingSet
from tutti.training.learners.target import EncodedTarget

AVERAGED_SHARE = 0.25
"""The average reaches back over about this share of the steps taken, up to half way."""
NEGLIGIBLE = 1e-12


class _Inputs:
    """The preprocessed rows, centred and with each spline basis made cumulative.

    Gradient descent converges faster on these. Both steps are linear, so the first layer absorbs
    them and serving does neither.
    """

    def __init__(self, preprocessor: Preprocessor, x: Matrix) -> None:
        self._preprocessor = preprocessor
        rows = np.empty((len(x), preprocessor.width), np.float32)
        step = block_rows(preprocessor.width)
        for start in range(0, len(x), step):
            rows[start : start + step] = self._cumulative(x[start : start + step])
        varies = np.ptp(rows, axis=0) > 0
        # An input that never varies would keep its random first weights. The library needs one.
        self._used = np.flatnonzero(varies) if varies.any() else np.zeros(1, np.int64)
        self._varies = varies[self._used]
        self.rows = rows.take(self._used, axis=1)
        self._centres = self.rows.mean(axis=0, dtype=np.float64)
        self.rows -= self._centres.astype(np.float32)

    def transform(self, x: Matrix) -> Matrix:
        """Return the inputs for `x` in float64, whereas `rows` holds float32."""
        centred: Matrix = (self._cumulative(x)[:, self._used] - self._centres) * self._varies
        return centred

    def first_layer(self, learned: Matrix, bias: AnyArray) -> Layer:
        """Return the layer that does to preprocessed rows what `learned` does to these inputs."""
        weights = np.zeros((self._preprocessor.width, len(bias)))
        weights[self._used] = learned * self._varies[:, None]
        bias = bias - self._centres @ weights[self._used]
        splines = self._by_spline(weights.T)
        splines[:] = splines.cumsum(axis=2)
        return Layer(weights, bias)

    def _cumulative(self, x: Matrix) -> Matrix:
        inputs = self._preprocessor.predict(x)
        splines = self._by_spline(inputs)[:, :, ::-1]
        splines[:] = splines.cumsum(axis=2)
        return inputs

    def _by_spline(self, matrix: Matrix) -> AnyArray:
        """Return a view of the spline columns, shaped (rows, splines, knots)."""
        knots = self._preprocessor.knots
        return matrix[:, matrix.shape[1] - knots.size :].reshape(len(matrix), *knots.shape)


class AveragedAdam:
    """Adam (Kingma and Ba, 2015) with a moving average of the weights, which is what is kept.

    scikit-learn fixes Adam's learning rate when it starts, so each new rate is a warm start.
    """

    def __init__(
        self,
        spec: Mlp,
        preprocessor: Preprocessor,
        data: TrainingSet,
        batch: int,
        total: int,
        seed: int,
    ) -> None:
        self._preprocessor, self._data, self._batch = preprocessor, data, batch
        self._target, self._inputs = EncodedTarget.of(data), _Inputs(preprocessor, data.full_x)
        self._y = self._target.y if data.classifies else self._target.y.astype(np.float32)
        self._weights = self._target.weights.astype(np.float32) if np.ptp(data.weights) else None
        self._random = np.random.default_rng(seed)
        self._queue: Indices = np.empty(0, np.int64)
        self._steps, self._total = 0, total
        self._estimator = (MLPClassifier if data.classifies else MLPRegressor)(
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
        self._best = self._average

    @property
    def step_work(self) -> int:
        """About how many multiplications one batch takes."""
        return self._batch * sum(array.size for array in self._parameters)

    def restart(self, rate: float) -> None:
        """Go on from the checkpoint at another learning rate."""
        self._start(rate)
        self._average = self._best
        for array, best in zip(self._parameters, self._best, strict=True):
            array[:] = best

    def advance(self, steps: int) -> None:
        """Train on `steps` more batches, and update the average."""
        self._learn(self._estimator.partial_fit, self._next_rows(steps * self._batch))
        self._steps += steps
        kept = np.exp(-steps / (AVERAGED_SHARE * min(self._steps, self._total / 2)))
        for array in self._parameters:
            # The weights of dead units decay for ever, and subnormal floats are very slow.
            array[np.abs(array) < NEGLIGIBLE] = 0
        self._average = [
            kept * mean + (1 - kept) * array
            for mean, array in zip(self._average, self._parameters, strict=True)
        ]

    def checkpoint(self) -> None:
        """Remember the current average as the best."""
        self._best = self._average

    def network(self) -> DenseNetwork:
        """Compile the current average."""
        depth = len(self._average) // 2
        first, *others = zip(self._average[:depth], self._average[depth:], strict=True)
        hidden = (self._inputs.first_layer(*first), *(Layer(*layer) for layer in others[:-1]))
        last = self._target.output_layer(*others[-1])
        return DenseNetwork(self._preprocessor, hidden, last, self._target.scaler)

    def finish(self) -> DenseNetwork:
        """Compile the checkpoint, and check it against scikit-learn holding the same weights."""
        self._average, depth = self._best, len(self._best) // 2
        self._estimator.coefs_, self._estimator.intercepts_ = self._best[:depth], self._best[depth:]
        node, x = self.network(), self._data.table.x[self._data.rows[:PARITY_ROWS]]
        self._target.check_parity("perceptron", node, x, self._estimator, self._inputs.transform(x))
        return node

    @property
    def _parameters(self) -> list[AnyArray]:
        return [*self._estimator.coefs_, *self._estimator.intercepts_]

    def _start(self, rate: float) -> None:
        """Make a fresh optimiser. Only `fit` does that, and it must see every class."""
        firsts = np.unique(self._y, return_index=True)[1] if self._data.classifies else [0]
        self._estimator.set_params(learning_rate_init=rate, warm_start=True)
        self._learn(self._estimator.fit, np.concatenate([firsts, self._next_rows(self._batch - 1)]))
        self._estimator.set_params(warm_start=False)

    def _next_rows(self, count: int) -> Indices:
        """Return the next rows of an endless run of shuffled epochs."""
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
