"""The booster's trees: against LightGBM's, under each option, and on any number of threads."""

import pickle
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

from tests.support.boosting import answers, boosted, fit, mixed, sample_of
from tutti.model.trees.node_table import LEAF
from tutti.model.trees.predictor import leaf_indices
from tutti.training.boosting import rules
from tutti.training.core.context import FitContext

QUIET = {"verbosity": -1, "num_threads": 1}


def varied(rows, columns=12, classes=0):
    """A category of 400 levels, then numbers with from 2 to countless values, some missing."""
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, columns))
    x[:, 0] = random.integers(400, size=rows)
    x[:, 1:7] = random.integers([2, 3, 3, 5, 9, 40], size=(rows, 6))
    y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 3:].sum(axis=1) / 9 + random.normal(size=rows)
    x[:, ::2][random.random(x[:, ::2].shape) < 0.05] = np.nan
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    return sample_of(x, y, classes, levels=400)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("l2", [0, 30])
def test_on_few_values_the_trees_are_lightgbms(classes, l2):
    random = np.random.default_rng(0)
    x = random.integers([2, 3, 4, 6, 20, 100], size=(20_000, 6)).astype(float)
    y = (x / x.std(axis=0)) @ np.linspace(0.5, 1, 6) + random.normal(size=len(x))
    y = y > np.median(y) if classes else y
    x[random.random(len(x)) < 0.1, 4] = np.nan
    weights = random.uniform(0.5, 1.5, len(x))
    weights /= weights.mean()
    settings = {"objective": "binary" if classes else "l2", "num_leaves": 12, "lambda_l2": l2}
    theirs = lightgbm.train(QUIET | settings, lightgbm.Dataset(x, y, weight=weights), 5)
    sample = replace(sample_of(x, y, classes), weights=weights)
    ours = answers(sample, n_estimators=5, max_leaf_nodes=12, l2_regularization=l2)
    np.testing.assert_allclose(ours[:, -1], theirs.predict(x, num_threads=1), atol=1e-5)


def test_a_sparse_column_is_skipped_only_where_it_cannot_fill_a_leaf():
    random = np.random.default_rng(0)
    x = (random.random((4000, 40)) < np.geomspace(0.004, 0.3, 40)) * random.integers(
        1, 4, (4000, 40)
    )
    x = np.hstack([x[:, ::2], -x[:, 1::2]]).astype(float)
    y = x @ random.normal(size=40) + random.normal(size=len(x))
    theirs = lightgbm.train(QUIET | {"min_data_in_bin": 1}, lightgbm.Dataset(x, y), 3)
    ours = answers(sample_of(x, y), n_estimators=3)[:, 0]
    np.testing.assert_allclose(ours, theirs.predict(x, num_threads=1), atol=1e-5)


@pytest.mark.parametrize("classes", [0, 2])
def test_many_flags_give_lightgbms_trees_on_any_number_of_threads(classes):
    random = np.random.default_rng(0)
    x = 1.0 * (random.random((3000, 400)) < np.geomspace(0.01, 0.6, 400))
    y = x @ random.normal(size=400) + random.normal(size=len(x))
    y = y > np.median(y) if classes else y
    x[:, ::7][random.random((len(x), 58)) < 0.1] = np.nan
    one, two = (
        answers(sample_of(x, y, classes), FitContext(threads=threads), n_estimators=3)[:, -1]
        for threads in (1, 2)
    )
    np.testing.assert_array_equal(one, two)
    if not classes:
        theirs = lightgbm.train(QUIET, lightgbm.Dataset(x, y), 3)
        np.testing.assert_allclose(one, theirs.predict(x, num_threads=1), atol=1e-5)


def test_categories_are_learnt_as_well_as_by_lightgbm():
    whole = varied(12_000)
    x, y = whole.table.x, whole.y
    data = lightgbm.Dataset(x[:8000], y[:8000], categorical_feature=[0])
    theirs = lightgbm.train(QUIET, data, 50).predict(x[8000:], num_threads=1)
    ours = answers(whole.take(np.arange(8000)), n_estimators=50)[8000:, 0]
    assert np.std(ours - y[8000:]) < 1.02 * np.std(theirs - y[8000:])


def test_many_classes_share_a_tree_and_do_as_well_as_with_one_each():
    x, y = make_classification(6000, 8, n_informative=6, n_classes=6, random_state=0)
    settings = {"objective": "multiclass", "num_class": 6}
    theirs = lightgbm.train(QUIET | settings, lightgbm.Dataset(x[:4000], y[:4000]), 100)
    node = fit(sample_of(x[:4000], y[:4000], classes=6)).node
    assert len(node.trees) == node.size == 100
    assert node.truncate(7).size == 7
    their_loss = log_loss(y[4000:], theirs.predict(x[4000:], num_threads=1))
    assert log_loss(y[4000:], node.predict(x[4000:])) < 1.02 * their_loss


