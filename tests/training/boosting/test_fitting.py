"""Gradient boosting as a spec asks for it: losses, weights, sampling, stopping and deadlines."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.boosting import answers, fit, mixed, sample_of
from tutti.errors import TuttiError
from tutti.spec.boosting import GradientBoosting
from tutti.training.boosting import Booster, fit_gradient_boosting
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet

LOSSES = ["squared_error", "absolute_error", "huber", "quantile", "poisson", "tweedie", "gamma"]


@pytest.mark.parametrize("pair", [(1.8, 2.0), (16777218, 16777220), (1.7e9, 1.7e9 + 1)])
def test_a_stump_separates_values_that_are_close(pair):
    sample = sample_of(np.array(pair, np.float64)[:, None], [0, 1])
    np.testing.assert_allclose(
        answers(sample, n_estimators=1, learning_rate=1), [[0], [1]], atol=1e-6
    )


@pytest.mark.parametrize("loss", LOSSES[:4])
def test_a_small_signal_on_a_large_offset_is_recovered(loss):
    x = np.random.default_rng(0).random((400, 1))
    predicted = answers(sample_of(x, 1e8 + x[:, 0]), loss=loss)
    assert np.abs(predicted - 1e8 - x).mean() < 0.01


@pytest.mark.parametrize("categories", ["partition", "one_hot"])
def test_thirty_rows_are_enough_to_learn_a_category(categories):
    levels = np.arange(30.0) % 10
    sample = sample_of(levels[:, None], levels % 2, classes=2, levels=10)
    np.testing.assert_array_equal(answers(sample, categories=categories).argmax(axis=1), sample.y)


def test_one_hot_splits_take_one_level():
    trees = fit(mixed(), n_estimators=10, categories="one_hot").node.trees
    assert set(np.bitwise_count(trees.sets)) == {1}


@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_robust_losses_do_not_chase_outliers(loss):
    clean = mixed(1000)
    y = clean.y.copy()
    y[::25] += 1e12
    predicted = answers(sample_of(clean.table.x, y, levels=8), loss=loss)[:, 0]
    assert np.abs(predicted - clean.y).mean() < 0.35 * clean.y.std()


def test_quantile_loss_covers_its_share():
    sample = mixed(1500, noise=1)
    predicted = answers(sample, loss="quantile", quantile=0.9, max_leaf_nodes=4)[:, 0]
    assert (sample.y <= predicted).mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_poisson_loss_finds_rates_in_any_unit(unit):
    x = np.arange(2000.0)[:, None] % 2
    counts = np.random.default_rng(0).poisson(0.5 + 6 * x[:, 0])
    predicted = answers(sample_of(x, counts * unit), loss="poisson", n_estimators=150)
    rates = [counts[0::2].mean(), counts[1::2].mean()]
    np.testing.assert_allclose(predicted[:2, 0] / unit, rates, rtol=0.02)


def test_a_very_rare_class_does_not_throw_the_fit_out():
    random = np.random.default_rng(0)
    x = random.normal(size=(40_000, 3))
    y = random.random(len(x)) < 0.0004 * np.exp(1.5 * x[:, 0])
    sample = sample_of(x, y, classes=2).take(np.arange(20_000))
    risks = answers(sample, n_estimators=30)[20_000:, 1]
    # The true risks score about 0.85, and steps without a limit 0.65.
    assert roc_auc_score(y[20_000:], risks) > 0.75


@pytest.mark.parametrize(("classes", "loss"), [(2, None), (3, None), (0, "poisson")])
def test_rare_events_are_predicted_as_often_for_new_rows(classes, loss):
    random = np.random.default_rng(0)
    x = random.normal(size=(10_000, 6))
    rare = random.random(len(x)) < 0.03 * np.exp(x[:, 0] / 2)
    y = np.where(rare, 2, x[:, 1] > random.logistic(size=len(x))) if classes == 3 else rare
    sample = sample_of(x, y, classes).take(np.arange(3000))
    by_default, unpenalised = (
        answers(sample, loss=loss, l2_regularization=l2)[3000:, -1].mean() / rare[:3000].mean()
        for l2 in (None, 0)
    )
    assert by_default == pytest.approx(1, abs=0.08)
    assert unpenalised < 0.75


def test_a_rare_class_without_noise_is_learnt_in_full():
    x = np.random.default_rng(0).random((3000, 3))
    rare = x[:, 0] > 0.99
    risks = answers(sample_of(x, rare, classes=2))[:, 1]
    assert np.median(risks[rare]) > 0.95


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_a_learning_rate_that_diverges_is_named(loss):
    with pytest.raises(TuttiError, match="diverged at a learning_rate of 20"):
        fit(mixed(100), loss=loss, learning_rate=20)


@pytest.mark.parametrize("seen", [[2], [0, 3], [0, 2, 3]])
def test_classes_that_the_sample_lacks_keep_an_empty_column(seen):
    whole = mixed(classes=4)
    predicted = answers(whole.take(np.flatnonzero(np.isin(whole.y, seen))), n_estimators=10)
    assert np.flatnonzero(predicted.sum(axis=0)).tolist() == seen
    np.testing.assert_allclose(predicted.sum(axis=1), 1)


def test_weights_decide_between_rows_that_look_alike():
    sample = sample_of(np.arange(200.0)[:, None] // 100, np.arange(200) % 2, classes=2)
    weighted = replace(sample, weights=np.where(sample.y, 3e-9, 1e-9))
    np.testing.assert_allclose(answers(weighted)[:, 1], 0.75, atol=1e-6)


def test_only_the_given_columns_are_read():
    trees = fit(replace(mixed(), columns=np.array([0, 2])), n_estimators=10).node.trees
    assert set(trees.feature) == {-1, 0, 2}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("cell", [np.nan, 1.0])
def test_columns_that_never_vary_give_a_constant(loss, cell):
    sample = sample_of(np.full((3, 2), cell), [1, 2, 3], levels=2)
    predicted = answers(sample, loss=loss, subsample=0.1, max_features=0.1, n_estimators=10**6)
    np.testing.assert_allclose(predicted, 2, rtol=1e-6)


RANDOMISED = {"n_estimators": 12, "subsample": 0.6, "max_features": 0.7, "extra_trees": True}


@pytest.mark.parametrize("classes", [0, 3])
def test_the_seed_decides_the_model_and_the_thread_count_does_not(classes):
    sample = mixed(3000, classes)
    first = answers(sample, **RANDOMISED)
    np.testing.assert_array_equal(answers(sample, FitContext(threads=2), **RANDOMISED), first)
    assert not np.array_equal(answers(sample, FitContext(seed=1), **RANDOMISED), first)


def test_subsample_draws_rows():
    assert not np.array_equal(*(answers(mixed(), n_estimators=3, subsample=s) for s in (0.5, 1.0)))


@pytest.mark.parametrize("metric", ["log_loss", "accuracy", "roc_auc"])
def test_early_stopping_keeps_the_best_round_and_its_spec_gives_it_again(metric):
    noisy = mixed(1000, classes=2, noise=1.5)
    sample = TrainingSet.whole(replace(noisy.table, metric=metric))
    fitted = fit(sample, n_estimators=2000, early_stopping=True, validation_fraction=0.3)
    assert 3 < fitted.node.size == fitted.spec.n_estimators < 100
    assert not fitted.truncated
    again = fit_gradient_boosting(fitted.spec, sample, FitContext()).node
    np.testing.assert_array_equal(again.predict(sample.full_x), fitted.node.predict(sample.full_x))


def test_too_few_rows_to_hold_out_are_noted():
    fitted = fit(mixed(20), n_estimators=5, early_stopping=True)
    assert "too few rows" in fitted.notes[0]


@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_deadline_keeps_the_rounds_so_far(early_stopping):
    shares = []
    context = FitContext(deadline=time.time(), on_progress=shares.append)
    fitted = fit(mixed(), context, n_estimators=100_000, early_stopping=early_stopping)
    assert fitted.truncated
    assert fitted.spec.n_estimators == fitted.node.size == 1
    assert shares == [1e-5]


@pytest.mark.parametrize(
    ("classes", "fields"),
    [
        (3, RANDOMISED),
        (0, RANDOMISED | {"loss": "huber"}),
        (2, {"n_estimators": 12, "max_features": 0.2, "min_samples_leaf": 185}),
    ],
    ids=["classes", "huber", "some rounds find no split"],
)
def test_a_booster_advanced_from_other_threads_equals_a_plain_fit(classes, fields):
    whole = mixed(classes=classes)
    train, watch = whole.take(np.arange(400)), whole.take(np.arange(400, 600))
    booster = Booster(GradientBoosting(**fields), train, FitContext(), watch)
    watched = {}
    while not booster.finished:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(booster.advance, 5).result()
        watched[booster.rounds] = booster.watched()
    assert list(watched) == [5, 10, 12]
    for rounds, outputs in watched.items():
        plain = fit(train, **fields | {"n_estimators": rounds}).node.predict(watch.full_x)
        np.testing.assert_array_equal(booster.compile(rounds).predict(watch.full_x), plain)
        np.testing.assert_allclose(outputs, plain, atol=1e-6)
