import json

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter
from sklearn.metrics import accuracy_score, mean_pinball_loss, mean_poisson_deviance

from tests.support.problems import answers, mixed_frame, model_of
from tutti.analysis.studies.run import run_analysis
from tutti.data.infer.schema import table_from_frame
from tutti.errors import TuttiError
from tutti.planning.analyses import check_analysis
from tutti.schemas.analyses import AnalysisRequest
from tutti.settings import Limits
from tutti.training.core.executor import thread_executor

NOISE = 0.5


def checked(frame, kind, find=None, **fields):
    aim = {} if kind == "evaluation" else {"target": "y"}
    body = {"kind": kind, "dataset": "d", **aim, **fields}
    request = TypeAdapter(AnalysisRequest).validate_python(body)
    return check_analysis(request, table_from_frame(frame), Limits(), find)


def analysed(frame, kind, find=None, threads=1, **fields):
    request = checked(frame, kind, find, **fields)
    with thread_executor(threads) as executor:
        result = run_analysis(
            request, table_from_frame(frame), Limits(), find, executor, lambda _: None
        )
    json.dumps(result.model_dump(), allow_nan=False)
    return result


def known_noise(rows=1_500):
    random = np.random.default_rng(0)
    a, b = random.uniform(-2, 2, (2, rows))
    truth = 2 * np.sin(a) + b
    return pl.DataFrame({"a": a, "b": b, "truth": truth, "y": random.normal(truth, NOISE)})


def mislabelled(rows=1_000, planted=10):
    """Two clear clusters. The first rows have no target, so that positions are not row numbers."""
    random = np.random.default_rng(0)
    side = random.random(rows) < 0.3
    x = random.normal(size=(rows, 4)) + 3 * side[:, None]
    wrong = random.choice(np.arange(5, rows), planted, replace=False)
    side[wrong] ^= True
    y = [None] * 5 + np.where(side, "far", "near")[5:].tolist()
    return pl.DataFrame(x).with_columns(y=pl.Series(y)), set(wrong.tolist())


def test_bagging_cuts_a_deep_trees_variance_and_the_parts_add_up():
    bagging = {"kind": "bagging", "n_estimators": 20}
    result = analysed(known_noise(), "bias_variance", ensemble=bagging, truth="truth", rounds=10)
    for each in (result.ensemble, result.base):
        assert each.bias + each.variance + each.noise == pytest.approx(each.error)
        assert each.noise == pytest.approx(NOISE**2, rel=0.15)
        assert each.measured_error == pytest.approx(each.error, rel=0.15)
    assert result.ensemble.variance < 0.5 * result.base.variance
    assert "cuts its base learner's variance" in result.findings[0]


def test_boosting_cuts_a_stumps_bias():
    boosting = {"kind": "gradient_boosting", "max_depth": 1}
    result = analysed(known_noise(), "bias_variance", ensemble=boosting, truth="truth", rounds=4)
    assert result.base.spec.max_depth == 1
    assert result.ensemble.bias < 0.1 * result.base.bias


def test_without_the_truth_noise_is_said_to_be_inside_bias():
    frame, fields = known_noise().drop("truth"), {"ensemble": {"kind": "tree"}, "rounds": 4}
    result = analysed(frame, "bias_variance", **fields)
    parts = result.ensemble
    assert (parts.noise, result.base) == (None, None)
    assert parts.bias + parts.variance == pytest.approx(parts.measured_error)
    assert "noise cannot be told from bias" in result.notes[-1]
    assert result == analysed(frame, "bias_variance", threads=2, **fields)


@pytest.mark.parametrize(("truth", "noise"), [("chance", 0.2 * 0.8), ("label", 0.2)])
def test_the_truth_of_classes_is_a_probability_or_a_label(truth, noise):
    random = np.random.default_rng(0)
    x = random.normal(size=4_000)
    columns = {"chance": np.where(x > 1, 0.8, 0.2), "label": np.where(x > 1, "hit", "miss")}
    y = np.where(random.random(len(x)) < columns["chance"], "hit", "miss")
    frame = pl.DataFrame({"x": x, "truth": columns[truth], "y": y})
    stump = {"kind": "tree", "max_depth": 1}
    result = analysed(frame, "bias_variance", ensemble=stump, truth="truth", rounds=3)
    assert result.ensemble.noise == pytest.approx(noise, rel=0.15)


def test_mislabelled_rows_lead_the_outliers_and_their_neighbours_show_why():
    frame, planted = mislabelled()
    leading = analysed(frame, "outliers", limit=len(planted)).outliers
    assert {outlier.row for outlier in leading} == planted
    for outlier in leading:
        assert outlier.label == frame["y"][outlier.row]
        assert [near.label for near in outlier.nearest].count(outlier.label) <= 1
        assert all(near.label == frame["y"][near.row] for near in outlier.nearest)


def test_boosting_weighs_mislabelled_rows_most():
    frame, planted = mislabelled()
    result = analysed(frame, "hard_rows", limit=len(planted))
    assert len({each.row for each in result.hardest} & planted) >= 9
    assert result.hardest[0].weight > 10


