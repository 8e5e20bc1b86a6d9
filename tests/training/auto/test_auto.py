import re

import numpy as np
import polars as pl
import pytest

from tests.support.problems import answers, mixed_frame, model_of, trained_on
from tutti.errors import Code, TuttiError
from tutti.metrics.scores import score
from tutti.model import artifact
from tutti.model.footprint import stored_bytes
from tutti.spec.boosting import GradientBoosting
from tutti.spec.learners import Mlp
from tutti.training.auto import cost_model, search, selection, serving_costs, sizing
from tutti.training.auto.portfolio import PORTFOLIO, PortfolioEntry
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.ensembles.greedy_selection import BlendCandidates
from tutti.training.learners import mlp

AUTO = {"kind": "auto"}
AMPLE = 3000
"""A time limit that is never reached. What fits in a short one depends on the machine's load."""


def entries(*names):
    by_name = {entry.name: entry for entry in PORTFOLIO}
    return tuple(by_name[name] for name in names)


@pytest.fixture
def short_portfolio(monkeypatch):
    """Boosting and splines, so that a search with ample time soon runs its course."""
    monkeypatch.setattr(search, "PORTFOLIO", entries("boosting", "splines"))
    monkeypatch.setattr(search, "MAX_VARIATIONS", 0)


def repeated(model, frame, **fields):
    return model_of(frame, model.card.ensemble.model_dump(mode="json"), **fields)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_auto_learns(classes, short_portfolio):
    frame, fresh = mixed_frame(400, classes), mixed_frame(500, classes, seed=1)
    model = model_of(frame, AUTO, time_limit=AMPLE)
    decision = answers(model, fresh)
    if classes:
        assert np.mean(np.array(model.card.classes)[decision.labels] == fresh["y"].to_numpy()) > 0.8
    else:
        assert score("regression", fresh["y"].to_numpy(), decision)["r2"] > 0.9


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_resolved_spec_gives_the_same_model_wherever_the_time_ran_out(classes):
    frame, fresh = mixed_frame(400, classes), mixed_frame(500, classes, seed=1)
    progress = []
    model = model_of(frame, AUTO, threads=2, time_limit=2, on_progress=progress.append)
    decision = answers(artifact.load(artifact.dump(model)), fresh)
    assert model.card.ensemble.kind in ("blending", "stacking")
    assert len(model.card.fold_metrics) == 5
    assert {m.name for m in model.card.members} <= {m.name for m in progress[-1].leaderboard}
    weights = {m.name: m.weight for m in progress[-1].leaderboard}
    assert all(weights[m.name] == m.weight for m in model.card.members)
    assert [step.share for step in progress] == sorted(step.share for step in progress)
    np.testing.assert_array_equal(answers(repeated(model, frame), fresh).outputs, decision.outputs)


def test_a_table_too_large_for_the_time_is_subsampled_and_still_repeats():
    frame = mixed_frame(300_000)
    model = model_of(frame, AUTO, time_limit=1)
    assert model.card.ensemble.max_samples < 300_000
    head = frame.head(100)
    np.testing.assert_array_equal(
        answers(repeated(model, frame), head).outputs, answers(model, head).outputs
    )


@pytest.mark.parametrize("classes", [0, 3])
def test_a_refit_beside_the_holdouts_fit_gives_the_same_model(monkeypatch, classes):
    monkeypatch.setattr(search, "PORTFOLIO", entries("random_combined_boosting"))
    monkeypatch.setattr(search, "MAX_VARIATIONS", 0)
    frame, holdout = mixed_frame(400, classes), {"validation": {"method": "holdout"}}
    model = model_of(frame, AUTO, threads=2, time_limit=AMPLE, **holdout)
    again = repeated(model, frame, **holdout)
    np.testing.assert_array_equal(answers(again, frame).outputs, answers(model, frame).outputs)


def test_a_subsampled_table_is_still_learned(monkeypatch, short_portfolio):
    monkeypatch.setattr(cost_model, "ROUNDS_FOR_FOLDS", 1e15)
    monkeypatch.setattr(cost_model, "ROUNDS_FOR_A_FIT", 1e15)
    card = model_of(mixed_frame(3000), AUTO, time_limit=AMPLE).card
    assert card.ensemble.max_samples == cost_model.MIN_ROWS
    assert card.metrics["roc_auc"] > 0.9


@pytest.mark.parametrize("rows", [4, 30])
def test_a_tiny_table_gives_a_model(rows, short_portfolio):
    frame = pl.DataFrame({"x": np.arange(rows) / 2, "y": np.arange(rows) >= rows / 2})
    labels = answers(model_of(frame, AUTO, time_limit=AMPLE), frame).labels
    assert (labels[0], labels[-1]) == (0, 1)


