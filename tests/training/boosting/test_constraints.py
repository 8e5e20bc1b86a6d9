"""Monotone constraints, and the losses that insurance and demand work uses."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import mean_tweedie_deviance

from tests.support.boosting import answers, boosted, sample_of

QUIET = {"verbosity": -1, "num_threads": 1}


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("l2", [None, 0])
def test_predictions_never_move_against_a_monotone_constraint(seed, l2):
    random = np.random.default_rng(seed)
    x = random.normal(size=(1500, 4))
    x[:, 0] = random.integers(8, size=len(x))
    y = np.exp(np.sin(3 * x[:, 1:]).sum(axis=1) + x[:, 0] % 2 * x[:, 1] / 2 + random.random(len(x)))
    x[random.random(x.shape) < 0.05] = np.nan
    loss = [None, "log_loss", "quantile", "huber", "tweedie", "gamma"][seed % 6]
    classes = 2 * (loss == "log_loss")
    sample = sample_of(x, y > np.median(y) if classes else y, classes, levels=8)
    sample = replace(sample, weights=random.uniform(0.1, 3, len(x)))
    signs = np.array([0, *random.choice([-1, 1], 2), 0])
    node = boosted(
        sample,
        seed=seed,
        monotone=signs,
        n_estimators=25,
        loss=loss,
        learning_rate=0.3,
        l2_regularization=l2,
        symmetric=seed // 6 == 1,
        extra_trees=seed // 6 == 2,
        subsample=0.7 if seed // 6 == 3 else 1.0,
    ).compile(25)
    for column in (1, 2):
        grid = np.repeat(x[:60], 80, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 80), 60)
        moves = np.diff(node.predict(grid)[:, -1].reshape(60, 80)) * signs[column]
        assert moves.min() >= 0
        # The default penalty may leave a column with no split that is worth making.
        assert l2 is None or moves.max() > 0


def test_a_true_constraint_costs_no_more_than_in_lightgbm():
    random = np.random.default_rng(0)
    x = random.normal(size=(8000, 3))
    truth = np.tanh(2 * x[:, 0]) * (2 + np.sin(x[:, 2])) - x[:, 1]
    y = (truth + random.normal(size=len(x)))[:4000]
    settings = QUIET | {"monotone_constraints": [1, -1, 0]}
    theirs = lightgbm.train(settings, lightgbm.Dataset(x[:4000], y), 100).predict(x, num_threads=1)
    ours = boosted(sample_of(x[:4000], y), monotone=np.array([1, -1, 0])).compile(100).predict(x)
    assert np.std((ours[:, 0] - truth)[4000:]) < 1.1 * np.std((theirs - truth)[4000:])


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_deviances_are_as_low_as_lightgbms(loss, power):
    random = np.random.default_rng(0)
    x = random.normal(size=(12_000, 3))
    claims = random.poisson(np.exp(x[:, 0] / 2 + np.abs(x[:, 1]) / 2 - 1)) + (loss == "gamma")
    y = 1000 * random.gamma(2 * claims)
    data = lightgbm.Dataset(x[:8000], y[:8000])
    theirs = lightgbm.train(QUIET | {"objective": loss}, data, 50).predict(x[8000:], num_threads=1)
    ours = answers(sample_of(x, y).take(np.arange(8000)), loss=loss, n_estimators=50)[8000:, 0]
    deviances = [mean_tweedie_deviance(y[8000:], own, power=power) for own in (ours, theirs)]
    assert deviances[0] < 1.01 * deviances[1]
