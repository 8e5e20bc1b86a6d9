import time

import numpy as np
import polars as pl
import pytest

from tests.support.problems import mixed_frame, model_of, plan_of
from tests.training.validation.test_checks import walks
from tutti.training.comparison import compare
from tutti.training.core.executor import thread_executor
from tutti.training.train import train

OLD, NEW = mixed_frame(200, noise=1), mixed_frame(200, seed=1, noise=1)
GOOD, POOR = {"kind": "linear"}, {"kind": "tree"}
FOREST, STUMP = {"kind": "random_forest", "n_estimators": 30}, {"kind": "tree", "max_depth": 1}


def contest(live, frame, spec, **fields):
    plan, table = plan_of(frame, ensemble=spec, **fields)
    with thread_executor(1) as executor:
        trained = train(
            plan, table, dataset_hash="", executor=executor, started=time.time(), on_progress=id
        )
        return trained.model, compare(trained, live, 1, table, plan, executor)


def compared(live, frame, spec, **fields):
    return contest(live, frame, spec, **fields)[1]


@pytest.mark.parametrize(("live", "candidate", "wins"), [(POOR, GOOD, True), (GOOD, POOR, False)])
@pytest.mark.parametrize(("frames", "rows"), [([OLD, NEW], 100), ([NEW], 200)])
def test_only_rows_new_to_the_live_version_decide(live, candidate, wins, frames, rows):
    comparison = compared(model_of(OLD, live), pl.concat(frames), candidate)
    assert (comparison.rows, comparison.promoted) == (pytest.approx(rows, abs=1), wins)
    assert (comparison.candidate < comparison.live) is wins


@pytest.mark.parametrize(
    ("live", "candidate", "wins"),
    [(STUMP, FOREST, True), (FOREST, STUMP, False), (GOOD, GOOD, False)],
)
@pytest.mark.parametrize("validation", [{}, {"method": "none"}, {"folds": 2}])
def test_on_one_dataset_the_shared_folds_decide(live, candidate, wins, validation):
    frame = mixed_frame(200, classes=0)
    comparison = compared(model_of(frame, live, validation=validation), frame, candidate)
    assert (comparison.rows, comparison.promoted) == (200, wins)
    assert comparison.live == pytest.approx(model_of(frame, live).card.metrics["rmse"])


def test_the_jobs_own_metric_decides():
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"x": random.normal(size=600), "y": random.lognormal(0, 1, 600)})
    mean = {"kind": "gradient_boosting", "max_leaf_nodes": 2, "n_estimators": 10}
    live, median = model_of(frame, mean), mean | {"loss": "absolute_error"}
    assert compared(live, frame, median, metric="mae").promoted
    assert not compared(live, frame, median, metric="rmse").promoted


@pytest.mark.parametrize("shops", [1, 12])
def test_weekly_retrains_replace_a_stale_version_but_a_stump_does_not(shops):
    frame = walks(shops, 300).sort("date")
    live, promoted = model_of(frame[: 250 * shops], FOREST), []
    for days in range(257, 300, 7):
        candidate, comparison = contest(live, frame[: days * shops], FOREST)
        live = candidate if comparison.promoted else live
        promoted.append(comparison.promoted)
    assert sum(promoted) >= 6
    assert not compared(model_of(frame[: 280 * shops], FOREST), frame, STUMP).promoted


def test_a_tie_goes_to_newer_data():
    old, new = (frame.select("a", "y", told="y") for frame in (OLD, NEW))
    comparison = compared(model_of(old, POOR), new, POOR)
    assert comparison.live == comparison.candidate == 0
    assert comparison.promoted


def test_older_data_does_not_replace_newer():
    assert not compared(model_of(pl.concat([OLD, NEW]), POOR), OLD, GOOD).promoted


def test_a_live_version_that_cannot_read_the_rows_is_not_replaced():
    comparison = compared(model_of(OLD, POOR), NEW.drop("idle"), GOOD)
    assert not comparison.promoted
    assert "idle" in comparison.reason
