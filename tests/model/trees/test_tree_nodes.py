import numpy as np
import pytest
from scipy.special import expit, softmax

from tests.support.stored_trees import edge_rows, plain_leaves, random_trees, values_at, with_values
from tutti.errors import TuttiError
from tutti.model.ensembles.voting import VotingEnsemble
from tutti.model.trees.arrays import Trees
from tutti.model.trees.boosted import BoostedTrees
from tutti.model.trees.forest import Forest, SingleTree
from tutti.model.trees.isolation import IsolationTrees


@pytest.mark.parametrize("out_of_bag", [False, True])
@pytest.mark.parametrize("rows", [1, 90])
@pytest.mark.parametrize(
    ("rule", "outputs"),
    [
        ("average", 1),
        ("median", 1),
        ("average", 2),
        ("plurality", 3),
        ("majority", 3),
        ("average", 150),
        ("plurality", 150),
    ],
)
def test_a_forest_decides_as_a_vote_of_its_trees(rule, outputs, rows, out_of_bag):
    random = np.random.default_rng(0)
    parts = [random_trees(seed, 1, 20, outputs=outputs) for seed in range(8)]
    weights = random.integers(1, 3, size=8) / 10
    forest = Forest(weights, "average", Trees.concatenate(parts)).with_rule(rule)
    vote = VotingEnsemble(weights, rule, tuple(map(SingleTree, parts)), forest.member_names)
    x = edge_rows(forest.trees, rows)
    present = None
    if out_of_bag:
        present = random.random((8, rows)) < 0.4
        present[:, 1:2] = False

    ours, theirs = forest.aggregate(x, present), vote.aggregate(x, present)
    np.testing.assert_allclose(ours.outputs, theirs.outputs, atol=1e-14)
    np.testing.assert_array_equal(ours.labels, theirs.labels)
    np.testing.assert_allclose(
        forest.truncate(3).predict(x), vote.truncate(3).predict(x), atol=1e-14
    )
    for found, expected in zip(forest.predict_members(x), vote.predict_members(x), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_unanimous_forest_is_exactly_sure():
    trees = random_trees(0, 50, 4, outputs=2)
    trees = with_values(trees, np.tile([0.0, 1.0], (len(trees.values), 1)))
    forest = Forest(np.random.default_rng(0).random(50), "average", trees)
    assert forest.predict(np.zeros((1, 5))).tolist() == [[0, 1]]


def test_another_rule_reuses_the_layout_and_can_be_taken_back():
    forest = Forest(np.ones(3), "average", random_trees(0, 3, 4, outputs=2))
    assert forest.with_rule("majority") is forest.with_rule("majority")
    assert forest.with_rule("majority")._predictor is forest._predictor
    assert forest.with_rule("majority").with_rule("average").rule == "average"
    assert forest.with_rule("average") is forest


def test_links_turn_margins_into_outputs_and_absent_classes_get_nothing():
    trees = random_trees(1, 12, 5)
    x = edge_rows(trees, 40)
    terms = values_at(trees, plain_leaves(trees, x))[..., 0]
    margin = terms.sum(axis=1, keepdims=True) + 0.5
    nothing = np.zeros_like(margin)
    shares = softmax(terms.reshape(40, 4, 3).sum(axis=1), axis=1)
    for link, positions, expected in [
        ("identity", [0], margin),
        ("exp", [0], np.exp(margin)),
        ("logistic", [0, 2], np.hstack([expit(-margin), nothing, expit(margin)])),
        ("softmax", [1, 2, 3], np.hstack([nothing, shares])),
    ]:
        node = BoostedTrees(trees, 0.5, link, np.array(positions), expected.shape[1])
        assert node.validate(5) == expected.shape[1]
        np.testing.assert_allclose(node.predict(x), expected, rtol=1e-12)
    assert node.size == 4
    np.testing.assert_allclose(node.truncate(1).predict(x)[:, 1:], softmax(terms[:, :3], axis=1))


@pytest.mark.parametrize("link", ["logistic", "softmax"])
def test_huge_margins_give_probabilities(link):
    trees = random_trees(1, 12, 5)
    node = BoostedTrees(with_values(trees, trees.values.dense() * 1e6), 0.0, link, np.arange(2), 2)
    np.testing.assert_array_equal(node.predict(edge_rows(trees, 40)).max(axis=1), 1)


STUMPS = random_trees(0, 4, 2)
LENGTHS = with_values(STUMPS, np.abs(STUMPS.values.dense()))


@pytest.mark.parametrize(
    "node",
    [
        SingleTree(STUMPS),
        Forest(np.ones(3), "average", STUMPS),
        BoostedTrees(random_trees(0, 4, 2, outputs=2), 0.0, "identity", np.arange(1), 1),
        BoostedTrees(STUMPS, np.nan, "identity", np.arange(1), 1),
        BoostedTrees(STUMPS, 0.0, "logistic", np.arange(1), 2),
        BoostedTrees(STUMPS, 0.0, "logistic", np.array([0, 2]), 2),
        BoostedTrees(STUMPS, 0.0, "logistic", np.array([-1, 1]), 2),
        BoostedTrees(STUMPS, 0.0, "logistic", np.arange(2), 10**12),
        BoostedTrees(STUMPS, 0.0, "softmax", np.arange(3), 3),
        BoostedTrees(STUMPS, 0.0, "softmax", np.arange(0), 3),
        IsolationTrees(STUMPS, 0.5),
        IsolationTrees(LENGTHS, 1.5),
    ],
)
def test_a_node_that_does_not_fit_its_trees_is_refused(node):
    with pytest.raises(TuttiError, match="damaged"):
        node.validate(5)


def test_an_anomaly_is_a_score_above_the_cutoff():
    x = edge_rows(LENGTHS, 60)
    scores = IsolationTrees(LENGTHS, 0.5).predict(x)[:, 1]
    node = IsolationTrees(LENGTHS, float(np.unique(scores)[2]))
    np.testing.assert_array_equal(node.decide(x).labels, scores > node.cutoff)
    assert node.ensemble is None