def test_selection_keeps_the_columns_that_make_the_target():
    frame = mixed_frame(600, classes=0).with_columns(shuffled=pl.col("a").shuffle(seed=0))
    result = analysed(frame, "feature_selection", rounds=3)
    assert result.selected == ["a", "b", "colour"]
    assert set(result.columns[0].by_method) == {"forest", "boosting", "linear"}


def test_evaluation_sets_apart_the_rows_that_a_version_was_fitted_on():
    frame = mixed_frame(400)
    models = [model_of(frame[:100], {"kind": "tree"}), model_of(frame[:200], {"kind": "linear"})]

    def versions(_name, number):
        return number or 2, models[(number or 2) - 1]

    named = [1, {"model": "other"}]
    result = analysed(frame, "evaluation", versions, model="m", versions=named, importance=True)
    assert [(each.model, each.version, each.rows_fitted) for each in result.versions] == [
        ("m", 1, 100),
        ("other", 2, 200),
    ]
    assert result.unseen_rows == 200
    predicted = np.take(models[0].card.classes, answers(models[0], frame).labels)
    tree = result.versions[0]
    assert tree.metrics["accuracy"] == pytest.approx(accuracy_score(frame["y"], predicted))
    fair = accuracy_score(frame["y"][200:], predicted[200:])
    assert tree.unseen_metrics["accuracy"] == pytest.approx(fair)
    assert [entry.column for entry in tree.importances][:2] == ["a", "b"]


def evaluated(frame, models, **fields):
    def find(_name, number):
        return number, models[number - 1]

    numbers = list(range(1, len(models) + 1))
    return analysed(frame, "evaluation", find, model="m", versions=numbers, **fields)


def test_evaluation_scores_each_segment_on_all_of_its_rows_and_on_its_new_ones():
    frame = mixed_frame(400)
    model = model_of(frame[:100], {"kind": "tree"})
    right = np.take(model.card.classes, answers(model, frame).labels) == frame["y"].to_numpy()
    frame[399, "y"] = None
    [version] = evaluated(frame, [model], by="colour").versions
    assert {each.value for each in version.segments} == {"red", "green", "blue"}
    for each in version.segments:
        rows = np.flatnonzero(frame["colour"][:399] == each.value)
        assert (each.rows, each.unseen_rows) == (len(rows), (rows >= 100).sum())
        assert each.metrics["accuracy"] == pytest.approx(right[rows].mean())
        assert each.unseen_metrics["accuracy"] == pytest.approx(right[rows[rows >= 100]].mean())
    [version] = evaluated(frame, [model], by="y").versions
    assert [each.metrics["roc_auc"] for each in version.segments] == [None, None]


def test_versions_trained_for_other_metrics_are_all_given_the_same_ones():
    frame = mixed_frame(200, 0).with_columns(pl.col("y").abs())
    spec = {"kind": "gradient_boosting", "n_estimators": 5}
    jobs = [
        {},
        {"metric": "poisson_deviance"},
        {"quantiles": [0.1, 0.9]},
        {"quantiles": [0.5, 0.9]},
    ]
    models = [model_of(frame, spec, validation={"folds": 2}, **job) for job in jobs]
    result = evaluated(frame, models)
    for model, version in zip(models, result.versions, strict=True):
        x = model.encoder.encode_frame(frame).x
        decision = model.decide(x)
        upper = model.predict_quantiles(x, decision) if model.quantiles else decision.outputs
        pinball = mean_pinball_loss(frame["y"], upper[:, -1], alpha=0.9)
        assert version.metrics["pinball"] == pytest.approx(pinball)
        deviance = mean_poisson_deviance(frame["y"], decision.outputs[:, 0])
        assert version.metrics["poisson_deviance"] == pytest.approx(deviance)
    assert "'pinball' is at 0.9" in result.notes[1]


def test_versions_with_other_positive_classes_are_scored_on_the_same_one():
    frame = mixed_frame(100, noise=2)
    models = [model_of(frame, {"kind": "naive_bayes"}, positive=each) for each in ("cat", "dog")]
    first, second = evaluated(frame, models).versions
    assert first.metrics == pytest.approx(second.metrics)


@pytest.mark.parametrize(
    ("kind", "fields", "pointer"),
    [
        ("outliers", {}, "/target"),
        ("hard_rows", {"target": "why"}, "/target"),
        ("bias_variance", {"truth": "absent"}, "/truth"),
        ("bias_variance", {"truth": "colour"}, "/truth"),
        ("bias_variance", {"truth": "b"}, "/truth"),
        ("bias_variance", {"truth": "y"}, "/truth"),
        ("bias_variance", {"ensemble": {"kind": "auto"}}, "/ensemble"),
        ("bias_variance", {"base": {"kind": "naive_bayes"}}, "/base/kind"),
        ("evaluation", {"versions": [1]}, "/model"),
        ("evaluation", {"model": "m", "by": "color"}, "/by"),
    ],
)
def test_what_is_bound_to_fail_is_refused_at_submission(kind, fields, pointer):
    with pytest.raises(TuttiError) as refusal:
        checked(mixed_frame(classes=0), kind, **fields)
    assert (refusal.value.code.status, refusal.value.pointer) == (422, pointer)
