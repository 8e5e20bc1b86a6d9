import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from tests.support.problems import answers, model_of
from tutti.training.ensembles.log_pooling import RIDGE, log_pooling_weights


def test_greedy_weights_reach_the_optimum_that_scipy_finds():
    random = np.random.default_rng(0)
    labels, weights = random.integers(3, size=600), random.uniform(0.5, 1.5, 600)
    skills = np.array([1.5, 0.7, 0.0, -1.0])[:, None, None]
    logs = log_softmax(skills * np.eye(3)[labels] + random.normal(size=(4, 600, 3)), axis=2)

    def objective(powers):
        pooled = log_softmax(np.tensordot(powers, logs, 1), axis=1)[np.arange(600), labels]
        return -(weights / weights.mean()) @ pooled + RIDGE * powers @ powers

    best = minimize(objective, np.ones(4), bounds=[(0, None)] * 4).x
    assert log_pooling_weights(logs, labels, weights) == pytest.approx(best, abs=0.03)


def test_a_product_adds_up_independent_evidence_where_a_mean_cannot():
    random = np.random.default_rng(0)
    y = random.integers(2, size=6000)
    log_odds = 2 * (random.normal(size=(3, 6000)) + 2 * y - 1)
    frame = pl.DataFrame(expit(log_odds).T, schema=list("abc")).with_columns(y=y)
    blend = {"kind": "blending", "members": [{"kind": "column", "column": name} for name in "abc"]}
    mean, product = (
        model_of(frame, blend | {"pooling": how}, positive=1) for how in ("mean", "product")
    )
    assert np.abs(answers(product, frame).outputs[:, 1] - expit(log_odds.sum(axis=0))).mean() < 0.01
    shares = [member.weight for member in product.card.members]
    averaged = answers(product, frame, combine="average").outputs[:, 1]
    np.testing.assert_allclose(averaged, shares @ expit(log_odds))
    assert product.card.metrics["log_loss"] < 0.6 * mean.card.metrics["log_loss"]
