import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from tests.support.problems import answers, model_of, plan_of
from tests.training.validation.test_checks import dates
from tutti.errors import TuttiError
from tutti.metrics.scores import score
from tutti.training.auto import search

FOREST = {"kind": "random_forest", "n_estimators": 10, "min_samples_leaf": 5}
UNSCORED = {"validation": {"method": "none"}}


def sales(days, season=0):
    """A rise of 0.5 a day, a weekly pattern and a yearly one, with noise of 5."""
    day = np.arange(days)
    y = 100 + 0.5 * day + 20 * (day % 7 > 4) + season * np.sin(day * 2 * np.pi / 365)
    return pl.DataFrame({"date": dates(day), "y": y + np.random.default_rng(0).normal(0, 5, days)})


def rmse(model, frame):
    return score("regression", frame["y"].to_numpy(), answers(model, frame))["rmse"]


@pytest.mark.parametrize(("days", "season"), [(300, 0), (730, 0), (730, 60)])
def test_trees_on_a_lines_residuals_carry_the_trend_forward(days, season):
    frame = sales(days + 200, season)
    spec = {"kind": "detrended", "time": "date", "base": FOREST}
    model = model_of(frame[:days], spec, **UNSCORED)
    # Every 28 years the calendar repeats, so only the line tells these two days apart.
    later = answers(model, pl.DataFrame({"date": dates([1000, 1000 + 10_227])})).outputs
    assert np.ptp(later) / 10_227 == pytest.approx(0.5, rel=0.03)
    assert rmse(model, frame[days:]) < 15
    assert rmse(model_of(frame[:days], FOREST, **UNSCORED), frame[days:]) > 50
    undated = model.decide(model.encoder.encode_rows([{"date": None}]).x)
    assert np.isfinite(undated.outputs).all()


def test_recent_rows_weigh_as_their_half_life_says():
    random = np.random.default_rng(0)
    day, x = np.arange(400.0), random.normal(size=400)
    frame = pl.DataFrame({"day": day, "x": x, "y": np.where(day < 250, x, -x)})
    linear = {"kind": "linear"}
    spec = {"kind": "recency_weighted", "time": "day", "half_life": 0.1, "base": linear}
    by_hand = model_of(frame.with_columns(w=0.5 ** ((399 - day) / 40)), linear, weight="w")
    np.testing.assert_allclose(
        answers(model_of(frame, spec), frame).outputs, answers(by_hand, frame).outputs, atol=1e-6
    )


def test_the_time_must_be_a_feature_and_the_base_must_fit_residuals():
    frame, spec = sales(50).with_columns(x=pl.col("y").sin()), {"kind": "detrended", "time": "date"}
    with pytest.raises(TuttiError, match="must be a feature") as refusal:
        plan_of(frame, ensemble=spec, exclude=["date"])
    assert refusal.value.pointer == "/ensemble/time"
    with pytest.raises(ValidationError, match="cannot fit residuals"):
        plan_of(frame, ensemble=spec | {"base": {"kind": "gradient_boosting", "loss": "poisson"}})


def test_auto_finds_the_trend_and_its_spec_gives_the_model_again(monkeypatch):
    # A short search with ample time: what fits in a short limit depends on the machine's load.
    monkeypatch.setattr(search, "PORTFOLIO", search.PORTFOLIO[:5])
    monkeypatch.setattr(search, "MAX_VARIATIONS", 0)
    frame = sales(600)
    model = model_of(frame[:400], {"kind": "auto"}, time_limit=3000)
    assert model.card.validation.time == "date"
    assert rmse(model, frame[400:]) < 10
    again = model_of(frame[:400], model.card.ensemble.model_dump(mode="json"))
    np.testing.assert_array_equal(answers(again, frame).outputs, answers(model, frame).outputs)
