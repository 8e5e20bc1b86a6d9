"""Models stay small, and know how large they are."""

import gc
import tracemalloc

import numpy as np
import pytest

from tests.support.problems import mixed_frame, model_of
from tests.support.trees import sample_of
from tutti.model import artifact
from tutti.model.footprint import loaded_bytes, stored_bytes
from tutti.spec.ensembles import AdaBoost, Bagging
from tutti.spec.trees import ExtraTrees, RandomForest, Tree
from tutti.training.core.context import FitContext
from tutti.training.fit import fit

X = np.random.default_rng(0).normal(size=(2000, 4))
MIXED = Tree(min_samples_leaf=3)


@pytest.mark.parametrize(
    "spec",
    [
        MIXED,
        RandomForest(n_estimators=3, min_samples_leaf=3),
        ExtraTrees(n_estimators=3, min_samples_leaf=3),
        Bagging(base=MIXED, n_estimators=3),
        AdaBoost(base=MIXED, n_estimators=3),
    ],
    ids=lambda spec: spec.kind,
)
def test_a_leaf_costs_only_the_classes_that_it_holds(spec):
    node = fit(spec, sample_of(X, np.arange(len(X)) % 150, 150), FitContext()).node
    np.testing.assert_allclose(node.predict(X[:40]).sum(axis=1), 1)
    # Every class in every leaf would take about 300 bytes for each row and tree.
    assert stored_bytes(node) < 16 * len(X) * node.size
    assert loaded_bytes(node) < 50 * len(X) * node.size


def test_a_regression_forest_keeps_nothing_of_the_trees_that_only_scored_it():
    grown = fit(RandomForest(n_estimators=40), sample_of(X, X.sum(axis=1)), FitContext()).node
    published = grown.truncate(15)
    assert stored_bytes(published) < 17 * len(published.trees.leaf_rows)
    mixed = fit(
        RandomForest(n_estimators=9, min_samples_leaf=5), sample_of(X, X[:, 0]), FitContext()
    ).node
    assert stored_bytes(mixed.truncate(3)) < 0.4 * stored_bytes(mixed)


@pytest.mark.parametrize("kind", ["random_forest", "gradient_boosting", "knn"])
def test_loaded_bytes_are_what_the_allocator_counts_once_a_batch_has_run(kind):
    frame = mixed_frame(2000, classes=3)
    data = artifact.dump(model_of(frame, {"kind": kind}, validation={"method": "none"}))
    warm = artifact.load(data)
    warm.decide(warm.background)
    tracemalloc.start()
    try:
        model = artifact.load(data)
        stated = loaded_bytes(model)
        model.decide(model.background)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert stated == pytest.approx(held, rel=0.2)
