"""Monotone constraints, offsets, and the losses that insurance and demand work uses."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import mean_tweedie_deviance

from tests.support.boosting import answers, boosted, sample_of

QUIET = {"verbosity": -1, "num_threads": 1}


@pytest.mark.parametrize("seed", range(24))
def test_predictions_never_move_against_a_monotone_constraint(seed):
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
        symmetric=seed // 6 == 1,
        extra_trees=seed // 6 == 2,
        subsample=0.7 if seed // 6 == 3 else 1.0,
    ).compile(25)
    for column in (1, 2):
        grid = np.repeat(x[:60], 80, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 80), 60)
        moves = np.diff(node.predict(grid)[:, -1].reshape(60, 80)) * signs[column]
        assert moves.min() >= 0
        assert moves.max() > 0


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


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "gamma"])
def test_with_an_offset_the_model_is_the_rate_for_each_unit_of_exposure(loss):
    random = np.random.default_rng(0)
    x = np.arange(4000.0)[:, None] % 2
    exposure = random.uniform(10, 100, len(x)) * (1 + 9 * x[:, 0])
    whole = sample_of(x, exposure * (3 - x[:, 0]) * random.gamma(50, 1 / 50, len(x)))
    train, watch = whole.take(np.arange(3000)), whole.take(np.arange(3000, 4000))
    booster = boosted(train, watch, offset=np.log(exposure), loss=loss, n_estimators=150)
    rates = booster.compile(booster.rounds).predict(x)[:, 0]
    np.testing.assert_allclose(rates[:2], [3, 2], rtol=0.02)
    np.testing.assert_allclose(booster.watched()[:, 0], (rates * exposure)[3000:], rtol=1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_an_offset_is_taken_from_a_plain_target(loss):
    x = np.arange(400.0)[:, None] % 2
    offset = np.random.default_rng(0).normal(500, 50, len(x))
    booster = boosted(sample_of(x, offset + 4 * x[:, 0]), offset=offset, loss=loss)
    np.testing.assert_allclose(booster.compile(booster.rounds).predict(x), 4 * x, atol=0.01)
