"""Monotonicity, as a property of whole published models on data that pull the other way."""

import numpy as np
import polars as pl
import pytest

from tests.support.policies import BOOSTER, ENSEMBLES, OTHER, limit_for, served
from tests.support.problems import model_of

ROWS, STEPS = 25, 40
FIRST_DAY = np.datetime64("2020-01-01")
MONOTONE = {"debt": 1, "income": -1, "opened": 1, "late": 1}
GRIDS = {
    "debt": np.linspace(-4, 4, STEPS),
    "income": np.linspace(-4, 4, STEPS),
    "opened": FIRST_DAY + np.arange(STEPS) * 29 - 40,
    "late": np.arange(STEPS) >= STEPS // 2,
}
MEMBERS = [BOOSTER | {"class_weight": "balanced"}, OTHER]
CLASSIFIERS = {
    "product": {"kind": "blending", "members": MEMBERS, "pooling": "product", "folds": 3},
    "calibrated": {"kind": "blending", "members": MEMBERS, "calibrate": True, "refit": False},
    "plurality": {"kind": "voting", "members": [*MEMBERS, BOOSTER], "combine": "plurality"},
    "balanced": {"kind": "bagging", "base": BOOSTER, "n_estimators": 3, "balance": True},
    "auto": {"kind": "auto"},
}


def loans(seed, rows=500):
    random = np.random.default_rng(seed)
    debt, income, other = random.normal(size=(3, rows))
    days, late = random.integers(1000, size=rows), random.random(rows) < 0.4
    y = debt + 2 * np.sin(3 * debt) - income * (1 + 2 * other) + np.sin(days / 58) + days / 500
    frame = pl.DataFrame(
        {
            "debt": np.where(random.random(rows) < 0.1, np.nan, debt),
            "income": income,
            "other": np.where(random.random(rows) < 0.3, np.nan, other),
            "branch": random.choice(list("abcde"), rows),
            "opened": FIRST_DAY + days,
            "late": late,
            "y": y + late * other + random.normal(size=rows),
        }
    )
    return frame.fill_nan(None)


def assert_monotone(model, frame, output):
    rows, spans = frame[np.repeat(np.arange(ROWS), STEPS)], []
    for name, direction in MONOTONE.items():
        result = served(model, rows.with_columns(pl.Series(name, np.tile(GRIDS[name], ROWS))))
        moves = np.diff(output(result).reshape(ROWS, STEPS, -1), axis=1) * direction
        assert moves.min() >= -1e-12, name
        spans.append(moves.max())
    assert min(spans[:2]) > 0


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(ENSEMBLES)))
def test_a_prediction_never_moves_the_other_way(seed, kind):
    frame, spec = loans(seed), ENSEMBLES[kind]
    model = model_of(frame, spec, monotone=MONOTONE, **limit_for(spec))
    assert model.card.monotone == MONOTONE
    assert_monotone(model, frame, lambda result: result.decision.outputs)


@pytest.mark.parametrize("positive", ["bad", "worse"])
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(CLASSIFIERS)))
def test_nor_does_the_probability_of_the_positive_class(seed, kind, positive):
    frame, spec = loans(seed), CLASSIFIERS[kind]
    frame = frame.with_columns(y=np.where(frame["y"] > 2, positive, "fine"))
    model = model_of(frame, spec, monotone=MONOTONE, positive=positive, **limit_for(spec))
    assert model.positive == (positive == "worse")
    assert_monotone(model, frame, lambda result: result.probabilities[:, model.positive])


def test_nor_does_any_quantile():
    frame = loans(0)
    model = model_of(frame, BOOSTER, monotone=MONOTONE, quantiles=[0.1, 0.45, 0.55, 0.9])
    assert_monotone(model, frame, lambda result: result.quantiles)


def test_nor_where_a_column_holds_codes_that_target_statistics_would_follow():
    random = np.random.default_rng(0)
    codes = random.integers(200, size=4000)
    y = codes / 100 + random.normal(size=200)[codes] + random.normal(size=len(codes))
    model = model_of(pl.DataFrame({"score": codes, "y": y}), BOOSTER, monotone={"score": 1})
    assert np.diff(served(model, pl.DataFrame({"score": range(200)})).predictions).min() >= 0