def test_only_a_loose_latency_bound_serves_the_fold_models(short_portfolio):
    frame = mixed_frame(400)
    free = model_of(frame, AUTO | {"max_latency_us": 900}, time_limit=AMPLE)
    bound = model_of(frame, AUTO, time_limit=AMPLE)
    assert (free.card.ensemble.refit, bound.card.ensemble.refit) == (False, True)
    assert bound.card.metrics["roc_auc"] > 0.9


def test_a_bound_that_nothing_meets_gives_the_quickest_member_and_says_so():
    model = model_of(mixed_frame(200), AUTO | {"max_latency_us": 0.01}, time_limit=1)
    assert len(model.card.members) == 1
    assert any(note.startswith("No ensemble predicts in 0.01") for note in model.card.notes)


def test_a_member_that_fails_does_not_fail_the_job(monkeypatch):
    def for_counts(budget):
        """The booster refuses this loss, as the target has negative values."""
        return entries("boosting")[0].make(budget).model_copy(update={"loss": "poisson"})

    monkeypatch.setattr(
        search, "PORTFOLIO", (PortfolioEntry("wild", 0.5, for_counts), *entries("splines"))
    )
    model = model_of(mixed_frame(200, classes=0), AUTO, time_limit=AMPLE)
    assert [member.name for member in model.card.members] == ["splines"]
    assert "The member 'wild' failed, and is left out." in model.card.notes


@pytest.mark.parametrize("error", [ConnectionError(), TuttiError(Code.UNAVAILABLE, "No worker.")])
def test_a_lost_cluster_fails_the_attempt_and_not_just_a_member(monkeypatch, error):
    def lost(budget):
        raise error

    portfolio = (*entries("splines"), PortfolioEntry("remote", 0.5, lost))
    monkeypatch.setattr(search, "PORTFOLIO", portfolio)
    with pytest.raises(type(error)):
        model_of(mixed_frame(200, classes=0), AUTO, time_limit=AMPLE)


def test_a_search_starved_of_time_says_what_was_cut():
    card = model_of(mixed_frame(2000), AUTO, time_limit=1e-6).card
    assert [member.n_estimators for member in card.ensemble.members] == [1]
    assert card.truncated
    assert "The time limit cut the member 'boosting' short, at n_estimators=1." in card.notes
    assert any(re.search(r"room to fit on 50\d of 2,000 rows", note) for note in card.notes)
    assert any(
        "no room for 'combined_boosting', 'symmetric_boosting'" in note for note in card.notes
    )


def test_a_search_that_runs_its_course_is_not_truncated(short_portfolio):
    card = model_of(mixed_frame(200), AUTO, time_limit=AMPLE).card
    assert not card.truncated
    assert not any("time limit" in note for note in card.notes)


