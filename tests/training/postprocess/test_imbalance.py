import numpy as np
import polars as pl
import pytest

from tests.support.problems import answers, mixed_frame, model_of
from tutti.metrics.scores import score
from tutti.model import artifact


def rare(rows, positives, seed=0, shift=1.5):
    y = np.arange(rows) < positives
    x = np.random.default_rng(seed).normal(size=(rows, 4)) + shift * y[:, None] * [1, 1, 1, 0]
    return pl.DataFrame(x).with_columns(y=y)


def on_fresh_rows(model, frame):
    decision = answers(model, frame)
    return score("classification", frame["y"].to_numpy(), decision, positive=1), decision


@pytest.mark.parametrize(
    "spec",
    [
        {"kind": "random_forest", "balance": True},
        {"kind": "bagging", "base": {"kind": "linear"}, "balance": True},
    ],
    ids=lambda spec: spec["kind"],
)
def test_balance_finds_a_hundred_positives_in_a_hundred_thousand_rows(spec):
    model = model_of(rare(100_000, 100), spec, threads=2, validation={"method": "none"})
    scores, decision = on_fresh_rows(model, rare(100_000, 100, seed=1))
    assert scores["balanced_accuracy"] > 0.85
    assert decision.outputs[:, 1].mean() == pytest.approx(0.001, rel=0.25)
    np.testing.assert_array_equal(decision.labels, decision.outputs[:, 1] > model.card.threshold)


@pytest.mark.parametrize(
    "spec",
    [
        {"kind": "linear"},
        {"kind": "tree", "max_depth": 3},
        {"kind": "svm"},
        {"kind": "random_forest", "min_samples_leaf": 10},
        {"kind": "gradient_boosting", "max_leaf_nodes": 4},
    ],
    ids=lambda spec: spec["kind"],
)
def test_class_weights_move_labels_and_leave_probabilities_true(spec):
    frame, fresh = rare(3000, 150, shift=0.8), rare(10_000, 500, seed=1, shift=0.8)
    unscored = {"validation": {"method": "none"}}
    plain, _ = on_fresh_rows(model_of(frame, spec, **unscored), fresh)
    weighted = model_of(frame, spec | {"class_weight": "balanced"}, **unscored)
    scores, decision = on_fresh_rows(weighted, fresh)
    assert scores["recall"] > plain["recall"] + 0.2
    assert decision.outputs[:, 1].mean() == pytest.approx(0.05, rel=0.25)


def test_plain_boosting_keeps_the_share_of_a_very_rare_class():
    spec, unscored = {"kind": "gradient_boosting"}, {"method": "none"}
    model = model_of(rare(100_000, 100), spec, validation=unscored)
    _, decision = on_fresh_rows(model, rare(100_000, 100, seed=1))
    assert decision.outputs[:, 1].mean() == pytest.approx(0.001, rel=0.25)


def test_a_balanced_vote_that_is_asked_for_its_average_gives_true_probabilities():
    frame, unscored = rare(2000, 60), {"validation": {"method": "none"}}
    spec = {"kind": "random_forest", "n_estimators": 20, "balance": True}
    averaging = model_of(frame, spec, **unscored)
    voting = artifact.load(artifact.dump(model_of(frame, spec | {"combine": "majority"})))
    assert voting.card.ensemble.combine == "majority"
    for model, other, rule in ((voting, averaging, "average"), (averaging, voting, "majority")):
        np.testing.assert_equal(answers(model, frame, combine=rule), answers(other, frame))


@pytest.mark.parametrize("rule", ["average", "plurality"])
def test_class_weights_on_a_member_go_by_real_labels(rule):
    frame = mixed_frame(400, classes=3, noise=1.5)

    def dogs(class_weight):
        members = [{"kind": "linear", "class_weight": class_weight}, {"kind": "naive_bayes"}]
        spec = {"kind": "voting", "members": members, "weights": [3, 1], "combine": rule}
        return np.mean(answers(model_of(frame, spec), frame).labels == 1)

    assert dogs({"dog": 8}) > dogs(None) + 0.2 > dogs({"cat": 8, "eel": 8}) + 0.3


def test_costs_move_the_threshold_and_not_the_probabilities():
    frame, spec = rare(6000, 600, shift=0.8), {"kind": "linear"}
    plain = model_of(frame, spec)
    costly = model_of(frame, spec, costs={"false_negative": 9, "false_positive": 1})
    assert plain.card.threshold == 0.5
    assert costly.card.threshold == pytest.approx(0.1, abs=0.04)
    assert costly.card.metrics["recall"] > plain.card.metrics["recall"] + 0.3
    np.testing.assert_array_equal(answers(costly, frame).outputs, answers(plain, frame).outputs)


@pytest.mark.parametrize("method", ["kfold", "holdout"])
def test_a_precision_floor_holds_on_fresh_rows(method):
    model = model_of(
        rare(20_000, 4000, shift=0.8),
        {"kind": "linear"},
        min_precision=0.85,
        validation={"method": method},
    )
    scores, _ = on_fresh_rows(model, rare(50_000, 10_000, seed=1, shift=0.8))
    assert scores["precision"] == pytest.approx(0.85, abs=0.04)
    assert model.card.metrics["precision"] == pytest.approx(0.85, abs=0.04)


def test_a_precision_floor_out_of_reach_is_said():
    frame = pl.DataFrame({"x": [0.0, 1.0] * 100, "y": [False, False, False, True] * 50})
    model = model_of(frame, {"kind": "tree"}, min_precision=0.99)
    assert any("No threshold reaches" in note for note in model.card.notes)
