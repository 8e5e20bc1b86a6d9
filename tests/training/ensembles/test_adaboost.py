import time

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from tests.support.trees import awkward, column, noisy, sample_of
from tutti.model.trees.forest import Forest
from tutti.spec.ensembles import AdaBoost
from tutti.spec.learners import Knn, Linear
from tutti.spec.trees import RandomForest, Tree
from tutti.training.core.context import FitContext
from tutti.training.ensembles.adaboost import adaboost_rounds, fit_adaboost


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rate", [1.0, 0.3])
def test_samme_gives_scikit_learns_member_weights_and_labels(classes, rate):
    x, y = noisy(400, classes)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    settings = {"n_estimators": 15, "learning_rate": rate}
    ours = fit_adaboost(
        AdaBoost(**settings), sample_of(x, y, classes, weights=weights), FitContext()
    ).node
    theirs = AdaBoostClassifier(**settings).fit(x, y, sample_weight=weights)
    assert isinstance(ours.ensemble, Forest)
    np.testing.assert_allclose(ours.ensemble.weights, theirs.estimator_weights_, rtol=1e-9)
    outputs, labels = ours.decide(x)
    assert (labels == theirs.predict(x)).all()
    assert (labels == outputs.argmax(axis=1)).all()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("depth", [1, 5])
def test_probabilities_are_as_good_as_scikit_learns_on_fresh_rows(classes, depth):
    x, y = noisy(3000, classes)
    spec = AdaBoost(base=Tree(max_depth=depth), n_estimators=20)
    ours = fit_adaboost(spec, sample_of(x[:600], y[:600], classes), FitContext()).node.predict(
        x[600:]
    )
    peer = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), n_estimators=20)
    theirs = peer.set_params(random_state=0).fit(x[:600], y[:600]).predict_proba(x[600:])
    assert log_loss(y[600:], ours) < log_loss(y[600:], theirs)


def test_r2_is_level_with_scikit_learns():
    x, y = noisy(3000)
    node = fit_adaboost(AdaBoost(), sample_of(x[:600], y[:600]), FitContext()).node
    theirs = AdaBoostRegressor(random_state=0).fit(x[:600], y[:600]).predict(x[600:])
    assert node.rule == "median"
    assert np.std(node.predict(x[600:])[:, 0] - y[600:]) < 1.05 * np.std(theirs - y[600:])


def test_a_round_leaves_its_own_member_at_chance():
    first, second, *_ = adaboost_rounds(
        AdaBoost(n_estimators=2), sample_of(*noisy(200, 3), 3), FitContext()
    )
    assert second.weights @ first.losses == pytest.approx(2 / 3)


@pytest.mark.parametrize("base", [Linear(), Knn(), RandomForest(n_estimators=3, max_depth=2)])
@pytest.mark.parametrize("classes", [0, 2])
def test_any_learner_can_be_boosted(base, classes):
    x, y = noisy(400, classes, width=3)
    spec = AdaBoost(base=base, n_estimators=3, learning_rate=0.5)
    node = fit_adaboost(spec, sample_of(x[:200], y[:200], classes), FitContext()).node
    first, second, *_ = node.ensemble.predict_members(x).outputs
    assert not np.allclose(first, second)
    assert np.corrcoef(node.predict(x[200:])[:, -1], y[200:])[0, 1] > 0.45


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("rate", [1.0, 20.0, 100.0])
def test_predictions_are_finite_at_any_rate_and_on_missing_values_never_seen(classes, rate):
    x, y = noisy(200, classes)
    node = fit_adaboost(AdaBoost(learning_rate=rate), sample_of(x, y, classes), FitContext()).node
    assert node.validate(5) == (classes or 1)
    assert np.isfinite(node.predict(np.vstack([x, np.full(5, np.nan)]))).all()


def test_stumps_on_xor_stop_at_once_and_say_so():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10, np.float64)
    fitted = fit_adaboost(AdaBoost(), sample_of(x, x.sum(axis=1) % 2, 2), FitContext())
    assert (fitted.spec.n_estimators, fitted.truncated) == (1, False)
    assert "stopped with 1 of 50" in fitted.notes[0]
    assert np.isfinite(fitted.node.predict(x)).all()


@pytest.mark.parametrize("rows", [2, 40])
def test_a_perfect_first_member_is_the_whole_ensemble_and_is_not_taken_for_certain(rows):
    x = column(*range(rows))
    y = x[:, 0] >= rows / 2
    node = fit_adaboost(AdaBoost(), sample_of(x, y, 2), FitContext()).node
    assert node.size == 1
    np.testing.assert_allclose(node.predict(x), AdaBoostClassifier().fit(x, y).predict_proba(x))


@pytest.mark.parametrize("base", [None, RandomForest(n_estimators=20, max_depth=1)])
@pytest.mark.parametrize("seconds", [-1, 0.1])
def test_boosting_cut_short_is_repeated_by_its_resolved_spec(base, seconds):
    sample = sample_of(*noisy(500, 4), 4)
    spec = AdaBoost(base=base, n_estimators=100_000, learning_rate=0.01)
    cut = fit_adaboost(spec, sample, FitContext(deadline=time.time() + seconds))
    assert cut.truncated
    again = fit_adaboost(cut.spec, sample, FitContext()).node
    assert (cut.node.predict(sample.full_x) == again.predict(sample.full_x)).all()


def test_missing_values_categories_and_absent_classes_are_taken():
    sample = awkward(300, 3)
    part = sample.take(np.flatnonzero(sample.y != 1))
    outputs, labels = fit_adaboost(AdaBoost(n_estimators=10), part, FitContext()).node.decide(
        part.full_x
    )
    assert outputs.shape == (len(part), 3)
    assert np.mean(labels == part.y) > 0.9
