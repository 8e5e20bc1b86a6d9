import itertools
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.support.problems import mixed_frame, model_of
from tutti.errors import Code, TuttiError
from tutti.inference.explain import ExactExplainer, PermutationExplainer, choose_explainer, explain

FOREST = {"kind": "random_forest", "n_estimators": 20}
STACK = {"kind": "stacking", "members": [FOREST, {"kind": "linear"}]}


def encoded(model, frame):
    return model.encoder.encode_frame(frame).x


def total(explanation):
    return explanation.base + sum(explanation.contributions.values())


def interacting_frame(columns, rows=500):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    y = x[:, 0] + 2 * x[:, 1] * (x[:, 2] > 0) + np.prod(np.sign(x[:, 1:4]), axis=1)
    return pl.DataFrame(x).with_columns(y=y)


@pytest.mark.parametrize("spec", [FOREST, STACK], ids=lambda spec: spec["kind"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_contributions_add_up_to_the_prediction(spec, classes):
    frame = mixed_frame(classes=classes)
    model = model_of(frame, spec)
    x = encoded(model, frame.head(4))
    outputs, labels = model.decide(x)
    explained = model.positive if classes == 2 else labels
    assert list(map(total, explain(model, x))) == pytest.approx(outputs[range(4), explained])


def test_a_detector_explains_its_score_and_a_vote_its_share():
    frame = mixed_frame()
    detector = model_of(frame, {"kind": "isolation_forest"}, target=None)
    x = encoded(detector, frame.head(1))
    assert total(explain(detector, x)[0]) == pytest.approx(detector.decide(x).outputs[0, 1])
    model = model_of(frame, FOREST | {"max_depth": 2})
    x = encoded(model, frame.head(1))
    share = model.decide(x, combine="majority").outputs[0, model.positive]
    assert total(explain(model, x, "majority")[0]) == pytest.approx(share)


def test_a_small_model_gets_the_mean_over_every_order_of_its_columns():
    frame = interacting_frame(4, rows=60)
    model = model_of(frame, FOREST)
    x = encoded(model, frame.head(1))
    expected = np.zeros(4)
    for order in itertools.permutations(range(4)):
        hybrids = model.background.copy()
        for column in order:
            before = model.root.predict(hybrids).mean()
            hybrids[:, column] = x[0, column]
            expected[column] += (model.root.predict(hybrids).mean() - before) / 24
    assert list(explain(model, x)[0].contributions.values()) == pytest.approx(expected)


def test_sampled_values_are_within_five_percent_of_enumeration():
    frame = interacting_frame(8)
    model = model_of(frame, FOREST)
    sampler = choose_explainer(model.background, np.arange(8), 8)
    assert isinstance(sampler, PermutationExplainer)
    explainer = ExactExplainer(sampler.background, sampler.feature_columns, 8)
    x = encoded(model, frame.head(5))
    for row, found in zip(x, explain(model, x), strict=True):
        exact = explainer.shapley_values(lambda rows: model.root.predict(rows)[:, 0], row)
        miss = np.abs(list(found.contributions.values()) - exact)
        assert miss.sum() <= 0.05 * np.abs(exact).sum()


def test_a_row_is_explained_alike_alone_and_among_others():
    frame = interacting_frame(12)
    model = model_of(frame, FOREST)
    x = encoded(model, frame.head(3))
    assert explain(model, x)[2] == explain(model, x[2:])[0]
    assert explain(model, x[:0]) == []


def test_the_features_of_one_column_are_credited_to_that_column():
    days = [date(2024, 1, 1) + timedelta(day) for day in range(300)]
    frame = mixed_frame().with_columns(
        day=pl.Series(days), y=pl.Series([100.5 * (day.weekday() > 4) for day in days])
    )
    model = model_of(frame, {"kind": "tree"}, task="regression")
    assert len(model.encoder.features) > len(model.encoder.columns)
    [saturday] = explain(model, encoded(model, frame[5]))
    assert saturday.contributions == pytest.approx(
        {"a": 0, "b": 0, "idle": 0, "colour": 0, "day": 100.5 - saturday.base}
    )


def test_too_many_rows_are_refused_sooner_for_a_slow_model():
    model = model_of(mixed_frame(), FOREST)
    slow = replace(model, card=model.card.model_copy(update={"latency_us": 1e6}))
    for each, rows in [(model, 1_001), (slow, 2)]:
        with pytest.raises(TuttiError, match="Send fewer rows") as refusal:
            explain(each, np.zeros((rows, 4)))
        assert refusal.value.code is Code.TOO_LARGE
