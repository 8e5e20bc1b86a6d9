"""The fixed-point sums, where they are weakest."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import log_loss

from tests.support.boosting import answers, fit, sample_of
from tutti.model.trees.predictor import leaf_indices
from tutti.training.boosting.stages.gradients import MAX_ROWS, fixed_point_scale
from tutti.training.boosting.workspace import MAX_SEGMENT_ROWS


def test_a_hundred_positives_in_a_million_rows_are_found():
    random = np.random.default_rng(0)
    x = random.random((1_000_000, 2))
    y, risky = np.zeros(len(x)), (x[:, 0] > 0.9) & (x[:, 1] < 0.1)
    y[random.choice(np.flatnonzero(risky), 80, replace=False)] = 1
    y[random.choice(np.flatnonzero(~risky), 20, replace=False)] = 1
    node = fit(
        sample_of(x, y, classes=2), n_estimators=70, max_leaf_nodes=4, l2_regularization=1
    ).node
    risks = node.predict(x)[:, 1]
    assert risks[risky].sum() == pytest.approx(80, rel=0.1)
    assert risks[~risky].sum() == pytest.approx(20, rel=0.25)


def test_the_default_penalty_does_not_stall_a_hundred_positives_with_a_clear_cause():
    x = np.random.default_rng(0).integers(100, size=(1_000_000, 2)).astype(float)
    y = x.sum(axis=1) == 0
    node = fit(sample_of(x, y, classes=2), max_leaf_nodes=4).node
    assert node.predict(x[y])[:, 1].min() > 0.9


def test_leaves_are_exact_with_weights_and_targets_across_twelve_orders_of_magnitude():
    random = np.random.default_rng(0)
    x = random.random((20_000, 2))
    y, weights = 10 ** (12 * x[:, 0]), 10 ** (12 * random.random(len(x)))
    sample = replace(sample_of(x, y), weights=weights)
    node = fit(sample, n_estimators=1, learning_rate=1).node
    _, leaf = np.unique(leaf_indices(node.trees, x)[:, 0], return_inverse=True)
    means = np.bincount(leaf, weights * y) / np.bincount(leaf, weights)
    assert len(means) > 20
    np.testing.assert_allclose(node.predict(x)[:, 0], means[leaf], rtol=1e-6, atol=1e-6 * y.mean())


def test_weights_across_twelve_orders_of_magnitude_fit_as_in_floating_point():
    random = np.random.default_rng(0)
    x = random.normal(size=(40_000, 3))
    y = x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=len(x)) > 0
    weights = 10 ** (12 * random.random(20_000))
    data = lightgbm.Dataset(x[:20_000], y[:20_000], weight=weights / weights.mean())
    settings = {"objective": "binary", "verbosity": -1, "num_threads": 1}
    theirs = lightgbm.train(settings, data, 30).predict(x[20_000:], num_threads=1)
    sample = replace(sample_of(x, y, classes=2).take(np.arange(20_000)), weights=weights)
    ours = answers(sample, n_estimators=30)[20_000:, 1]
    assert log_loss(y[20_000:], ours) < 1.02 * log_loss(y[20_000:], theirs)


def test_targets_across_twelve_orders_of_magnitude_are_learnt_at_every_one():
    x = np.arange(13_000.0)[:, None] % 13
    y = 10 ** x[:, 0]
    predicted = answers(sample_of(x, y), loss="gamma", n_estimators=400)[:, 0]
    np.testing.assert_allclose(predicted, y, rtol=1e-3)


@pytest.mark.parametrize("total", [1e-30, 1e-3, 1.0, 2.0**20, 2.5e7, 1e8, 1e35])
def test_no_sum_of_the_most_rows_leaves_its_32_bits(total):
    assert MAX_ROWS >= 100_000_000
    # The total was summed in float32 within each segment, and each row may be rounded away from 0.
    true_total = total * (1 + MAX_SEGMENT_ROWS * 2.0**-24)
    assert true_total * fixed_point_scale.py_func(total) + MAX_ROWS < 2**31
