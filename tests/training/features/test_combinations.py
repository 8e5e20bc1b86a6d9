"""Arithmetic on pairs of numbers: what it gains, what it keeps, and how a blend shares it."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.problems import answers, model_of
from tutti.model.artifact import dump, load
from tutti.model.features.combinations import PRODUCT, RATIO, SUM, Combinations
from tutti.model.features.statistics import TargetStatistics
from tutti.model.trees.boosted import BoostedTrees

PLAIN = {"kind": "gradient_boosting", "n_estimators": 40, "learning_rate": 0.3}
COMBINED = PLAIN | {"combinations": 4}
UNSCORED = {"validation": {"method": "none"}}


def loans(seed=0, rows=800):
    """The target follows a ratio, and less so a branch whose number is a code."""
    random = np.random.default_rng(seed)
    debt, income, idle = np.exp(random.normal(size=(3, rows)))
    branch = random.integers(80, size=rows)
    y = 2.0 * (debt > income) + 0.2 * np.random.default_rng(9).normal(size=80)[branch]
    return pl.DataFrame({"debt": debt, "income": income, "idle": idle, "branch": branch, "y": y})


def outputs(model, frame):
    return answers(model, frame).outputs[:, 0]


def test_the_node_does_numpys_arithmetic_and_what_is_not_finite_is_missing():
    x = np.array([[6.0, 2.0], [1.0, 0.0], [np.nan, 1.0], [1e300, 1e300]])
    zeros = np.zeros(3, np.int64)
    node = Combinations(zeros, zeros + 1, np.array([SUM, PRODUCT, RATIO]), np.array([-2.0, 1, 1]))
    expected = [[2, 12, 3], [1, 0, np.nan], [np.nan] * 3, [-1e300, np.nan, 1]]
    assert_array_equal(node.predict(x), expected)


def test_a_ratio_is_found_and_survives_storage():
    fresh = loans(seed=1)
    plain, combined = (load(dump(model_of(loans(), s, **UNSCORED))) for s in (PLAIN, COMBINED))
    errors = [np.abs(outputs(m, fresh) - fresh["y"].to_numpy()).mean() for m in (plain, combined)]
    assert errors[1] < 0.7 * errors[0]


def test_noise_still_scores_at_chance():
    frame = loans(rows=300).with_columns(y=np.random.default_rng(3).random(300) < 0.5)
    assert model_of(frame, COMBINED).card.metrics["roc_auc"] == pytest.approx(0.5, abs=0.1)


def test_a_constrained_column_is_in_no_combination():
    model = model_of(loans(), COMBINED, monotone={"debt": 1}, **UNSCORED)
    rising = loans(seed=1).head(1).drop("debt").join(loans().select("debt"), how="cross")
    assert (np.diff(outputs(model, rising.sort("debt"))) >= 0).all()
    node, features = model.root.features[-1], model.encoder.features
    assert "debt" not in {features[at].column for at in np.append(node.firsts, node.seconds)}


@pytest.mark.parametrize("column", [np.ones(50), np.geomspace(1e-300, 1e300, 50)])
def test_a_table_with_nothing_worth_combining_is_fitted(column):
    frame = pl.DataFrame({"a": column, "b": np.arange(50) / 7, "y": np.arange(50) / 3})
    assert np.isfinite(outputs(model_of(frame, COMBINED, **UNSCORED), frame)).all()


def test_members_with_different_features_share_one_copy_of_each():
    members = [PLAIN | {"target_statistics": False}, PLAIN, COMBINED]
    frame = loans().with_columns(y=pl.col("y") + pl.col("branch") * 37 % 11)
    vote = load(dump(model_of(frame, {"kind": "voting", "members": members}, **UNSCORED)))
    assert [type(node) for node in vote.root.features] == [TargetStatistics, Combinations]
    assert {type(node) for node in vote.root.inner.members} == {BoostedTrees}
    alone = [model_of(frame, member, **UNSCORED) for member in members]
    assert isinstance(alone[0].root, BoostedTrees)
    each = [outputs(model, frame) for model in alone]
    assert_allclose(outputs(vote, frame), np.mean(each, axis=0), atol=0.05)
