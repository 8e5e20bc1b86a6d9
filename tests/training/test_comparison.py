import time

import polars as pl
import pytest

from tests.support.problems import mixed_frame, model_of, plan_of
from tutti.training.comparison import compare
from tutti.training.core.executor import thread_executor
from tutti.training.train import train

OLD, NEW = mixed_frame(200, noise=1), mixed_frame(200, seed=1, noise=1)
GOOD, POOR = {"kind": "linear"}, {"kind": "tree"}


def compared(live, frame, spec):
    plan, table = plan_of(frame, ensemble=spec)
    with thread_executor(1) as executor:
        trained = train(
            plan, table, dataset_hash="", executor=executor, started=time.time(), on_progress=id
        )
    return compare(trained, live, 1, table, plan)


@pytest.mark.parametrize(("live", "candidate", "wins"), [(POOR, GOOD, True), (GOOD, POOR, False)])
def test_only_rows_new_to_the_live_version_decide(live, candidate, wins):
    comparison = compared(model_of(OLD, live), pl.concat([OLD, NEW]), candidate)
    assert (comparison.rows, comparison.promoted) == (200, wins)
    assert (comparison.candidate < comparison.live) is wins


def test_the_same_rows_again_promote_nothing():
    comparison = compared(model_of(OLD, POOR), OLD, GOOD)
    assert (comparison.rows, comparison.promoted) == (0, False)


def test_a_tie_promotes_nothing():
    old, new = (frame.select("a", "y", told="y") for frame in (OLD, NEW))
    comparison = compared(model_of(old, POOR), new, POOR)
    assert comparison.live == comparison.candidate == 0
    assert not comparison.promoted


def test_a_live_version_that_cannot_read_the_rows_is_not_replaced():
    comparison = compared(model_of(OLD, POOR), NEW.drop("idle"), GOOD)
    assert not comparison.promoted
    assert "idle" in comparison.reason
