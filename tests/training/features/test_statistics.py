"""Target statistics of identifiers: what they gain, and that no target leaks through them."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.problems import answers, mixed_frame, model_of, plan_of, trained_on
from tutti.analysis.report.build import build_report
from tutti.inference.explain import explain
from tutti.model.artifact import dump, load
from tutti.training.features import derive
from tutti.training.prepare import prepare_data

LINEAR, BOOSTING = {"kind": "linear"}, {"kind": "gradient_boosting", "n_estimators": 40}
FOREST = {"kind": "random_forest", "n_estimators": 20}


def visits(rows=1500, levels=150, effect=1.0, seed=0, written=False):
    """Each shop adds an effect of its own, which its number does not foretell."""
    effects = effect * np.random.default_rng(9).normal(size=levels)
    random = np.random.default_rng(seed)
    shop, x = random.integers(levels, size=rows), random.normal(size=rows)
    y = effects[shop] + 0.3 * effect * x + 0.3 * random.normal(size=rows)
    shops = [f"s{n}" for n in shop] if written else 1000 + 7 * shop
    return pl.DataFrame({"shop": shops, "x": x, "y": y})


def rmse(model, frame):
    return np.sqrt(np.mean((answers(model, frame).outputs[:, 0] - frame["y"].to_numpy()) ** 2))


def data_of(frame, **fields):
    return prepare_data(*plan_of(frame, ensemble=LINEAR, **fields))[1]


@pytest.mark.parametrize("spec", [LINEAR, BOOSTING, FOREST], ids=lambda spec: spec["kind"])
def test_a_number_that_is_a_code_is_learned_and_scored_fairly(spec):
    model = load(dump(model_of(visits(), spec)))
    tested = rmse(model, visits(seed=1))
    assert tested < 0.4
    assert model.card.metrics["rmse"] == pytest.approx(tested, rel=0.12)


def test_a_category_of_many_thousand_levels_is_learned():
    train, test = (visits(48_000, 8000, seed=seed, written=True) for seed in (0, 1))
    assert rmse(model_of(train, LINEAR, validation={"method": "none"}), test) < 0.4


def test_a_pair_is_learned_where_neither_column_tells_it():
    def sales(seed):
        frame, size = visits(4000, 80, seed=seed), np.arange(4000) % 3
        own = np.random.default_rng(5).normal(size=(2000, 3))[frame["shop"].to_numpy(), size]
        return frame.with_columns(size=np.array(["s", "m", "l"])[size], y=frame["y"] + own)

    assert rmse(model_of(sales(0), LINEAR, validation={"method": "none"}), sales(1)) < 0.4


@pytest.mark.parametrize("copies", [1, 3])
def test_noise_scores_at_chance(copies):
    frame = pl.concat([visits(900, 300, effect=0, written=True)] * copies)
    for spec in (LINEAR, FOREST, {"kind": "stacking", "members": [LINEAR, BOOSTING]}):
        assert model_of(frame, spec).card.metrics["r2"] < 0.02


def test_measurements_and_constrained_columns_get_no_statistics():
    smooth = visits(effect=0).with_columns(y=pl.col("y") + (pl.col("shop") / 200).sin())
    assert not derive(data_of(smooth)).features
    plain = data_of(mixed_frame())
    assert derive(plain).data is plain
    constrained = prepare_data(*plan_of(visits(), ensemble=BOOSTING, monotone={"shop": 1}))[1]
    assert not derive(constrained).features


def test_a_skewed_measurement_gets_no_statistics():
    random = np.random.default_rng(0)
    hits = np.floor(random.lognormal(0.5, 1.8, size=1500))
    frame = pl.DataFrame({"hits": hits, "y": hits / (1 + hits) + 0.05 * random.normal(size=1500)})
    assert not derive(data_of(frame)).features


def test_a_target_that_the_level_tells_exactly_is_not_blurred():
    shop = np.random.default_rng(0).integers(60, size=1200)
    frame = pl.DataFrame(
        {"shop": 1000 + 7 * shop, "y": np.random.default_rng(9).normal(size=60)[shop]}
    )
    assert rmse(model_of(frame, LINEAR, validation={"method": "none"}), frame) < 0.002


@pytest.mark.parametrize(
    ("effect", "copies", "stable"), [(5, 1, True), (0.2, 1, False), (0.2, 20, False)]
)
def test_only_stable_means_are_trained_on_as_they_are_served(effect, copies, stable):
    data = data_of(pl.concat([visits(effect=effect)] * copies))
    derived = derive(data)
    given, served = derived.data.full_x[:, -2:], derived.features[0].predict(data.full_x)
    seen = given[:, 0] > 0
    assert np.allclose(given[seen], served[seen], atol=1e-5) == stable


def with_targets_raised(data, rows):
    return replace(data, table=replace(data.table, y=data.table.y + 5.0 * rows))


def test_no_feature_depends_on_a_held_out_target():
    data = data_of(visits()).take(np.arange(1200))
    changed = with_targets_raised(data, np.arange(1500) >= 1200)
    assert_array_equal(derive(data).data.full_x, derive(changed).data.full_x)


def test_groups_stay_whole():
    frame = visits().with_columns(owner=pl.col("shop"))
    assert not derive(data_of(frame, validation={"group": "owner"})).features


def test_in_time_a_row_learns_only_from_earlier_ones():
    frame = visits().with_row_index("day")
    counts = derive(data_of(frame, validation={"time": "day"})).data.full_x[:, -2]
    first_visit = frame["shop"].is_first_distinct().to_numpy()
    assert not counts[first_visit].any()
    assert counts[-100:].all()


@pytest.mark.parametrize(("refit", "sets"), [(True, 1), (False, 3)])
def test_members_share_the_features_of_each_fold(refit, sets):
    spec = {"kind": "blending", "members": [LINEAR, BOOSTING], "folds": 3, "refit": refit}
    model = load(dump(model_of(visits(), spec, threads=2)))
    assert len(model.root.features) == sets
    assert rmse(model, visits(seed=1)) < 0.4


@pytest.mark.parametrize(
    "spec",
    [
        FOREST,
        {"kind": "stacking", "members": [LINEAR, FOREST], "passthrough": True},
        {"kind": "voting", "members": [LINEAR, {"kind": "bagging", "base": LINEAR}]},
        {"kind": "auto"},
    ],
    ids=lambda spec: spec["kind"],
)
def test_reports_members_and_explanations_see_the_original_columns(spec):
    trained = trained_on(visits(), spec, time_limit=3 if spec["kind"] == "auto" else None)
    model, x = trained.model, trained.data.table.x[:2]
    assert [entry.column for entry in build_report(trained).importances] == ["shop", "x"]
    assert model.root.ensemble.predict_members(x).outputs.shape[1:] == (2, 1)
    explained = [each.base + sum(each.contributions.values()) for each in explain(model, x)]
    assert_allclose(explained, model.decide(x).outputs[:, 0])


def test_a_version_with_statistics_can_be_a_member():
    first, later = model_of(visits(), LINEAR), visits(seed=1)
    spec = {"kind": "voting", "members": [LINEAR, {"kind": "version", "model": "first"}]}
    model = load(dump(model_of(later, spec, versions={"first": first})))
    members = model.root.ensemble.predict_members(model.encoder.encode_frame(later).x)
    assert_allclose(members.outputs[1], answers(first, later).outputs)


@pytest.mark.parametrize("spec", [FOREST, {"kind": "bagging"}], ids=lambda spec: spec["kind"])
def test_a_lone_identifier_that_says_nothing_gives_the_mean(spec):
    frame = visits(12_000, 1100, effect=0, written=True).drop("x")
    assert model_of(frame, spec).card.metrics["r2"] == pytest.approx(0, abs=0.01)
