import numpy as np
import pytest

from tutti.model.ensembles.rules import combine
from tutti.model.ensembles.voting import VotingEnsemble
from tutti.model.node import ABSTAIN, MemberOutputs
from tutti.model.structural import Constant

ROW = np.zeros((1, 1))


def vote(rule, weights, *outputs):
    members = tuple(Constant(np.array(each, float)) for each in outputs)
    return VotingEnsemble(np.array(weights, float), rule, members, tuple("abcdef"[: len(members)]))


THREE = ([0.6, 0.3, 0.1], [0.1, 0.8, 0.1], [0.3, 0.2, 0.5])


@pytest.mark.parametrize(
    ("rule", "weights", "outputs", "label"),
    [
        ("average", [1, 1, 1], [1 / 3, 13 / 30, 7 / 30], 1),
        ("average", [6, 1, 3], [0.46, 0.32, 0.22], 0),
        ("plurality", [2, 1, 4], [2 / 7, 1 / 7, 4 / 7], 2),
        ("plurality", [4, 3, 3], [0.4, 0.3, 0.3], 0),
        ("plurality", [1, 1, 1], [1 / 3, 1 / 3, 1 / 3], 1),
        ("majority", [2, 1, 4], [2 / 7, 1 / 7, 4 / 7], 2),
        ("majority", [4, 3, 3], [0.4, 0.3, 0.3], ABSTAIN),
        ("majority", [0.1, 0.2, 0.3], [1 / 6, 1 / 3, 1 / 2], ABSTAIN),
    ],
)
def test_rules_match_a_table_worked_by_other_means(rule, weights, outputs, label):
    decision = vote(rule, weights, *THREE).decide(ROW)
    assert decision.outputs[0] == pytest.approx(outputs)
    assert decision.labels.tolist() == [label]


def test_a_tie_goes_to_the_higher_mean_probability_and_then_to_the_first_class():
    assert vote("plurality", [1, 1], [0.6, 0.4], [0.1, 0.9]).decide(ROW).labels.tolist() == [1]
    assert vote("plurality", [1, 1], [0.3, 0.7], [0.7, 0.3]).decide(ROW).labels.tolist() == [0]


def test_a_member_that_abstains_helps_no_class_to_a_majority():
    undecided = vote("majority", [1, 1], [1, 0], [0, 1])
    outer = VotingEnsemble(
        np.ones(2), "majority", (undecided, Constant(np.array([0.0, 1.0]))), ("a", "b")
    )
    decision = outer.decide(ROW)
    assert decision.labels.tolist() == [ABSTAIN]
    assert decision.outputs.tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize("members", [1, 2, 5, 8])
def test_the_weighted_median_is_the_median_of_repeated_values(members):
    random = np.random.default_rng(members)
    values = random.integers(6, size=(members, 200, 1)).astype(float)
    weights = random.integers(1, 4, size=members)
    polls = MemberOutputs(values, np.zeros((members, 200), np.int64))
    medians = combine(polls, weights.astype(float), "median").outputs
    np.testing.assert_array_equal(medians, np.median(np.repeat(values, weights, axis=0), axis=0))


def test_only_members_that_are_present_count():
    present = np.array([[True, False], [False, False], [True, False]])
    outputs = vote("average", [1, 5, 3], [1], [2], [5]).aggregate(np.zeros((2, 1)), present).outputs
    assert outputs[0, 0] == 4
    assert np.isnan(outputs[1, 0])
