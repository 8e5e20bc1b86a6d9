"""The perceptron's own numerics, against scikit-learn and SciPy."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import polar
from sklearn.neural_network import MLPClassifier, MLPRegressor

from tests.support.problems import answers, model_of
from tutti.training.learners.backpropagation import Dropout, Parameters, backpropagate
from tutti.training.learners.solvers import Solver


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("outputs", [1, 3])
def test_adam_takes_scikit_learns_steps(outputs):
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 4))
    y = np.arange(40) % 3 if outputs > 1 else x[:, 0] * x[:, 1]
    peer = (MLPClassifier if outputs > 1 else MLPRegressor)(
        hidden_layer_sizes=[6, 5], alpha=0.7, max_iter=1, warm_start=True, random_state=0
    ).fit(x, y)
    parameters, gradient = Parameters([4, 6, 5, outputs]), Parameters([4, 6, 5, outputs])

    def peers_parameters():
        return np.concatenate([array.ravel() for array in peer.coefs_ + peer.intercepts_])

    parameters.flat[:] = peers_parameters()
    peer.set_params(max_iter=8, learning_rate_init=0.02).fit(x, y)
    solver = Solver(parameters, 0.02, muon=False)
    for _ in range(8):
        backpropagate(parameters, gradient, (x, y), alpha=0.7)
        solver.step(gradient)
    assert_allclose(parameters.flat, peers_parameters(), atol=1e-3)


def test_rare_heavy_rows_count_in_full_although_most_batches_lack_them():
    rare = np.arange(1000) % 50 == 0
    noise = np.random.default_rng(0).normal(size=1000)
    frame = pl.DataFrame({"x": noise, "w": np.where(rare, 49.0, 1.0), "y": np.where(rare, 1, 0)})
    spec = {"kind": "mlp", "hidden_layer_sizes": [4], "splines": False, "early_stopping": False}
    model = model_of(frame, spec | {"max_iter": 20}, weight="w", validation={"method": "none"})
    assert answers(model, frame).outputs[:, 1].mean() == pytest.approx(0.5, abs=0.06)


def test_muon_steps_against_the_gradients_orthogonal_factor():
    parameters, gradient = Parameters([12, 6, 1]), Parameters([12, 6, 1])
    gradient.weights[0][:] = np.random.default_rng(0).normal(size=(12, 6)) * np.geomspace(1, 9, 6)
    Solver(parameters, 0.01, muon=True).step(gradient)
    step, exact = parameters.weights[0], polar(gradient.weights[0])[0]
    assert np.vdot(step, exact) / np.linalg.norm(step) / np.linalg.norm(exact) < -0.97


def test_dropout_silences_its_share_and_keeps_the_mean():
    activations = np.ones((200, 50), np.float32)
    Dropout(0.2, 200, 64, np.random.default_rng(0)).apply(activations)
    assert np.mean(activations == 0) == pytest.approx(0.2, abs=0.02)
    assert activations.mean() == pytest.approx(1, abs=0.02)
