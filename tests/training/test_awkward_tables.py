import tracemalloc

import numpy as np
import polars as pl
import pytest

from tests.support.problems import answers, mixed_frame, model_of

TEAM = [
    {"kind": "random_forest", "n_estimators": 10},
    {"kind": "gradient_boosting", "n_estimators": 10},
    {"kind": "linear"},
]


@pytest.mark.parametrize("kind", ["voting", "blending", "stacking"])
@pytest.mark.parametrize(("counts", "folds"), [((550, 5), 8), ((20, 20, 1), 5)])
def test_a_class_with_fewer_rows_than_folds_keeps_its_column(kind, counts, folds):
    y = np.repeat(np.arange(len(counts)), counts)
    frame = pl.DataFrame({"x": y + np.random.default_rng(0).normal(0, 0.3, len(y)), "y": y})
    model = model_of(frame, {"kind": kind, "members": TEAM}, validation={"folds": folds})
    assert answers(model, frame).outputs.shape == (len(y), len(counts))
    assert model.card.metrics["accuracy"] > 0.8
    assert any(f"fewer than {folds} rows" in note for note in model.card.notes)


def test_a_stack_passes_a_text_column_through():
    frame = mixed_frame(200)
    remarks = [
        f"case {row} is {'barking' if y == 'dog' else 'purring'} at us"
        for row, y in enumerate(frame["y"])
    ]
    spec = {"kind": "stacking", "members": [{"kind": "tree"}], "passthrough": True}
    model = model_of(frame.select("idle", "y", remark=pl.Series(remarks)), spec)
    assert model.card.metrics["accuracy"] > 0.95


def test_three_hundred_classes_take_bounded_memory():
    random = np.random.default_rng(0)
    y = np.arange(2000) % 300
    frame = pl.DataFrame(random.normal(size=(300, 5))[y] + random.normal(0, 0.05, (2000, 5)))
    frame = frame.with_columns(y=pl.Series([f"c{label}" for label in y]))
    tracemalloc.start()
    model = model_of(frame, {"kind": "random_forest", "n_estimators": 30}, validation={"folds": 2})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.card.metrics["accuracy"] > 0.8
    assert peak < 200e6


@pytest.mark.parametrize("kind", ["voting", "blending", "stacking"])
def test_a_target_far_from_zero_loses_nothing(kind):
    x = np.random.default_rng(0).random(400)
    frame = pl.DataFrame({"x": x, "y": 1e8 + x})
    members = [{"kind": kind} for kind in ("random_forest", "gradient_boosting", "linear")]
    outputs = answers(model_of(frame, {"kind": kind, "members": members}), frame).outputs
    assert np.abs(outputs[:, 0] - 1e8 - x).max() < 0.02


def test_row_weights_decide_between_rows_that_disagree_and_their_unit_does_not_matter():
    frame = pl.DataFrame({"x": [0.0, 0.0, 1.0, 1.0] * 10, "y": ["a", "b"] * 20})
    weights = np.array([9.0, 1, 1, 9] * 10)
    spec = {"kind": "voting", "members": TEAM}
    large, small = (
        answers(model_of(frame.with_columns(w=weights * unit), spec, weight="w"), frame)
        for unit in (2.0**20, 2.0**-30)
    )
    assert large.labels[:4].tolist() == [0, 0, 1, 1]
    np.testing.assert_array_equal(large.outputs, small.outputs)


ENDLESS = {"kind": "random_forest", "n_estimators": 100_000}


@pytest.mark.parametrize(
    "spec",
    [
        ENDLESS,
        {"kind": "bagging", "base": {"kind": "linear"}, "n_estimators": 100_000},
        {"kind": "voting", "members": [ENDLESS, {"kind": "linear"}]},
        {"kind": "blending", "members": [ENDLESS, {"kind": "linear"}]},
        {"kind": "stacking", "members": [{"kind": "linear"}, ENDLESS]},
        {"kind": "stacking", "members": [{"kind": "linear"}, ENDLESS | {"kind": "adaboost"}]},
    ],
    ids=lambda spec: spec["kind"],
)
def test_a_time_limit_keeps_what_is_fitted_and_the_resolved_spec_repeats_it(spec):
    frame = mixed_frame(1000)
    model = model_of(frame, spec, threads=2, time_limit=0.6)
    again = model_of(frame, model.card.ensemble.model_dump(mode="json"))
    assert model.card.truncated
    assert not again.card.truncated
    np.testing.assert_array_equal(answers(model, frame).outputs, answers(again, frame).outputs)


def test_detectors_vote_on_anomalies():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(np.vstack([random.normal(size=(495, 3)), random.normal(9, 3, (5, 3))]))
    detectors = [
        {"kind": "isolation_forest", "contamination": share} for share in (0.01, 0.02, 0.2)
    ]
    spec = {"kind": "voting", "members": detectors, "combine": "majority"}
    model = model_of(frame, spec, target=None)
    flagged = answers(model, frame).labels
    assert (model.card.task, model.card.classes) == ("anomaly", [False, True])
    assert flagged[-5:].all()
    assert flagged.sum() <= 15
