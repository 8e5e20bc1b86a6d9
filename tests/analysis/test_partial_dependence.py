import numpy as np
import polars as pl
import pytest
from sklearn import inspection
from sklearn.base import BaseEstimator, RegressorMixin

from tests.support.problems import answers, mixed_frame, trained_on
from tutti.analysis.report.build import build_report

BOOSTED = {"kind": "gradient_boosting", "n_estimators": 30}


class Served(RegressorMixin, BaseEstimator):
    """One output of a model, from the cells that a request would send."""

    def __init__(self, model, schema, output):
        self.model, self.schema, self.output = model, schema, output

    def fit(self, x, y):
        self.fitted_ = True
        return self

    def predict(self, x):
        frame = pl.DataFrame(x.tolist(), self.schema, orient="row")
        return answers(self.model, frame).outputs[:, self.output]


@pytest.mark.parametrize(("rows", "tolerance"), [(60, 1e-9), (1_500, 0.12)])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_curves_agree_with_scikit_learn(classes, rows, tolerance, monkeypatch):
    """Exactly where every row is averaged, and roughly on a sample."""
    if rows == 60:
        monkeypatch.setattr("tutti.analysis.report.build.prediction_budget", lambda *_: 2**15)
    frame = mixed_frame(rows, classes).with_columns(pl.col("a") * 100 + 1_000)
    trained = trained_on(frame, BOOSTED | {"min_samples_leaf": 3}, validation={"folds": 3})
    model, inputs, report = trained.model, frame.drop("y"), build_report(trained)
    assert {"a", "b"} <= {each.column for each in report.partial_dependence}
    for each in report.partial_dependence:
        at = inputs.columns.index(each.column)
        assert set(each.values) <= set(frame[each.column])
        assert len(each.average) == (3 if classes == 3 else 1)
        for label, curve in zip(each.classes or [None], each.average, strict=True):
            output = model.card.classes.index(label) if classes else 0
            expected = inspection.partial_dependence(
                Served(model, inputs.schema, output).fit(None, None),
                np.array(inputs.rows(), object),
                [at],
                custom_values={at: np.array(each.values, object)},
            )["average"][0]
            assert curve == pytest.approx(expected, abs=tolerance * (1 if classes else 2))


def test_levels_booleans_and_a_mostly_zero_number_keep_their_own_values():
    random = np.random.default_rng(0)
    shop, member = random.integers(100, size=3_000), random.random(3_000) < 0.5
    debt = np.where(random.random(3_000) < 0.96, 0, random.integers(1, 500, 3_000))
    frame = pl.DataFrame(
        {
            "shop": [f"shop {n}" for n in shop],
            "member": np.where(member, "Yes", "No"),
            "debt": debt,
            "y": shop % 2 * 4 + member * 3 + debt / 10 + random.normal(0, 0.1, 3_000),
        }
    )
    report = build_report(trained_on(frame, {"kind": "linear"}, validation={"folds": 3}))
    found = {each.column: each for each in report.partial_dependence}
    assert found["member"].values == ["No", "Yes"]
    assert np.diff(found["member"].average[0]) == pytest.approx([3], abs=0.1)
    debts, shops = found["debt"], found["shop"]
    assert (debts.values[0], len(debts.values), debts.numeric, shops.numeric) == (0, 8, True, False)
    assert np.polyfit(debts.values, debts.average[0], 1)[0] == pytest.approx(0.1, rel=0.05)
    odd = [int(name[5:]) % 2 for name in shops.values]
    assert np.polyfit(odd, shops.average[0], 1)[0] == pytest.approx(4, rel=0.1)