def test_forests_are_sized_and_members_chosen_to_fit_the_bound_on_bytes(monkeypatch):
    monkeypatch.setattr(search, "PORTFOLIO", entries("linear", "extra_trees", "random_forest"))
    frame = mixed_frame(400, classes=4)
    frame = frame.with_columns(a=frame["a"] ** 5)

    def root_within(sized_for, chosen_for):
        monkeypatch.setattr(sizing, "FOREST_SHARE", 0.5 * sized_for / chosen_for)
        monkeypatch.setattr(serving_costs, "MAX_BYTES_WITH_FOLD_MODELS", chosen_for)
        return model_of(frame, AUTO | {"max_latency_us": 1e5}, time_limit=AMPLE).root

    free = stored_bytes(root_within(10**9, 10**9))
    assert free / 20 < stored_bytes(root_within(free // 2, 10**9)) < free * 0.75
    assert stored_bytes(root_within(10**9, free // 20)) < free / 20


def test_of_equally_weighted_members_the_one_unlike_the_others_matters_most():
    y, shared, own = np.random.default_rng(0).normal(size=(3, 200))
    table = TrainingTable(y[:, None], y, "regression", ())
    outputs = np.array([y + shared, y + shared, y + own, y])[:, :, None]
    candidates = BlendCandidates(TrainingSet.whole(table), outputs, is_product=False, seed=0)
    found = selection.influences(candidates, np.array([1.0, 1, 1, 0]))
    assert found / found[0] == pytest.approx([1, 1, 4, 0])


def test_variations_tune_a_member_whose_settings_do_not_suit_the_table(monkeypatch):
    def stumps(budget):
        return GradientBoosting(max_leaf_nodes=3, n_estimators=20)

    monkeypatch.setattr(search, "PORTFOLIO", (PortfolioEntry("stumps", 0.5, stumps),))
    frame = mixed_frame(400, classes=0)
    errors = []
    for variations in (0, 8):
        monkeypatch.setattr(search, "MAX_VARIATIONS", variations)
        model = model_of(frame, AUTO, time_limit=AMPLE)
        errors.append(model.card.metrics["rmse"])
    assert errors[1] < 0.9 * errors[0]
    again = repeated(model, frame)
    np.testing.assert_array_equal(answers(again, frame).outputs, answers(model, frame).outputs)


@pytest.mark.parametrize("ratio", [True, False])
def test_later_boosters_get_combinations_only_where_their_trial_won(monkeypatch, ratio):
    portfolio, made = entries("boosting", "combined_boosting", "one_hot_boosting"), []

    def last(budget):
        made.append(portfolio[-1].make(budget))

    monkeypatch.setattr(search, "PORTFOLIO", (*portfolio[:-1], PortfolioEntry("last", 0.1, last)))
    monkeypatch.setattr(search, "MAX_VARIATIONS", 0)
    a, b, c = np.random.default_rng(0).integers(1, 30, size=(3, 500))
    y = (a > b) * 1.0 if ratio else (a > 9) + (b > 20) * 2.0 + (c > 12) * 4.0
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "y": y})
    model_of(frame, AUTO, task="regression", time_limit=AMPLE)
    assert (made[0].combinations > 0) == ratio


def test_a_varied_network_trains_for_longer(monkeypatch):
    brief = PortfolioEntry("brief", 0.5, lambda budget: Mlp(hidden_layer_sizes=[16], max_iter=2))
    monkeypatch.setattr(search, "PORTFOLIO", (brief,))
    monkeypatch.setattr(search, "MAX_VARIATIONS", 5)
    members = model_of(mixed_frame(300), AUTO, time_limit=AMPLE).card.ensemble.members
    assert max(member.max_iter for member in members) > 2


def test_a_network_that_the_clock_cuts_short_is_kept_and_repeats(monkeypatch):
    slow = Mlp(hidden_layer_sizes=[16], max_iter=100_000, early_stopping=False)
    monkeypatch.setattr(search, "PORTFOLIO", (PortfolioEntry("slow", 1e-4, lambda budget: slow),))
    monkeypatch.setattr(search, "MAX_VARIATIONS", 0)
    monkeypatch.setattr(mlp, "ROUND_WORK", 1e6)
    frame = mixed_frame(300)
    model = model_of(frame, AUTO, time_limit=AMPLE)
    assert model.card.ensemble.members[0].stage_steps is not None
    again = repeated(model, frame)
    np.testing.assert_array_equal(answers(again, frame).outputs, answers(model, frame).outputs)


def test_costly_features_leave_room_for_members_unless_a_bound_was_asked_for():
    text = serving_costs.ServingCost(latency_us=70, bytes=15e6)
    assert serving_costs.ServingBounds(None).total(text) == (95, 19e6)
    assert serving_costs.ServingBounds(50).total(text).latency_us == 50


def test_auto_honours_time_weights_the_metric_and_costs(short_portfolio):
    frame = mixed_frame(600, noise=1).with_columns(
        day=np.arange(600) // 4, w=1.0 + np.arange(600) % 3
    )
    fields = {
        "validation": {"time": "day"},
        "weight": "w",
        "metric": "f1",
        "costs": {"false_negative": 8},
    }
    trained = trained_on(frame, AUTO, time_limit=AMPLE, **fields)
    assert all(fold.train.max() < fold.test.min() for fold in trained.out_of_fold.fold_models)
    assert trained.model.card.ensemble.refit
    assert trained.model.card.threshold < 0.35
    assert trained.model.card.metrics["recall"] > 0.85


@pytest.mark.parametrize(
    "spec",
    [
        {"kind": "voting", "members": [AUTO, {"kind": "tree"}]},
        {"kind": "bagging", "base": AUTO, "n_estimators": 2},
        {"kind": "stacking", "members": [{"kind": "linear"}], "meta": AUTO},
    ],
    ids=lambda spec: spec["kind"],
)
def test_auto_nests(spec, short_portfolio):
    assert model_of(mixed_frame(200), spec, time_limit=AMPLE).card.metrics["roc_auc"] > 0.85


def test_auto_without_a_target_detects_anomalies():
    model = model_of(mixed_frame(100), AUTO, target=None, task="anomaly")
    assert model.card.ensemble.kind == "isolation_forest"
