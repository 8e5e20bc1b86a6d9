"""What every learner other than a tree must do, on ordinary and on awkward data."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import r2_score

from tests.support.learners import mixed, numeric, sample_of
from tutti.model.node import Node
from tutti.model.serialization import pack, unpack
from tutti.spec.learners import Knn, Linear, Mlp, NaiveBayes, Svm
from tutti.training.core.context import FitContext
from tutti.training.fit import fit

SPECS = {
    "linear": Linear(),
    "splines": Linear(splines=True),
    "rbf": Svm(),
    "linear_svm": Svm(kernel="linear"),
    "bayes": NaiveBayes(),
    "knn": Knn(weights="distance"),
    "mlp": Mlp(hidden_layer_sizes=[20], max_iter=20),
    "muon": Mlp(hidden_layer_sizes=[20], max_iter=20, solver="muon", dropout=0.1),
}
every_case = pytest.mark.parametrize(
    ("spec", "classes"),
    [
        pytest.param(spec, classes, id=f"{name}-{classes}")
        for name, spec in SPECS.items()
        for classes in (0, 2, 3)
        if classes or name != "bayes"
    ],
)
every_classifier = pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)


def assert_sound(outputs, classes):
    assert outputs.shape[1] == max(classes, 1)
    assert np.isfinite(outputs).all()
    if classes:
        np.testing.assert_allclose(outputs.sum(axis=1), 1, atol=1e-12)


@every_case
def test_learns_a_mixed_table_and_predicts_the_same_alone_in_a_batch_and_stored(spec, classes):
    node, fresh = fit(spec, mixed(300, classes), FitContext()).node, mixed(150, classes, seed=1)
    outputs = node.predict(fresh.full_x)
    if classes:
        assert np.mean(outputs.argmax(axis=1) == fresh.y) > 0.7
    else:
        assert r2_score(fresh.y, outputs) > 0.7

    alone = np.vstack([node.predict(row[None]) for row in fresh.full_x])
    np.testing.assert_array_equal(alone, outputs)
    np.testing.assert_array_equal(node.predict(np.tile(fresh.full_x, (40, 1)))[-150:], outputs)
    assert node.predict(fresh.full_x[:0]).shape == (0, outputs.shape[1])

    arrays = {}
    stored = unpack(Node, pack(node, arrays), arrays)
    assert stored.validate(4) == outputs.shape[1]
    np.testing.assert_array_equal(stored.predict(fresh.full_x), outputs)


@every_case
def test_huge_tiny_empty_and_constant_columns_give_finite_predictions(spec, classes):
    base = numeric(30, classes)
    signs = np.sign(base.full_x[:, 0] - 50)
    odd = [signs * 1.7e308, base.full_x[:, 1] * 1e-310, np.full(30, np.nan), np.ones(30)]
    node = fit(
        spec, sample_of(np.column_stack([base.full_x, *odd]), base.y, classes), FitContext()
    ).node
    asked = np.array([[value] * 8 for value in (1e300, -1.7e308, 0.0, np.nan)])
    assert_sound(node.predict(asked), classes)


@every_classifier
@pytest.mark.parametrize("classes", [0, 4])
@pytest.mark.parametrize("x", [[1.0, 2.0], [1.0, 1.0], [np.nan, 1.0]], ids=str)
def test_two_rows_are_enough_and_absent_classes_keep_a_column(spec, classes, x):
    if not classes and spec.kind == "naive_bayes":
        classes = 5
    node = fit(spec, sample_of(x, [1, 3], classes), FitContext()).node
    outputs = node.predict(np.array([[1.0], [9.0], [np.nan]]))
    assert node.validate(1) == outputs.shape[1]
    assert_sound(outputs, classes)
    assert not classes or not outputs[:, [0, 2]].any()


@every_classifier
def test_weights_decide_between_rows_that_disagree_whatever_their_unit(spec):
    x = np.random.default_rng(0).normal(size=60).repeat(2)
    data = replace(sample_of(x, [0, 1] * 60, 2), weights=np.tile([1.0, 4.0], 60))
    outputs = fit(spec, data, FitContext()).node.predict(data.full_x)
    assert outputs[:, 1].mean() == pytest.approx(0.8, abs=0.07)
    rescaled = fit(spec, replace(data, weights=data.weights * 2.0**-40), FitContext()).node
    np.testing.assert_array_equal(rescaled.predict(data.full_x), outputs)


@every_classifier
def test_only_the_given_rows_and_columns_are_learned_from(spec):
    whole = numeric(80, 2)
    spoiled = whole.full_x.copy()
    spoiled[:, 2], spoiled[60:] = whole.y, -7.0
    answers = [
        fit(
            spec, replace(data.take(np.arange(60)), columns=np.array([0, 1])), FitContext()
        ).node.predict(x)
        for data, x in ((whole, spoiled), (sample_of(spoiled, whole.y, 2), spoiled))
    ]
    np.testing.assert_array_equal(*answers)


@every_classifier
def test_fits_side_by_side_equal_a_fit_alone(spec):
    data = mixed(90, 3)
    alone = fit(spec, data, FitContext()).node.predict(data.full_x)
    with ThreadPoolExecutor(2) as pool:
        for fitted in pool.map(fit, [spec] * 2, [data] * 2, [FitContext(threads=2)] * 2):
            np.testing.assert_array_equal(fitted.node.predict(data.full_x), alone)


@pytest.mark.parametrize("name", ["linear", "linear_svm", "rbf", "knn", "mlp"])
def test_large_offsets_lose_nothing(name):
    x = np.random.default_rng(0).random(300)
    data = sample_of(1e9 + x, 1e8 + x)
    outputs = fit(SPECS[name], data, FitContext()).node.predict(data.full_x)[:, 0]
    assert np.abs(outputs - 1e8 - x).mean() < 0.03


@pytest.mark.parametrize(
    ("spec", "rows"), [(Svm(), 3000), (Svm(kernel="linear"), 3000), (SPECS["mlp"], 300)], ids=repr
)
def test_a_fit_past_its_deadline_is_cut_short_and_its_spec_repeats_it(spec, rows):
    data = numeric(rows, 2)
    cut = fit(spec, data, FitContext(deadline=0.0))
    again = fit(cut.spec, data, FitContext())
    assert cut.truncated
    assert not again.truncated
    asked = data.full_x[:50]
    np.testing.assert_array_equal(again.node.predict(asked), cut.node.predict(asked))


@pytest.mark.parametrize(
    "spec",
    [
        *(
            make(C=value)
            for make in (Linear, Svm, partial(Svm, kernel="linear"))
            for value in (1e-9, 1e9)
        ),
        Svm(gamma=1e4),
        Svm(gamma=1e-9, C=1e9),
        NaiveBayes(alpha=1e-9, var_smoothing=1e9),
        Knn(n_neighbors=1000),
        Mlp(hidden_layer_sizes=[1], alpha=1e6, learning_rate_init=1.0, max_iter=1, batch_size=1),
    ],
    ids=lambda spec: spec.model_dump_json(exclude_defaults=True),
)
def test_the_ends_of_each_range_and_wild_weights_give_finite_predictions(spec):
    for classes in (3,) if spec.kind == "naive_bayes" else (0, 3):
        data = replace(mixed(40, classes), weights=np.geomspace(1e-40, 1e40, 40))
        for weighed in (data, mixed(40, classes)):
            assert_sound(fit(spec, weighed, FitContext()).node.predict(data.full_x), classes)
