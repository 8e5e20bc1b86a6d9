import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

from tutti.metrics.regression_losses import Scoring
from tutti.metrics.scores import loss, score
from tutti.model.node import Decision

RANDOM = np.random.default_rng(0)
AMOUNTS, MEANS, WEIGHTS = RANDOM.gamma(2, 50, (3, 200))
CLAIMS = AMOUNTS * (RANDOM.random(200) < 0.3)
PREDICTED = Decision.of(MEANS[:, None])


@pytest.mark.parametrize(
    ("metric", "power", "y"),
    [
        ("poisson_deviance", 1, CLAIMS),
        ("tweedie_deviance", 1.2, CLAIMS),
        ("tweedie_deviance", 1.9, CLAIMS),
        ("gamma_deviance", 2, AMOUNTS),
    ],
)
def test_deviances_are_scikit_learns(metric, power, y):
    scores = score("regression", y, PREDICTED, WEIGHTS, None, Scoring((metric,), (0.5,), power))
    assert scores.keys() == {"rmse", "mae", "r2", metric}
    theirs = mean_tweedie_deviance(y, MEANS, sample_weight=WEIGHTS, power=power)
    assert scores[metric] == pytest.approx(theirs, rel=1e-10)


def test_pinball_is_the_mean_of_scikit_learns_over_the_levels():
    levels, quantiles = (0.1, 0.5, 0.95), MEANS[:, None] * [0.3, 1, 2]
    scoring = Scoring(("pinball",), levels)
    ours = score("regression", AMOUNTS, PREDICTED, WEIGHTS, None, scoring, quantiles)["pinball"]
    theirs = [
        mean_pinball_loss(AMOUNTS, column, sample_weight=WEIGHTS, alpha=level)
        for level, column in zip(levels, quantiles.T, strict=True)
    ]
    assert ours == pytest.approx(np.mean(theirs), rel=1e-12)


@pytest.mark.parametrize("metric", ["poisson_deviance", "tweedie_deviance", "gamma_deviance"])
def test_an_impossible_prediction_scores_badly_and_an_impossible_target_not_at_all(metric):
    negative = Decision.of(np.append(-1, MEANS[1:])[:, None])
    assert loss(metric, AMOUNTS, PREDICTED) < loss(metric, AMOUNTS, negative) < np.inf
    assert loss(metric, -AMOUNTS, PREDICTED) == np.inf
