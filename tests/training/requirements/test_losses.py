"""A version that is fitted under a loss is scored, compared and promoted by that loss."""

import time

import polars as pl
import pytest
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

from tests.support.policies import BOOSTER, policies
from tests.support.problems import model_of, plan_of, trained_on
from tutti.training.comparison import compare
from tutti.training.core.executor import thread_executor
from tutti.training.train import train

OLD, NEW = (policies(seed=seed).with_columns(pl.col("y") + 0.5) for seed in (0, 1))
UPPER = BOOSTER | {"loss": "quantile", "quantile": 0.9}


@pytest.mark.parametrize(
    ("fields", "metric", "reference"),
    [
        ({"loss": "poisson"}, "poisson_deviance", {"power": 1}),
        ({"loss": "tweedie", "tweedie_power": 1.2}, "tweedie_deviance", {"power": 1.2}),
        ({"loss": "gamma"}, "gamma_deviance", {"power": 2}),
        ({"loss": "quantile", "quantile": 0.9}, "pinball", {"alpha": 0.9}),
        ({"loss": "absolute_error"}, "mae", {"alpha": 0.5}),
    ],
)
def test_the_loss_that_all_members_share_sets_the_metric(fields, metric, reference):
    members = [BOOSTER | fields, BOOSTER | fields | {"early_stopping": True}]
    trained = trained_on(OLD, {"kind": "blending", "members": members, "folds": 2})
    function = mean_tweedie_deviance if "power" in reference else mean_pinball_loss
    theirs = function(OLD["y"], trained.out_of_fold.predictions.outputs[:, 0], **reference)
    assert trained.model.card.metric == metric
    assert trained.model.card.metrics[metric] == pytest.approx(theirs * (1 + (metric == "mae")))


def test_mixed_losses_keep_rmse_and_a_metric_sets_the_loss():
    mixed = {"kind": "voting", "members": [UPPER, {"kind": "linear"}]}
    assert plan_of(OLD, ensemble=mixed)[0].request.metric == "rmse"
    assert plan_of(OLD, ensemble=UPPER, metric="rmse")[0].request.metric == "rmse"
    assert plan_of(OLD, ensemble=BOOSTER, metric="gamma_deviance")[0].spec.loss == "gamma"


LEVELS, STUMP = {"quantiles": [0.1, 0.5, 0.9]}, {"ensemble": BOOSTER | {"n_estimators": 1}}


@pytest.mark.parametrize("frame", [OLD, NEW, pl.concat([OLD, NEW])], ids=["same", "new", "both"])
@pytest.mark.parametrize(
    ("live", "candidate", "metric", "wins"),
    [
        ({}, {"ensemble": UPPER}, "pinball", True),
        ({}, LEVELS, "pinball", True),
        (LEVELS, LEVELS | STUMP, "pinball", False),
        ({"quantiles": [0.9]}, {"ensemble": UPPER | {"n_estimators": 1}}, "pinball", False),
        (
            {"exposure": "years"},
            {"exposure": "years", "seed": 1} | STUMP,
            "poisson_deviance",
            False,
        ),
        ({"exclude": ["years"]}, {"exposure": "years"}, "poisson_deviance", True),
        ({"exposure": "years"}, {"exclude": ["years"]}, "rmse", False),
    ],
)
def test_promotion_follows_the_loss(frame, live, candidate, metric, wins):
    plan, table = plan_of(frame, **{"ensemble": BOOSTER} | candidate)
    with thread_executor(1) as executor:
        trained = train(
            plan, table, dataset_hash="", executor=executor, started=time.time(), on_progress=id
        )
        comparison = compare(trained, model_of(OLD, BOOSTER, **live), 1, table, plan, executor)
    assert (comparison.metric, comparison.promoted) == (metric, wins)
    assert (comparison.candidate < comparison.live) is wins
