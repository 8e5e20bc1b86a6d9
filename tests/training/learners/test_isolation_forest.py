import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn import ensemble

from tests.support.stored_trees import edge_rows
from tutti.convert.linked_trees import from_scikit_learn
from tutti.data.encoding.feature import Feature
from tutti.model.trees.arrays import Trees
from tutti.model.trees.isolation import IsolationTrees
from tutti.spec.detectors import IsolationForest
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.learners.isolation_forest import (
    Float32Rescaler,
    fit_isolation_forest,
    path_lengths,
)


def sample_of(x, levels=0):
    """With `levels`, the first column is a category."""
    features = [Feature(f"x{at}", f"x{at}") for at in range(x.shape[1])]
    if levels:
        features[0] = Feature("c", "c", "category", levels)
    return TrainingSet.whole(
        TrainingTable(x, np.zeros(len(x)), "anomaly", tuple(features), (False, True))
    )


def cloud(rows=500, width=3):
    return np.random.default_rng(0).normal(size=(rows, width))


def fit(data, **fields):
    fitted = fit_isolation_forest(
        IsolationForest(**{"n_estimators": 30} | fields), data, FitContext()
    )
    assert fitted.node.validate(data.table.x.shape[1]) == 2
    return fitted.node


def test_compiled_scores_equal_scikit_learns_at_thresholds_and_missing_values():
    x = cloud() * [1, 1e-9, 3] + [0, 0, 1.7e9]
    x[::7, 0] = np.nan
    rescaler, columns = Float32Rescaler.of(sample_of(x)), np.arange(3)
    model = ensemble.IsolationForest(n_estimators=20, random_state=0).fit(
        rescaler.transform(x, columns)
    )
    parts = [from_scikit_learn(t.tree_, columns, path_lengths(t)[:, None]) for t in model]
    node = IsolationTrees(rescaler.restore_thresholds(Trees.concatenate(parts)), 0.5)
    asked = np.vstack([x, edge_rows(node.trees, 3000, width=3)])
    expected = -model.score_samples(rescaler.transform(asked, columns))
    np.testing.assert_allclose(node.predict(asked)[:, 1], expected, rtol=0, atol=1e-12)


def test_scores_agree_with_scikit_learns_own_forest():
    x = cloud()
    expected = -ensemble.IsolationForest(n_estimators=200, random_state=0).fit(x).score_samples(x)
    scores = fit(sample_of(x), n_estimators=200).predict(x)[:, 1]
    assert np.abs(scores - expected).mean() < 0.01


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1.7e9, 1), (0, 1e-20), (0, 1e200)])
def test_an_outlier_leads_whatever_the_units(offset, unit):
    x = cloud(200, 1)
    x[5] = 8
    x = offset + unit * x
    assert fit(sample_of(x)).predict(x)[:, 1].argmax() == 5


def test_one_wild_value_does_not_hide_the_rest_of_its_column():
    x = cloud(200, 1)
    x[:2, 0] = 1e30, -8
    assert np.argsort(-fit(sample_of(x)).predict(x)[:, 1])[:2].tolist() == [0, 1]


def test_rare_and_unseen_levels_score_above_common_ones():
    x = np.repeat([0.0, 1, 2], [120, 78, 2])[:, None]
    scores = fit(sample_of(x, levels=3)).predict(np.array([[0], [1], [2], [np.nan]]))[:, 1]
    assert scores[:2].max() < 0.55 < scores[2:].min()


def test_contamination_is_the_share_that_is_flagged():
    x = cloud()
    assert fit(sample_of(x), contamination=0.1).decide(x).labels.sum() == 50


def test_by_default_most_rows_of_flags_are_not_anomalies():
    x = np.random.default_rng(0).integers(0, 2, (500, 20)).astype(float)
    node = fit(sample_of(x))
    assert np.mean(node.predict(x)[:, 1] > 0.5) > 0.5
    assert 0.19 < node.decide(x).labels.mean() <= 0.2


@pytest.mark.parametrize("contamination", ["auto", 0.2])
@pytest.mark.parametrize("x", [np.ones((50, 2)), np.full((9, 2), np.nan), cloud(2), cloud(1)])
def test_rows_that_are_all_alike_hold_no_anomaly(x, contamination):
    decision = fit(sample_of(x), n_estimators=7, contamination=contamination).decide(x)
    np.testing.assert_array_equal(decision.outputs, 0.5)
    assert not decision.labels.any()


def test_heavy_rows_are_the_ordinary_ones():
    x = cloud(600, 1)
    x[300:] += 20
    data = replace(sample_of(x), weights=np.repeat([1.0, 100.0], 300))
    scores = fit(data, max_samples=64).predict(x)[:, 1]
    assert scores[:300].mean() > scores[300:].mean() + 0.15


def test_each_tree_keeps_to_its_rows_and_columns():
    data = replace(sample_of(cloud(width=4)), columns=np.array([1, 3]))
    trees = fit(data, max_features=0.5, max_samples=0.016).trees
    used = [set(own) - {-1} for own in np.split(trees.feature, trees.starts[1:-1])]
    assert {*map(frozenset, used)} == {frozenset([1]), frozenset([3])}
    assert np.diff(trees.starts).max() <= 2 * 8 - 1


def test_a_deadline_keeps_the_trees_so_far_and_the_spec_gives_them_again():
    data = sample_of(cloud())
    spec = IsolationForest(n_estimators=100_000)
    fitted = fit_isolation_forest(spec, data, FitContext(deadline=time.time()))
    assert fitted.truncated
    again = fit_isolation_forest(fitted.spec, data, FitContext())
    assert not again.truncated
    np.testing.assert_array_equal(*(f.node.predict(data.full_x) for f in (fitted, again)))
