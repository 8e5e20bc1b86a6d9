"""Trains a perceptron a few batches at a time, and compiles what it has learned."""

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.errors import Code, TuttiError
from tutti.model.learners.layer import Layer, block_rows
from tutti.model.learners.network import DenseNetwork
from tutti.model.learners.preprocessor import Preprocessor
from tutti.spec.learners import Mlp
from tutti.training.core.data import TrainingSet
from tutti.training.learners.backpropagation import Dropout, Parameters, backpropagate
from tutti.training.learners.solvers import Solver
from tutti.training.learners.target import EncodedTarget

AVERAGED_SHARE = 0.25
"""The average reaches back over about this share of the steps taken, up to half way."""
NEGLIGIBLE = 1e-12
MUON_SPLINE_SCALE = 0.25
"""Muon follows every input alike, so unshrunk splines would drown out the numbers themselves."""


class _Inputs:
    """The preprocessed rows, centred and with each spline basis made cumulative, and scaled.

    Gradient descent converges faster on these. The steps are linear, so the first layer absorbs
    them and serving does none.
    """

    def __init__(self, preprocessor: Preprocessor, x: Matrix, spline_scale: float) -> None:
        self._preprocessor, self._spline_scale = preprocessor, spline_scale
        rows = np.empty((len(x), preprocessor.width), np.float32)
        step = block_rows(preprocessor.width)
        for start in range(0, len(x), step):
            rows[start : start + step] = self._cumulative(x[start : start + step])
        varies = np.ptp(rows, axis=0) > 0
        # An input that never varies would keep its random first weights. A layer needs one.
        self._used = np.flatnonzero(varies) if varies.any() else np.zeros(1, np.int64)
        self._varies = varies[self._used]
        self.rows = rows.take(self._used, axis=1)
        self._centres = self.rows.mean(axis=0, dtype=np.float64)
        self.rows -= self._centres.astype(np.float32)

    def first_layer(self, learned: Matrix, bias: AnyArray) -> Layer:
        """Return the layer that does to preprocessed rows what `learned` does to these inputs."""
        weights = np.zeros((self._preprocessor.width, len(bias)))
        weights[self._used] = learned * self._varies[:, None]
        bias = bias - self._centres @ weights[self._used]
        splines = self._by_spline(weights.T)
        splines[:] = self._spline_scale * splines.cumsum(axis=2)
        return Layer(weights, bias)

    def _cumulative(self, x: Matrix) -> Matrix:
        inputs = self._preprocessor.predict(x)
        splines = self._by_spline(inputs)[:, :, ::-1]
        splines[:] = self._spline_scale * splines.cumsum(axis=2)
        return inputs

    def _by_spline(self, matrix: Matrix) -> AnyArray:
        """Return a view of the spline columns, shaped (rows, splines, knots)."""
        knots = self._preprocessor.knots
        return matrix[:, matrix.shape[1] - knots.size :].reshape(len(matrix), *knots.shape)


class AveragedOptimizer:
    """Minibatch gradient descent with a moving average of the weights, which is what is kept."""

    def __init__(
        self,
        spec: Mlp,
        preprocessor: Preprocessor,
        data: TrainingSet,
        batch: int,
        total: int,
        seed: int,
    ) -> None:
        self._spec, self._preprocessor, self._batch = spec, preprocessor, batch
        spline_scale = MUON_SPLINE_SCALE if spec.solver == "muon" else 1.0
        self._inputs = _Inputs(preprocessor, data.full_x, spline_scale)
        self._target = EncodedTarget.of(data)
        self._y = self._target.y if data.classifies else self._target.y.astype(np.float32)
        self._cumulative_weights = np.cumsum(self._target.weights)
        self._random = random = np.random.default_rng(seed)
        self._queue: Indices = np.empty(0, np.int64)
        self._steps, self._total = 0, total
        hidden = spec.hidden_layer_sizes
        sizes = [self._inputs.rows.shape[1], *hidden, len(self._target.seen)]
        self._parameters, self._gradient = Parameters.glorot(sizes, random), Parameters(sizes)
        self._dropout = Dropout(spec.dropout, batch, max(hidden), random) if spec.dropout else None
        self._best = self._parameters.flat.astype(np.float64)
        self.restart(spec.learning_rate_init)

    @property
    def step_work(self) -> int:
        """About how many multiplications one batch takes."""
        return self._batch * self._parameters.flat.size

    def restart(self, rate: float) -> None:
        """Go on from the checkpoint at another learning rate."""
        self._parameters.flat[:] = self._average = self._best
        self._solver = Solver(self._parameters, rate, muon=self._spec.solver == "muon")

    def advance(self, steps: int) -> None:
        """Train on `steps` more batches, and update the average."""
        parameters, gradient = self._parameters, self._gradient
        with np.errstate(all="ignore"):
            for rows in self._next_rows(steps * self._batch).reshape(steps, -1):
                batch = self._inputs.rows.take(rows, axis=0), self._y[rows]
                backpropagate(parameters, gradient, batch, self._spec.alpha, self._dropout)
                self._solver.step(gradient)
        if not np.isfinite(parameters.flat).all():
            raise TuttiError(
                Code.TRAINING_FAILED,
                "The perceptron's weights grew without bound. Lower its 'learning_rate_init'.",
            )
        self._steps += steps
        kept = np.exp(-steps / (AVERAGED_SHARE * min(self._steps, self._total / 2)))
        for array in (parameters.flat, self._solver.momentum.flat):
            # The weights of dead units decay for ever, and subnormal floats are very slow.
            array[np.abs(array) < NEGLIGIBLE] = 0
        self._average = kept * self._average + (1 - kept) * parameters.flat

    def checkpoint(self) -> None:
        """Remember the current average as the best."""
        self._best = self._average

    def network(self) -> DenseNetwork:
        """Compile the current average."""
        return self._compile(self._average)

    def finish(self) -> DenseNetwork:
        """Compile the checkpoint."""
        return self._compile(self._best)

    def _compile(self, flat: Vector) -> DenseNetwork:
        parameters = Parameters(self._parameters.sizes, flat)
        first, *others = zip(parameters.weights, parameters.biases, strict=True)
        hidden = (self._inputs.first_layer(*first), *(Layer(*layer) for layer in others[:-1]))
        last = self._target.output_layer(*others[-1])
        return DenseNetwork(self._preprocessor, hidden, last, self._target.scaler)

    def _next_rows(self, count: int) -> Indices:
        """Return the next rows of an endless run of shuffled epochs."""
        epochs = -((len(self._queue) - count) // len(self._y))
        if epochs > 0:
            self._queue = np.concatenate([self._queue, *(self._epoch() for _ in range(epochs))])
        rows, self._queue = self._queue[:count], self._queue[count:]
        return rows

    def _epoch(self) -> Indices:
        """Return shuffled rows, each as often as its weight says, by systematic sampling.

        Weights within a batch would not do: most batches lack the rare rows that weigh most.
        """
        order = self._random.permutation(len(self._y))
        points: Vector = order + (order[0] + 0.5) / len(order)
        return np.searchsorted(self._cumulative_weights[:-1], points)
