"""What every kind promises, alone, as a member and as a base."""

from typing import Literal

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from tests.support.problems import answers, mixed_frame, model_of
from tutti.cli.app import app
from tutti.metrics.scores import score
from tutti.model import artifact
from tutti.spec.ensembles import SPEC_CLASSES
from tutti.spec.kind import SUPERVISED, BaseSpec
from tutti.training.fitters import FITTERS

PAIR = [{"kind": "tree", "max_depth": 5}, {"kind": "linear"}]
# A kind that is not listed here is tested with its defaults.
FIELDS = {
    "mlp": {"hidden_layer_sizes": [16], "max_iter": 15},
    "bagging": {"base": PAIR, "n_estimators": 4, "max_features": 0.8},
    "random_forest": {"n_estimators": 12},
    "extra_trees": {"n_estimators": 12},
    "adaboost": {"n_estimators": 20},
    "gradient_boosting": {"n_estimators": 25, "learning_rate": 0.2, "subsample": 0.8},
    "detrended": {"time": "a", "base": PAIR[0]},
    "recency_weighted": {"time": "idle", "base": PAIR[1]},
    "voting": {"members": PAIR, "weights": [1, 2]},
    "blending": {"members": PAIR, "folds": 2, "refit": False, "calibrate": True},
    "stacking": {"members": PAIR, "folds": 2, "passthrough": True},
}
# External members, the search and anomaly detection need other inputs, and have their own tests.
KINDS = {
    kind: FIELDS.get(kind, {})
    for kind, cls in SPEC_CLASSES.items()
    if cls.traits.role in ("learner", "meta") and cls.traits.tasks & SUPERVISED
}
PLACES = {
    "alone": lambda spec: spec,
    "member": lambda spec: {"kind": "blending", "members": [spec], "folds": 2},
    "bagged": lambda spec: {"kind": "bagging", "base": spec, "n_estimators": 2},
    "boosted": lambda spec: {"kind": "adaboost", "base": spec, "n_estimators": 2},
    "meta": lambda spec: {"kind": "stacking", "members": PAIR, "meta": spec, "folds": 2},
}
CASES = [
    (kind, place, classes)
    for kind in KINDS
    for place in PLACES
    for classes in ((0, 2, 3) if place == "alone" else (0, 3))
    if ("classification" if classes else "regression") in SPEC_CLASSES[kind].traits.tasks
]
UNSCORED = {"validation": {"method": "none"}}


def test_the_union_and_the_table_of_fitters_hold_the_same_kinds():
    assert set(SPEC_CLASSES.values()) == set(FITTERS)
    assert set(FIELDS) < set(KINDS)


def test_a_kind_without_traits_cannot_be_defined():
    with pytest.raises(TypeError, match="Toy must declare `traits"):

        class Toy(BaseSpec):
            kind: Literal["toy"] = "toy"


def test_the_command_line_lists_every_kind():
    shown = CliRunner().invoke(app, ["train", "--help"], env={"COLUMNS": "200"}).output
    assert [kind for kind in [*KINDS, "isolation_forest"] if kind not in shown] == []


@pytest.mark.parametrize(("kind", "place", "classes"), CASES)
def test_the_contract(kind, place, classes):
    frame, fresh = mixed_frame(240, classes), mixed_frame(150, classes, seed=1)
    spec = PLACES[place]({"kind": kind, **KINDS[kind]})
    model = model_of(frame, spec, threads=2, seed=7, **UNSCORED)
    decision = answers(model, fresh)

    if classes:
        assert model.card.classes == ["cat", "dog", "eel"][:classes]
        assert np.mean(np.array(model.card.classes)[decision.labels] == fresh["y"].to_numpy()) > 0.6
        np.testing.assert_allclose(decision.outputs.sum(axis=1), 1)
    else:
        assert score("regression", fresh["y"].to_numpy(), decision)["r2"] > 0.5

    loaded = artifact.load(artifact.dump(model))
    np.testing.assert_array_equal(answers(loaded, fresh).outputs, decision.outputs)

    for index, row in enumerate(fresh.head(3).to_dicts()):
        alone = loaded.decide(loaded.encoder.encode_rows([row]).x)
        np.testing.assert_allclose(alone.outputs[0], decision.outputs[index], rtol=0, atol=1e-12)
        assert alone.labels[0] == decision.labels[index]

    strange = pl.DataFrame({"a": [None, 1e12], "b": [None, -1e12], "idle": [None, 0.0]})
    assert np.isfinite(answers(model, strange.with_columns(colour=pl.lit("mauve"))).outputs).all()

    resolved = model.card.ensemble.model_dump(mode="json")
    again = model_of(frame, resolved, threads=1, seed=7, **UNSCORED)
    np.testing.assert_array_equal(answers(again, fresh).outputs, decision.outputs)


@pytest.mark.parametrize("kind", KINDS)
def test_scoring_a_job_does_not_change_its_model(kind):
    classifies = "classification" in SPEC_CLASSES[kind].traits.tasks
    metric, floor = ("roc_auc", 0.75) if classifies else ("r2", 0.5)
    frame, spec = mixed_frame(120, 2 * classifies), {"kind": kind, **KINDS[kind]}
    scored, unscored = model_of(frame, spec, threads=2), model_of(frame, spec, **UNSCORED)
    np.testing.assert_array_equal(answers(scored, frame).outputs, answers(unscored, frame).outputs)
    assert scored.card.metrics[metric] > floor
    assert len(scored.card.fold_metrics) == 5
    assert all(
        member.metrics["accuracy" if classifies else "rmse"] is not None
        for member in scored.card.members
    )
    assert unscored.card.metrics == {}
