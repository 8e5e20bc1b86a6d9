import time
from dataclasses import replace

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


def challenge(live, frame, spec, **fields):
    plan, table = plan_of(frame, ensemble=spec, **fields)
    with thread_executor(1) as executor:
        trained = train(
            plan, table, dataset_hash="", executor=executor, started=time.time(), on_progress=id
        )
        return trained.model, compare(trained, live, 1, table, plan, executor)


def compared(live, frame, spec, **fields):
    return challenge(live, frame, spec, **fields)[1]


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
    for score, spec in ((comparison.live, live), (comparison.candidate, candidate)):
        on_folds = model_of(frame, spec, validation={"folds": 5})
        assert score == pytest.approx(on_folds.card.metrics["rmse"])


def test_two_forests_are_compared_out_of_bag():
    frame, small = mixed_frame(200, classes=0), FOREST | {"max_depth": 1}
    comparison = compared(model_of(frame, small, validation={"method": "none"}), frame, FOREST)
    assert comparison.live == pytest.approx(model_of(frame, small).card.metrics["rmse"])


def test_a_booster_with_a_tree_for_each_class_is_refitted_at_a_like_size():
    x = np.random.default_rng(0).random((9000, 2))
    frame = pl.DataFrame(x).with_columns(y=(x * 9).astype(int) @ [1, 4] % 12)
    booster = {"kind": "gradient_boosting", "n_estimators": 3}
    fields = {"task": "classification", "validation": {"folds": 2}}
    live = model_of(frame, booster | {"max_leaf_nodes": 31}, **fields)
    released = live.card.model_copy(update={"libraries": {"lightgbm": "4"}, "folds_hash": None})
    assert compared(live, frame, booster, **fields).promoted
    assert not compared(replace(live, card=released), frame, booster, **fields).promoted


def test_refitted_quantiles_are_moved_outwards_as_the_live_ones_were():
    old, new = (mixed_frame(300, classes=0, seed=seed, noise=2) for seed in (0, 1))
    overfit = {"kind": "gradient_boosting", "learning_rate": 1, "min_samples_leaf": 1}
    overfit, levels = overfit | {"n_estimators": 30}, {"quantiles": [0.05, 0.95]}
    comparison = compared(
        model_of(old, overfit, **levels), pl.concat([old, new]), overfit, **levels
    )
    assert comparison.candidate < 1.25 * comparison.live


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
        candidate, comparison = challenge(live, frame[: days * shops], FOREST)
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
