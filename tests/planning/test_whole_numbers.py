import numpy as np
import polars as pl
import pytest

from tests.support.problems import plan_of


def task_of(y, x=None, name="y"):
    x = np.random.default_rng(1).normal(size=(len(y), 3)) if x is None else x
    return plan_of(pl.DataFrame(x).with_columns(pl.Series(name, y)), target=name)[0].task


def numbered(codes):
    """Return features that tell the codes apart in no order, and each row's code."""
    random = np.random.default_rng(0)
    at = random.integers(len(codes), size=800)
    x = 2 * random.normal(size=(len(codes), 3))[at] + random.normal(size=(800, 3))
    return np.array(codes)[at], x


@pytest.mark.parametrize(
    ("first", "rows", "task"),
    [
        (0, [1500, 400, 70, 9, 1], "regression"),
        (0, [3000, 400, 150, 70, 40, 20, 22, 12, 9, 8, 6, 7, 5], "regression"),
        (0, [900, 60, 120, 150, 110, 60, 25, 9], "regression"),
        (0, [10, 40, 65, 60, 45, 20, 8, 2], "regression"),
        (1, [700, 200, 60, 20, 4], "regression"),
        (0, [800, 150, 50], "classification"),
        (0, [700, 200, 70, 30], "classification"),
        (1, [60, 100, 250, 400, 190], "classification"),
        (1, [900, 60, 5, 20, 200, 4], "classification"),
        (3, [10, 53, 681, 638, 199, 12], "classification"),
    ],
)
def test_counts_with_a_thin_tail_are_amounts(first, rows, task):
    assert task_of(np.repeat(first + np.arange(len(rows)), rows)) == task


def test_numbers_that_the_features_tell_apart_in_no_order_are_classes():
    assert task_of(*numbered(range(1, 31))) == "classification"
    assert task_of(*numbered(range(100, 3100, 100)), name="ProductCode") == "classification"
    assert task_of(*numbered(range(100, 3100, 100)), name="price") == "regression"


@pytest.mark.parametrize("shape", [np.positive, lambda y: 10 * np.cos(y / 4)])
def test_evenly_spread_numbers_that_a_feature_follows_are_amounts(shape):
    y, x = numbered(range(24))
    x[:, 0] = shape(y) + 4 * np.random.default_rng(2).normal(size=len(y))
    assert task_of(y, x, name="label") == "regression"


def test_a_submission_consults_the_features_too(service):
    y, x = numbered(range(1, 31))
    job = service.train(service.upload(pl.DataFrame(x).with_columns(y=y)), "y", {"kind": "tree"})
    assert (job["task"], job["positive"]) == ("classification", None)
