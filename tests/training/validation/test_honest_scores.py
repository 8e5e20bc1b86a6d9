"""Reported scores come from rows that fitted nothing."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tests.support.problems import answers, mixed_frame, model_of, trained_on
from tests.training.test_contract import KINDS
from tutti.metrics.scores import score

MEMORISERS = [{"kind": "tree"}, {"kind": "knn", "n_neighbors": 1}]
SPECS = {kind: {"kind": kind, **fields} for kind, fields in KINDS.items() if "time" not in fields}
SPECS |= {kind: {"kind": kind, "members": MEMORISERS} for kind in ("blending", "stacking")}
SPECS["auto"] = {"kind": "auto"}


def limit(kind):
    return {"time_limit": 1.5} if kind == "auto" else {}


@pytest.fixture(scope="module")
def repeated_rows():
    random = np.random.default_rng(3)
    groups = pl.DataFrame(random.normal(size=(40, 6)))
    groups = groups.with_columns(group=np.arange(40), y=random.permutation(40) % 2)
    return pl.concat([groups] * 5)


@pytest.mark.parametrize("kind", SPECS)
def test_groups_of_identical_rows_with_random_labels_score_near_chance(kind, repeated_rows):
    model = model_of(repeated_rows, SPECS[kind], validation={"group": "group"}, **limit(kind))
    assert model.card.metrics["roc_auc"] < 0.72
    assert "group" not in [column.name for column in model.card.columns]


@pytest.mark.parametrize("kind", ["knn", "random_forest", "bagging", "stacking"])
def test_copies_need_no_group(kind, repeated_rows):
    assert model_of(repeated_rows.drop("group"), SPECS[kind]).card.metrics["roc_auc"] < 0.72


def test_without_the_group_rows_that_are_only_alike_do_leak(repeated_rows):
    alike = repeated_rows.with_columns(pl.col("column_0") + pl.int_range(200) * 1e-6)
    assert model_of(alike, SPECS["stacking"]).card.metrics["roc_auc"] > 0.95


@pytest.mark.parametrize("kind", SPECS)
def test_pure_noise_scores_near_chance(kind):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(500, 4))).with_columns(
        id=pl.Series([f"row-{row:04}" for row in range(500)]),
        level=pl.Series([f"level {level}" for level in random.integers(200, size=500)]),
        y=random.integers(2, size=500),
    )
    assert 0.4 < model_of(frame, SPECS[kind], **limit(kind)).card.metrics["roc_auc"] < 0.58


@pytest.mark.parametrize(("task", "metric", "chance"), [(float, "r2", 0), (bool, "roc_auc", 0.5)])
def test_a_meta_learner_cannot_read_a_folds_targets_off_the_other_folds(task, metric, chance):
    random = np.random.default_rng(0)
    groups = np.arange(300) % 6
    y = np.linspace(-1, 1, 6)[groups] + random.normal(0, 0.3, 300)
    frame = pl.DataFrame(random.normal(size=(300, 3)))
    frame = frame.with_columns(group=groups, y=y if task is float else y > 0)
    spec = {"kind": "stacking", "members": [{"kind": "linear"}]}
    model = model_of(frame, spec, validation={"group": "group"})
    assert model.card.metrics[metric] < chance + 0.1
    assert model.card.members[0].metrics[metric] is not None


def test_a_forest_on_rows_that_look_alike_is_not_scored_below_chance():
    frame = pl.DataFrame({"x": [0.0, 0.0, 1.0, 1.0] * 50, "y": ["a", "b"] * 100})
    assert model_of(frame, {"kind": "random_forest"}).card.metrics["roc_auc"] > 0.35


def test_weights_chosen_among_useless_members_are_scored_on_other_rows():
    scores = []
    for seed in range(30):  # One table's score has a standard deviation of 0.065.
        random = np.random.default_rng(seed)
        frame = pl.DataFrame(random.uniform(0.3, 0.7, (200, 60)))
        members = [{"kind": "column", "column": name} for name in frame.columns]
        frame = frame.with_columns(y=random.integers(2, size=200))
        model = model_of(frame, {"kind": "blending", "members": members})
        in_sample = score("classification", frame["y"].to_numpy(), answers(model, frame))
        scores.append((model.card.metrics["roc_auc"], in_sample["roc_auc"]))
    reported, flattering = np.mean(scores, axis=0)
    assert reported < 0.54 < 0.57 < flattering


@pytest.mark.parametrize("validation", [{}, {"method": "holdout"}])
def test_a_stack_under_time_only_looks_back(validation):
    days = np.repeat(np.arange(60), 5)
    frame = mixed_frame(300, classes=0).with_columns(
        day=pl.Series([datetime.fromisoformat("2024-01-01") + timedelta(int(day)) for day in days])
    )
    trained = trained_on(frame, SPECS["stacking"], validation={"time": "day", **validation})
    plain = trained_on(frame, SPECS["tree"], validation={"time": "day", **validation})
    assert trained.out_of_fold.positions.tolist() == plain.out_of_fold.positions.tolist()
    assert all(days[w.train].max() < days[w.test].min() for w in trained.out_of_fold.fold_models)

    # Were the meta-learner to see the future, changing the last days would change earlier answers.
    altered = frame.with_columns(y=pl.when(pl.Series(days >= 55)).then(-pl.col("y")).otherwise("y"))
    other = trained_on(altered, SPECS["stacking"], validation={"time": "day", **validation})
    np.testing.assert_array_equal(
        other.out_of_fold.predictions.outputs, trained.out_of_fold.predictions.outputs
    )


def test_every_kind_is_scored_on_the_same_folds():
    frame = mixed_frame(150)
    kinds = ("tree", "random_forest", "gradient_boosting", "blending", "stacking")
    folds = [trained_on(frame, SPECS[kind]).out_of_fold.folds.tolist() for kind in kinds]
    assert folds == [folds[0]] * len(kinds)


def test_out_of_bag_scores_are_those_of_the_whole_forest_and_not_of_a_third():
    frame, fresh = mixed_frame(3000, 0, noise=1), mixed_frame(20_000, 0, seed=1, noise=1)
    trained = trained_on(frame, {"kind": "random_forest", "n_estimators": 10})
    tested = score("regression", fresh["y"].to_numpy(), answers(trained.model, fresh))
    assert trained.out_of_fold.fold_models[0].bags is not None
    assert trained.model.root.size == 10
    assert trained.model.card.metrics["rmse"] == pytest.approx(tested["rmse"], rel=0.03)
