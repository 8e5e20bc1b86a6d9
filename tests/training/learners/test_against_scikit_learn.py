"""Compiled learners against scikit-learn pipelines that share no code with them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, r2_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from tests.support.learners import numeric, sample_of
from tutti.spec.learners import Knn, Linear, Mlp, NaiveBayes, Svm
from tutti.training.core.context import FitContext
from tutti.training.fit import fit
from tutti.training.learners import linear
from tutti.training.learners.preprocessing import mean_one_weights
from tutti.training.learners.target import fit_scaler, standardise


def scores(data, asked, limit=np.inf):
    scaler = StandardScaler().fit(data.full_x, sample_weight=data.weights)
    both = (scaler.transform(x) for x in (data.full_x, asked))
    return [z / np.sqrt(1 + (z / limit) ** 2) for z in both]


def weighted(data):
    weights = np.random.default_rng(1).uniform(0.5, 2, len(data))
    return replace(data, weights=weights / weights.mean())


def answers(estimator, x):
    classifies = hasattr(estimator, "classes_")
    return estimator.predict_proba(x) if classifies else estimator.predict(x)[:, None]


def assert_equal(compiled, original):
    np.testing.assert_allclose(compiled, original, rtol=0, atol=1e-9)


@pytest.mark.parametrize("classes", [0, 2, 20])
def test_linear_is_ridge_or_logistic_regression_even_far_outside_the_data(classes):
    data, asked = weighted(numeric(200, classes)), (numeric(seed=1).full_x - 50) * 30
    z, asked_z = scores(data, asked)
    library = LogisticRegression(C=0.5, max_iter=200) if classes else Ridge(alpha=2)
    library.fit(z, data.y, data.weights)
    assert_equal(
        fit(Linear(C=0.5), data, FitContext()).node.predict(asked), answers(library, asked_z)
    )


def test_splines_bend_and_stay_level_beyond_the_last_knot():
    x = np.random.default_rng(0).integers(6, size=1000)
    node = fit(Linear(splines=True), sample_of(x, (x - 2) ** 2), FitContext()).node
    outputs = node.predict(np.array([[0.0], [2.0], [5.0], [5.001]]))[:, 0]
    np.testing.assert_allclose(outputs, [4, 0, 9, 9], atol=0.1)


def test_logistic_regression_stops_at_the_deadline_and_its_spec_repeats_it(monkeypatch):
    monkeypatch.setattr(linear, "WORK_PER_CHECK", 1)
    data = numeric(200, 5)
    cut = fit(Linear(C=100.0), data, FitContext(deadline=0.0))
    assert (cut.truncated, cut.spec.max_iter) == (True, 10)
    again = fit(cut.spec, data, FitContext()).node
    np.testing.assert_array_equal(again.predict(data.full_x), cut.node.predict(data.full_x))


def test_thousands_of_levels_are_pooled_into_few_columns():
    codes = np.concatenate([np.arange(5).repeat(200), np.arange(5, 3005)])
    data = sample_of(codes, np.minimum(codes, 5) % 2, kinds=["category"])
    node = fit(Linear(), data, FitContext()).node
    assert node.preprocessor.width == 6
    outputs = node.predict(np.array([[0.0], [1.0], [3004.0], [9999.0]]))[:, 0]
    np.testing.assert_allclose(outputs, [0, 1, 1, 1], atol=0.01)


@pytest.mark.parametrize("classes", [0, 2])
def test_a_wide_category_is_fitted_as_a_sparse_matrix(classes):
    codes = np.arange(300).repeat(8)
    data = sample_of(codes, codes % 2, classes, ["category"])
    outputs = fit(Linear(C=100.0), data, FitContext()).node.predict(data.full_x)
    np.testing.assert_allclose(outputs[:, -1], data.y, atol=0.05)


@pytest.mark.parametrize("classes", [2, 3, 19])
def test_svm_margins_are_the_librarys(classes):
    data, asked = weighted(numeric(200, classes)), numeric(seed=1).full_x
    z, asked_z = scores(data, asked, limit=3)
    machine = fit(Svm(C=2.0), data, FitContext()).node.margins
    # Where libsvm stops depends on the last bits of its input, so it is given the very same.
    prepared = machine.preprocessor.predict(data.full_x)
    assert_equal(prepared, z)
    library = SVC(C=2, decision_function_shape="ovo").fit(prepared, data.y, mean_one_weights(data))
    original = library.decision_function(asked_z)
    assert_equal(machine.predict(asked), -original[:, None] if classes == 2 else original)


def test_svm_regression_is_the_librarys_on_a_standardised_target():
    data, asked = numeric(200), numeric(seed=1).full_x
    machine, scale = fit(Svm(gamma=0.3), data, FitContext()).node, fit_scaler(data)
    prepare = machine.preprocessor.predict
    library = SVR(gamma=0.3).fit(prepare(data.full_x), standardise(data.y, scale))
    original = data.y.mean() + data.y.std() * answers(library, prepare(asked))
    assert_equal(machine.predict(asked), original)


def test_svm_regression_with_no_support_vectors_is_a_constant():
    data = numeric(30)
    node = fit(Svm(epsilon=10.0), data, FitContext()).node
    assert node.validate(4) == 1
    assert np.ptp(node.predict(data.full_x)) == 0


@pytest.mark.parametrize("classes", [2, 8])
def test_svm_probabilities_are_as_good_as_the_librarys_calibration(classes):
    data, fresh = numeric(400, classes), numeric(1000, classes, seed=1)
    z, fresh_z = scores(data, fresh.full_x, limit=3)
    library = CalibratedClassifierCV(SVC(), cv=4, ensemble=False).fit(z, data.y)
    ours = log_loss(fresh.y, fit(Svm(), data, FitContext()).node.predict(fresh.full_x))
    assert ours < 1.02 * log_loss(fresh.y, library.predict_proba(fresh_z))


def test_svm_probabilities_keep_the_share_of_a_rare_class():
    data = numeric(555)
    rare = sample_of(data.full_x, np.arange(555) < 5, 2)
    outputs = fit(Svm(), rare, FitContext()).node.predict(numeric(seed=1).full_x)
    assert outputs[:, 1].mean() == pytest.approx(5 / 555, rel=0.5)


def test_svm_is_not_made_sure_by_copies_of_a_row_within_a_group():
    random, groups = np.random.default_rng(0), np.arange(60).repeat(5)
    x, y = random.normal(size=(60, 8))[groups], random.integers(2, size=60)[groups]
    node = fit(Svm(C=10.0), sample_of(x, y, 2, groups=groups), FitContext()).node
    assert node.predict(random.normal(size=(200, 8))).max(axis=1).mean() < 0.68


def test_naive_bayes_is_the_product_of_the_librarys_gaussian_and_categorical_models():
    base, random = weighted(numeric(400, 18)), np.random.default_rng(0)
    codes = (base.labels + random.integers(2, size=400)) % 3
    x = np.column_stack([codes, base.full_x])
    data = replace(sample_of(x, base.y, 18, ["category"]), weights=base.weights)
    z, _ = scores(base, base.full_x)
    gaussian = GaussianNB().fit(z, base.y, base.weights)
    levels = CategoricalNB().fit(codes[:, None], base.y, base.weights)
    joint = gaussian.predict_joint_log_proba(z) + levels.predict_joint_log_proba(codes[:, None])
    node = fit(NaiveBayes(), data, FitContext()).node
    assert_equal(node.predict(x), softmax(joint - levels.class_log_prior_, axis=1))
    assert_equal(node.predict(np.full((1, 5), np.nan))[0], gaussian.class_prior_)


@pytest.mark.parametrize("width", [2, 30], ids=["tree", "scan"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("classes", [0, 3])
def test_neighbours_are_the_librarys(width, weights, classes):
    data = numeric(2500, classes, width)
    asked = np.vstack([numeric(60, width=width, seed=1).full_x, data.full_x[:3]])
    z, asked_z = scores(data, asked, limit=3)
    kind = KNeighborsClassifier if classes else KNeighborsRegressor
    library = kind(12, weights=weights, algorithm="ball_tree").fit(z, data.y)
    node = fit(Knn(n_neighbors=12, weights=weights), data, FitContext()).node
    assert_equal(node.predict(asked), answers(library, asked_z))


def test_equally_near_neighbours_do_not_favour_the_top_of_a_sorted_table():
    data = sample_of([0, 1] * 200, np.arange(400) >= 200, 2)
    outputs = fit(Knn(n_neighbors=60), data, FitContext()).node.predict(np.zeros((1, 1)))
    assert outputs[0, 1] == pytest.approx(0.5, abs=0.2)


def test_the_perceptron_learns_an_interaction():
    x = np.random.default_rng(0).normal(size=(1500, 2))
    data = sample_of(x[:1000], x[:1000].prod(axis=1))
    node = fit(Mlp(hidden_layer_sizes=[32, 32], max_iter=20), data, FitContext()).node
    assert r2_score(x[1000:].prod(axis=1), node.predict(x[1000:])) > 0.9


def test_early_stopping_keeps_the_perceptron_from_learning_noise():
    random = np.random.default_rng(0)
    data = sample_of(random.normal(size=(400, 10)), random.integers(2, size=400), 2)
    spec, fresh = Mlp(hidden_layer_sizes=[32], max_iter=40), random.normal(size=(300, 10))
    stopped, run_out = (
        fit(spec.model_copy(update={"early_stopping": flag}), data, FitContext())
        .node.predict(fresh)
        .std()
        for flag in (True, False)
    )
    assert stopped < run_out / 2
