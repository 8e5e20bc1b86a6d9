import numpy as np
import polars as pl
import pytest
from sklearn.metrics import root_mean_squared_error

from tests.support.problems import answers, mixed_frame, model_of, trained_on
from tutti.inference.explain import explain
from tutti.model import artifact

LINEAR = {"kind": "linear"}
VALUES = mixed_frame(classes=0)
PRICES = VALUES.with_columns(pl.col("y").exp())


@pytest.mark.parametrize("sign", [1, -1])
def test_predictions_and_scores_keep_the_sign_of_the_target(sign):
    frame = PRICES.with_columns(pl.col("y") * sign)
    trained = trained_on(frame, LINEAR)
    model = artifact.load(artifact.dump(trained.model))
    held_out = trained.out_of_fold.predictions.outputs
    assert (sign * answers(model, frame).outputs).min() == (sign * held_out).min() == 0
    assert model.card.metrics["rmse"] == pytest.approx(
        root_mean_squared_error(frame["y"], held_out)
    )


def test_a_target_of_both_signs_is_not_clipped():
    assert answers(model_of(VALUES, LINEAR), VALUES).outputs.min() < -1


def test_other_rules_explanations_and_embedded_copies_are_clipped_too():
    model = model_of(PRICES, {"kind": "bagging", "base": LINEAR, "n_estimators": 3})
    outputs = answers(model, PRICES, combine="median").outputs
    assert outputs.min() == 0
    lowest = model.encoder.encode_frame(PRICES).x[[np.argmin(PRICES["y"])]]
    (explanation,) = explain(model, lowest)
    assert explanation.base + sum(explanation.contributions.values()) == pytest.approx(0, abs=1e-9)
    vote = {"kind": "voting", "members": [{"kind": "version", "model": "old"}]}
    assert answers(model_of(VALUES, vote, versions={"old": model}), VALUES).outputs.min() == 0
