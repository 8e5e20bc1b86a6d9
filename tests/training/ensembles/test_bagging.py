import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn import ensemble

from tests.support.trees import awkward, column, noisy, sample_of
from tutti.model.trees.node_table import LEAF
from tutti.spec.ensembles import Bagging
from tutti.spec.trees import ExtraTrees, RandomForest, Tree
from tutti.training.core.context import FitContext
from tutti.training.ensembles.bagging import fit_forest
from tutti.training.ensembles.bootstrap import draw_rows
from tutti.training.fit import fit

KINDS = [RandomForest, ExtraTrees, Bagging]


def as_given(sample):
    """With no target statistics, so that the trees split on the categories themselves."""
    return replace(sample, table=replace(sample.table, derived=True))


def same_trees(first, second):
    ours, theirs = ((*trees.table(), trees.values.dense()) for trees in (first, second))
    return all(map(np.array_equal, ours, theirs))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("classes", [0, 3])
def test_held_out_error_is_level_with_scikit_learns(kind, classes):
    peer = getattr(ensemble, kind.__name__ + ("Classifier" if classes else "Regressor"))
    ours = theirs = 0.0
    for seed in range(6):
        x, y = noisy(1500, classes, seed=seed)
        truth = np.eye(classes)[y[400:]] if classes else y[400:, None]
        node = fit(
            kind(n_estimators=25), sample_of(x[:400], y[:400], classes), FitContext(seed=seed)
        ).node
        ours += np.sum((node.predict(x[400:]) - truth) ** 2)
        model = peer(n_estimators=25, random_state=seed).fit(x[:400], y[:400])
        outputs = model.predict_proba(x[400:]) if classes else model.predict(x[400:])[:, None]
        theirs += np.sum((outputs - truth) ** 2)
    assert ours < 1.05 * theirs


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "classes"), [(9, 0), (400, 0), (400, 12)])
def test_threads_change_nothing(kind, rows, classes):
    sample = as_given(awkward(rows, classes))
    alone, shared = (fit(kind(n_estimators=12), sample, FitContext(threads=n)) for n in (1, 3))
    assert same_trees(alone.node.trees, shared.node.trees)
    reseeded = fit(kind(n_estimators=12), sample, FitContext(seed=1))
    assert not same_trees(alone.node.trees, reseeded.node.trees)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seconds", [-1, 0.1])
def test_a_forest_cut_short_is_the_forest_of_that_many_trees(kind, seconds):
    sample = as_given(awkward(300, 2))
    hurried = FitContext(threads=2, deadline=time.time() + seconds)
    cut = fit(kind(n_estimators=100_000), sample, hurried)
    assert cut.truncated
    assert 1 <= cut.node.size == cut.spec.n_estimators < 100_000
    assert same_trees(cut.node.trees, fit(cut.spec, sample, FitContext()).node.trees)


def test_progress_rises_to_the_end():
    shares = []
    fit(RandomForest(n_estimators=4), awkward(50), FitContext(on_progress=shares.append))
    assert shares == [0.25, 0.5, 0.75, 1]


def test_auto_is_resolved_by_task():
    assert (
        fit(RandomForest(n_estimators=1), awkward(50, 2), FitContext()).spec.max_features == "sqrt"
    )
    assert fit(RandomForest(n_estimators=1), awkward(50), FitContext()).spec.max_features is None
    assert fit(Bagging(n_estimators=1), awkward(50, 2), FitContext()).spec.base.max_features is None


def test_bags_name_the_rows_that_each_tree_knows_by_heart():
    x, y = np.random.default_rng(0).random((2, 100, 1))
    fitted = fit(RandomForest(n_estimators=5), sample_of(x, y[:, 0]), FitContext())
    known = (fitted.node.predict_members(x).outputs == y)[:, :, 0]
    assert (fitted.bags.out_of_bag(np.arange(100)) == ~known).all()


@pytest.mark.parametrize("spec", [ExtraTrees(), RandomForest(balance=True)])
def test_only_a_plain_bootstrap_has_bags(spec):
    assert fit_forest(spec, awkward(50, 2), FitContext()).bags is None


def test_each_bagged_tree_keeps_to_a_subspace_of_its_own():
    trees = fit(
        Bagging(base=Tree(), max_features=2), sample_of(*noisy(200)), FitContext()
    ).node.trees
    used = {frozenset(part) - {LEAF} for part in np.split(trees.feature, trees.starts[1:-1])}
    assert {len(features) for features in used} == {2}
    assert len(used) > 3


def test_extra_trees_cut_anywhere_between_two_values():
    node = fit(ExtraTrees(n_estimators=400), sample_of([0, 1], [0, 1]), FitContext()).node
    np.testing.assert_allclose(
        node.predict(column(0, 0.2, 0.7, 1))[:, 0], [0, 0.2, 0.7, 1], atol=0.07
    )


def test_pure_leaves_share_their_rows_among_300_classes():
    x, y = noisy(2000, 300)
    node = fit(RandomForest(n_estimators=5), sample_of(x, y, 300), FitContext()).node
    assert len(node.trees.values) == len(node.trees.values.entries) == 300
    np.testing.assert_allclose(node.predict(x[:50]).sum(axis=1), 1)


def test_a_category_of_thousands_of_levels_makes_small_trees():
    random = np.random.default_rng(0)
    x = np.column_stack([random.integers(5000, size=10_000), random.normal(size=10_000)])
    y = x[:, 1] + x[:, 0] % 2 + random.normal(size=10_000)
    trees = fit(
        RandomForest(n_estimators=2), as_given(sample_of(x, y, levels={0: 5000})), FitContext()
    ).node.trees
    assert 0 < trees.sets.nbytes < 2 * trees.table().threshold.nbytes


@pytest.mark.parametrize(("max_samples", "size"), [(None, 100), (0.29, 29), (7, 7), (500, 100)])
@pytest.mark.parametrize("bootstrap", [False, True])
def test_a_bag_has_the_size_asked_for(max_samples, size, bootstrap):
    counts = draw_rows(sample_of(*noisy(100)), 0, max_samples, bootstrap, balance=False)
    assert counts.sum() == size
    assert size < 100 or (counts.max() > 1) == bootstrap


@pytest.mark.parametrize(("max_samples", "size"), [(None, 100), (0.5, 50), (30, 30)])
def test_a_balanced_bag_has_the_rarest_rows_once_and_as_many_fresh_others(max_samples, size):
    y = np.repeat([0, 1, 3], [99_000, 100, 900])
    sample = sample_of(y, y, 4)
    first, second = (draw_rows(sample, seed, max_samples, True, balance=True) for seed in range(2))
    assert np.bincount(y, first).tolist() == [size, size, 0, size]
    assert first[y == 1].max() == 1
    assert (first * second)[y == 0].sum() < 5
