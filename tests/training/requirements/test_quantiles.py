import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_pinball_loss

from tests.support.policies import BOOSTER, ENSEMBLES, limit_for, served
from tests.support.problems import model_of, trained_on
from tutti.analysis.report.build import build_report

LEVELS = [0.1, 0.48, 0.5, 0.52, 0.9]


def demand(rows, seed):
    random = np.random.default_rng(seed)
    price, size = random.uniform(1, 3, (2, rows))
    y = 20 - 2 * price + size**2 * random.normal(size=rows)
    return pl.DataFrame({"price": price, "size": size, "y": y})


FRAME, NEW = demand(800, 0), demand(3000, 1)


@pytest.mark.parametrize("kind", ENSEMBLES)
def test_quantiles_cover_their_levels_and_never_cross(kind):
    spec = ENSEMBLES[kind]
    trained = trained_on(FRAME, spec, quantiles=LEVELS[::-1], **limit_for(spec))
    card, held_out = trained.model.card, trained.out_of_fold
    result = served(trained.model, NEW)
    assert (np.diff(result.quantiles) >= 0).all()
    assert result.quantiles_by_level["0.5"].tolist() == result.predictions
    below = (NEW["y"].to_numpy()[:, None] <= result.quantiles).mean(axis=0)
    np.testing.assert_allclose(below, LEVELS, atol=0.06)

    y = FRAME["y"].to_numpy()[held_out.positions]
    each = zip(LEVELS, held_out.quantiles.T, strict=True)
    pinball = np.mean([mean_pinball_loss(y, column, alpha=level) for level, column in each])
    assert (card.metric, card.quantiles) == ("pinball", LEVELS)
    assert card.metrics["pinball"] == pytest.approx(pinball)
    assert build_report(trained).held_out_rows == len(y)


def test_held_out_rows_correct_quantiles_that_overfit():
    spec, y = {"kind": "gradient_boosting", "min_samples_leaf": 5}, NEW["y"].to_numpy()[:, None]
    shifted, plain = (
        served(model_of(FRAME, spec, quantiles=[0.1, 0.9], validation={"method": method}), NEW)
        for method in ("kfold", "none")
    )
    np.testing.assert_allclose((y <= shifted.quantiles).mean(axis=0), [0.1, 0.9], atol=0.03)
    assert np.diff((y <= plain.quantiles).mean(axis=0)) < 0.74


def test_the_prediction_is_the_median_even_if_that_is_not_asked_for():
    with_median, without = (
        served(model_of(FRAME, BOOSTER, quantiles=levels), NEW) for levels in ([0.5, 0.9], [0.9])
    )
    assert without.predictions == with_median.predictions
    assert np.array_equal(without.quantiles, with_median.quantiles[:, 1:])


def test_the_resolved_spec_gives_the_same_quantiles():
    first = model_of(FRAME, ENSEMBLES["blend"], quantiles=[0.2, 0.8])
    again = model_of(FRAME, first.card.ensemble.model_dump(), quantiles=[0.2, 0.8])
    assert np.array_equal(served(first, NEW).quantiles, served(again, NEW).quantiles)