OPTIONS = {
    "plain": {},
    "sampled": {"subsample": 0.7, "max_features": 0.6},
    "random thresholds": {"extra_trees": True},
    "one hot": {"categories": "one_hot", "max_depth": 3},
    "fine bins": {"max_bins": 1000, "max_features": 0.8},
    "two bins": {"max_bins": 2},
    "symmetric": {"symmetric": True, "subsample": 0.9},
    "quantile": {"loss": "quantile", "quantile": 0.8, "subsample": 0.8},
    "huber": {"loss": "huber"},
}


@pytest.mark.parametrize("option", OPTIONS)
def test_stored_trees_send_rows_where_the_booster_did(option):
    whole = varied(7000)
    train, watch = whole.take(np.arange(6000)), whole.take(np.arange(6000, 7000))
    booster = boosted(train, watch, n_estimators=15, **OPTIONS[option])
    node = booster.compile(15)
    node.validate(12)
    np.testing.assert_allclose(node.predict(watch.full_x), booster.watched(), atol=1e-5)
    assert np.std(booster.watched()[:, 0] - watch.y) < 0.9 * watch.y.std()


@pytest.mark.parametrize(("rows", "columns"), [(40_000, 12), (2000, 70)], ids=["tall", "wide"])
@pytest.mark.parametrize("option", [*OPTIONS, "classes"])
def test_threads_do_not_change_a_digit(rows, columns, option):
    sample = varied(rows, columns, classes=4 * (option == "classes"))
    one, *more = (
        answers(sample, FitContext(threads=threads), n_estimators=4, **OPTIONS.get(option, {}))
        for threads in (1, 2, 3)
    )
    for other in more:
        np.testing.assert_array_equal(other, one)


def test_leaves_keep_their_limits():
    sample = varied(5000)
    trees = fit(sample, n_estimators=5, min_samples_leaf=70, max_leaf_nodes=20).node.trees
    assert set(np.diff(trees.starts)) == {39}
    assert np.unique(leaf_indices(trees, sample.table.x), return_counts=True)[1].min() >= 70
    shallow = fit(sample, n_estimators=5, max_depth=3).node.trees
    assert np.diff(shallow.starts).max() == 15


def test_a_symmetric_tree_has_one_split_for_each_level():
    trees = fit(varied(5000), n_estimators=5, symmetric=True, max_leaf_nodes=20).node.trees.table()
    assert set(np.diff(trees.starts)) == {31}
    for root in trees.starts[:-1]:
        for depth in range(4):
            level = slice(root + 2**depth - 1, root + 2 ** (depth + 1) - 1)
            assert len(set(trees.feature[level])) == len(set(trees.flags[level])) == 1
            assert trees.feature[level][0] == 0 or len(set(trees.threshold[level])) == 1


@pytest.mark.parametrize("symmetric", [False, True])
def test_trees_still_learn_when_few_histograms_fit_in_memory(symmetric, monkeypatch):
    sample = mixed(4000)
    fields = {"n_estimators": 30, "max_leaf_nodes": 64, "symmetric": symmetric}
    ample = answers(sample, **fields)[:, 0]
    monkeypatch.setattr(rules, "HISTOGRAM_BYTES", 0)
    scarce = answers(sample, **fields)[:, 0]
    assert not np.array_equal(scarce, ample)
    assert np.std(scarce - sample.y) < 1.15 * np.std(ample - sample.y)


@pytest.mark.parametrize("levels", [0, 3, 9])
def test_being_missing_can_be_the_signal(levels):
    x = (np.arange(900.0) % (levels or 50))[:, None]
    x[:300] = np.nan
    predicted = answers(sample_of(x, np.isnan(x[:, 0]), levels=levels), max_leaf_nodes=2)
    np.testing.assert_allclose(predicted, np.isnan(x), atol=1e-3)


def test_missing_values_that_training_never_saw_follow_most_rows():
    x = np.arange(100.0)[:, None]
    for cut in (30, 70):
        node = fit(sample_of(x, x[:, 0] > cut)).node
        assert node.predict(np.array([[np.nan]])) == node.predict(np.array([[50.0]]))


def test_a_fit_survives_pickling():
    sample = mixed(classes=3)
    fitted = fit(sample, n_estimators=5)
    copy = pickle.loads(pickle.dumps(fitted))
    assert (copy.node.trees.feature != LEAF).any()
    np.testing.assert_array_equal(*(f.node.predict(sample.table.x) for f in (fitted, copy)))
