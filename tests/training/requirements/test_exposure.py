from functools import cache

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_poisson_deviance

from tests.support.policies import BOOSTER, ENSEMBLES, limit_for, policies, served
from tests.support.problems import model_of, trained_on
from tutti.analysis.report.build import build_report
from tutti.errors import TuttiError
from tutti.model.artifact import dump, load

SPECS = ENSEMBLES | {
    "forest": {"kind": "random_forest", "n_estimators": 10, "min_samples_leaf": 20},
    "stack": {"kind": "stacking", "members": [BOOSTER, {"kind": "linear"}]},
}
FRAME, NEW = policies(), policies(2000, seed=1)


@cache
def trained(kind):
    return trained_on(FRAME, SPECS[kind], exposure="years", **limit_for(SPECS[kind]))


def scaled(frame, factor):
    return frame.with_columns(pl.col("years") * factor)


@pytest.mark.parametrize("kind", SPECS)
def test_predictions_and_intervals_are_exactly_proportional(kind):
    model = trained(kind).model
    members = model.root.ensemble is not None
    once, often = (served(model, scaled(NEW, k), interval=0.9, members=members) for k in (1, 64))
    assert np.array_equal(64 * once.decision.outputs, often.decision.outputs)
    assert np.array_equal(64 * once.intervals, often.intervals)
    for one, other in zip(once.members or (), often.members or (), strict=True):
        assert np.array_equal(64 * one.decision.outputs, other.decision.outputs)
    assert not served(model, scaled(NEW, 0), interval=0.9).intervals.any()
    y = NEW["y"].to_numpy()
    assert 0.85 < np.mean((once.intervals[:, 0] <= y) & (y <= once.intervals[:, 1])) < 0.97
    assert sum(once.predictions) == pytest.approx(y.sum(), rel=0.08)


@pytest.mark.parametrize("kind", SPECS)
def test_scores_and_the_report_are_those_of_the_totals(kind):
    result = trained(kind)
    card, held_out = result.model.card, result.out_of_fold
    y, predicted = FRAME["y"].to_numpy()[held_out.positions], held_out.predictions.outputs[:, 0]
    assert card.metric == "poisson_deviance"
    assert predicted.sum() == pytest.approx(y.sum(), rel=0.08)
    if predicted.all():
        assert card.metrics[card.metric] == pytest.approx(mean_poisson_deviance(y, predicted))
    report = build_report(result)
    assert report.gain.over_constant > 0.3
    assert all(member.scores["rmse"] < 0.8 * y.std() for member in report.members)


def test_auto_fits_the_loss_that_suits_the_target():
    assert {member.loss for member in trained("auto").model.card.ensemble.members} == {"poisson"}
    card = model_of(FRAME.with_columns(pl.col("y") * 731.5), BOOSTER, exposure="years").card
    assert (card.metric, card.ensemble.loss) == ("tweedie_deviance", "tweedie")


@pytest.mark.parametrize("fields", [{"exposure": "years"}, {"metric": "tweedie_deviance"}])
def test_a_booster_that_follows_rare_claims_is_balanced_to_their_total(fields):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(12_000, 4))).with_columns(
        years=0.5, y=900 * random.gamma(random.poisson(0.1, 12_000))
    )
    old, new, spec = frame[:6000], frame[6000:], {"kind": "gradient_boosting"}
    total = old["y"].sum()
    unscored = model_of(old, spec, validation={"method": "none"}, **fields)
    assert sum(served(unscored, old).predictions) == pytest.approx(total)
    assert sum(served(unscored, new).predictions) == pytest.approx(total, rel=0.04)
    # Balanced on its own rows, this one would be 18% short.
    overfitted = load(dump(model_of(old, spec | {"l2_regularization": 0}, **fields)))
    assert sum(served(overfitted, new).predictions) == pytest.approx(total, rel=0.1)


def test_explanations_add_up_and_are_proportional():
    model = trained("blend").model
    once, twice = (served(model, scaled(NEW[:3], k), explain=True) for k in (1, 2))
    for value, one, two in zip(
        once.predictions, once.explanations, twice.explanations, strict=True
    ):
        assert one.base + sum(one.contributions.values()) == pytest.approx(value)
        assert two.base == 2 * one.base
        assert two.contributions == {name: 2 * part for name, part in one.contributions.items()}


@pytest.mark.parametrize("rows", [3, 100, 3000])
@pytest.mark.parametrize("value", [None, -1.0])
def test_a_row_without_a_usable_exposure_is_refused_by_its_number(rows, value):
    frame = policies(rows)
    frame[2, "years"] = value
    encoder = trained("booster").model.encoder
    for encode, given in ((encoder.encode_frame, frame), (encoder.encode_rows, frame.to_dicts())):
        with pytest.raises(TuttiError, match=r"'years'.*row 3.*exposure"):
            encode(given)


def test_rows_with_no_exposure_are_left_out_and_a_target_of_0_or_1_is_a_count():
    frame = FRAME.with_columns(pl.col("y").clip(0, 1))
    frame[0, "years"] = 0.0
    card = model_of(frame, BOOSTER, exposure="years").card
    assert (card.task, card.rows_used) == ("regression", len(frame) - 1)
    assert "1 row is left out for having an exposure of 0." in card.notes


def test_quantiles_are_proportional_too():
    model = model_of(FRAME, BOOSTER, exposure="years", quantiles=[0.2, 0.8])
    once, twice = (served(model, scaled(NEW, k)).quantiles for k in (1, 2))
    assert np.array_equal(2 * once, twice)
