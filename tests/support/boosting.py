"""Small tables for the booster's tests, and short ways to fit it."""

from dataclasses import replace

import numpy as np

from tutti.data.encoding.feature import Feature
from tutti.spec.boosting import GradientBoosting
from tutti.training.boosting import Booster, fit_gradient_boosting
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable


def sample_of(x, y, classes=0, levels=0, metric=None):
    """With `levels`, the first column is a category."""
    features = [Feature(f"x{at}", f"x{at}") for at in range(x.shape[1])]
    if levels:
        features[0] = Feature("c", "c", "category", levels)
    table = TrainingTable(
        x,
        np.asarray(y, np.float64),
        "classification" if classes else "regression",
        tuple(features),
        tuple(range(classes)),
        metric=metric or ("log_loss" if classes else "rmse"),
    )
    return TrainingSet.whole(table)


def mixed(rows=600, classes=0, levels=8, noise=0.3):
    """A category and a number with missing values, a whole number that is often 0, and two more."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 5))
    x[:, 0], x[:, 2] = random.integers(levels, size=rows), x[:, 2].round()
    y = (x[:, 0] % 3 == 0) + x[:, 1] + np.sign(x[:, 2]) + noise * random.normal(size=rows)
    x[random.random(rows) < 0.1, :2] = np.nan
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    return sample_of(x, y, classes, levels)


def fit(sample, context=None, **fields):
    fitted = fit_gradient_boosting(GradientBoosting(**fields), sample, context or FitContext())
    assert fitted.node.validate(sample.table.x.shape[1]) == sample.table.outputs
    return fitted


def answers(sample, context=None, **fields):
    return fit(sample, context, **fields).node.predict(sample.table.x)


def boosted(sample, watch=None, *, seed=0, monotone=(), **fields):
    """A booster that has run all its rounds."""
    spec = GradientBoosting(**fields)
    signs = {f"x{at}": sign for at, sign in enumerate(monotone) if sign}
    sample = replace(sample, table=replace(sample.table, monotone=signs))
    booster = Booster(spec, sample, FitContext(seed=seed), watch)
    booster.advance(spec.n_estimators)
    return booster
