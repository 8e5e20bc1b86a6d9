import numpy as np
import polars as pl
import pytest

from tests.support.problems import mixed_frame, plan_of
from tutti.errors import TuttiError
from tutti.settings import Limits

FRAME = mixed_frame(60).with_columns(
    value=pl.col("a") * 2,
    three=pl.int_range(60) % 3,
    same=pl.lit(1.0),
    key=pl.Series([f"K-{row:03}" for row in range(60)]),
    negative=pl.lit(1.0) - 2 * (pl.int_range(60) == 11),
)
FOREST = {"kind": "random_forest"}


def nested(depth):
    return {"kind": "voting", "members": [nested(depth - 1)]} if depth else {"kind": "tree"}


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"target": "Colour"}, "/target", "Did you mean 'colour'"),
        ({"target": None}, "/target", "Name the column to predict"),
        ({"target": "same"}, "/target", "only one value"),
        ({"target": "key"}, "/target", "60 different values in 60 rows"),
        ({"task": "regression"}, "/target", "regression cannot predict"),
        ({"task": "anomaly"}, "/target", "has no target"),
        ({"features": ["a", "y"]}, "/features/1", "is the target"),
        ({"features": ["same"]}, "/features", "No column is left"),
        ({"exclude": ["nope"]}, "/exclude/0", "no column 'nope'"),
        ({"weight": "negative"}, "/weight", "row 12 holds -1"),
        ({"weight": "colour"}, "/weight", "of type category"),
        ({"metric": "rmse"}, "/metric", "does not apply to classification"),
        ({"positive": "dgo"}, "/positive", "Did you mean 'dog'"),
        ({"target": "three", "costs": {}}, "/costs", "two classes"),
        ({"min_precision": 0.9, "validation": {"method": "none"}}, "/min_precision", "held-out"),
        ({"validation": {"method": "holdout", "folds": 3}}, "/validation/folds", "'kfold' alone"),
        ({"validation": {"group": "same"}}, "/validation/group", "same group"),
        ({"validation": {"group": "y"}}, "/validation/group", "is the target"),
        ({"target": "a", "validation": {"time": ["a"]}}, "/validation/time", "is the target"),
        ({"validation": {"time": "colour"}}, "/validation/time", "no order in time"),
        ({"ensemble": FOREST | {"combine": "median"}}, "/ensemble/combine", "is for regression"),
        ({"ensemble": {"kind": "isolation_forest"}}, "/ensemble/kind", "is for anomaly"),
        ({"ensemble": FOREST | {"class_weight": {"cow": 2}}}, "/ensemble/class_weight", "'cow'"),
        (
            {"ensemble": {"kind": "column", "column": "a"}},
            "/ensemble",
            "only be among the 'members'",
        ),
        (
            {"target": "value", "ensemble": {"kind": "gradient_boosting", "quantile": 0.9}},
            "/ensemble/quantile",
            "unless 'loss' is \"quantile\"",
        ),
        (
            {"ensemble": {"kind": "bagging", "base": {"kind": "svm", "epsilon": 1.0}}},
            "/ensemble/base/epsilon",
            "is for regression",
        ),
        (
            {"ensemble": {"kind": "blending", "pooling": "product", "combine": "majority"}},
            "/ensemble/pooling",
            "no effect",
        ),
        ({"ensemble": nested(8)}, "/ensemble", "TUTTI_MAX_SPEC_DEPTH"),
        (
            {"ensemble": {"kind": "bagging", "n_estimators": 20_000, "base": FOREST}},
            "/ensemble",
            "2,000,000 members",
        ),
        (
            {"ensemble": {"kind": "voting", "members": [FOREST | {"name": "x"}] * 2}},
            "/ensemble/members",
            "named 'x'",
        ),
        (
            {"ensemble": {"kind": "voting", "members": [{"kind": "column", "column": "a"}]}},
            "/ensemble/members/0/column",
            "probabilities from 0 to 1",
        ),
        (
            {"ensemble": {"kind": "voting", "members": [{"kind": "column", "column": "y"}]}},
            "/ensemble",
            "which is the target",
        ),
        (
            {"target": "value", "ensemble": {"kind": "gradient_boosting", "loss": "poisson"}},
            "/ensemble/loss",
            "is for counts",
        ),
        (
            {"target": "value", "ensemble": {"kind": "gradient_boosting", "loss": "gamma"}},
            "/ensemble/loss",
            "is for positive amounts",
        ),
    ],
)
def test_what_cannot_work_is_refused_with_its_place(fields, pointer, words):
    with pytest.raises(TuttiError) as refusal:
        plan_of(FRAME, **fields)
    assert (refusal.value.code.status, refusal.value.pointer) == (422, pointer)
    assert words in refusal.value.detail


@pytest.mark.parametrize(
    ("values", "fields", "task"),
    [
        ([10, 20, 30] * 20, {}, "classification"),
        ([0.5, 1.5] * 30, {}, "classification"),
        ([0.5, 1.5, 2.5] * 20, {}, "regression"),
        (list(range(60)), {}, "regression"),
        ([*range(15), *[1, 2, 3] * 15], {}, "regression"),
        ([1, 2, 3] * 20, {"metric": "mae"}, "regression"),
        ([1, 2, 3] * 20, {"ensemble": FOREST | {"combine": "median"}}, "regression"),
        (list(range(30)) * 5, {}, "regression"),
        (list(range(30)) * 5, {"ensemble": {"kind": "naive_bayes"}}, "classification"),
    ],
)
def test_the_task_is_inferred_from_the_target_and_the_request(values, fields, task):
    frame = mixed_frame(len(values)).with_columns(y=pl.Series(values))
    assert plan_of(frame, **fields)[0].task == task


@pytest.mark.parametrize(
    ("values", "fields", "pointer"),
    [
        (list(range(30)) * 2, {"ensemble": {"kind": "naive_bayes"}}, "/ensemble/kind"),
        (list(range(30)) * 2, {"ensemble": FOREST | {"balance": True}}, "/ensemble/balance"),
        (list(range(30)) * 2, {"metric": "roc_auc"}, "/metric"),
        ([0, 1] * 30, {"ensemble": FOREST | {"combine": "median"}}, "/ensemble/combine"),
        ([0, 1] * 30, {"ensemble": FOREST | {"criterion": "squared_error"}}, "/ensemble/criterion"),
        ([0, 1] * 30, {"metric": "rmse"}, "/metric"),
    ],
)
def test_a_request_cannot_talk_a_plain_target_into_another_task(values, fields, pointer):
    with pytest.raises(TuttiError) as refusal:
        plan_of(FRAME.with_columns(y=pl.Series(values)), **fields)
    assert refusal.value.pointer == pointer


@pytest.mark.parametrize("time", ["when", "year", ["year", "month"]])
def test_a_time_stays_a_feature(time):
    frame = FRAME.with_columns(year=2000 + pl.int_range(60) // 12, month=pl.int_range(60) % 12)
    frame = frame.with_columns(when=pl.date("year", pl.col("month") + 1, 1))
    assert plan_of(frame, validation={"time": time})[0].features == plan_of(frame)[0].features


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_row_counter_is_left_out_only_where_the_rows_are_sorted_by_the_target(classes):
    frame = mixed_frame(100, classes)
    leaking = frame.sort("y").with_row_index("sample", 1)
    assert "sample" not in plan_of(leaking)[0].features
    assert "sample" not in plan_of(leaking.sample(fraction=0.9, shuffle=True, seed=0))[0].features
    assert "sample" in plan_of(leaking, features=["sample", "a"])[0].features
    assert "sample" in plan_of(frame.with_row_index("sample"))[0].features
    assert "day" in plan_of(leaking.rename({"sample": "day"}))[0].features


def test_a_counter_of_which_the_target_is_a_function_is_kept():
    frame = FRAME.with_columns(x=pl.int_range(60), y=pl.int_range(60) ** 2 / 7)
    assert "x" in plan_of(frame)[0].features


def test_what_is_left_out_is_told():
    gaps = FRAME.with_columns(y=pl.when(pl.int_range(60) >= 7).then("y"))
    plan, _ = plan_of(gaps, exclude=["value"])
    assert plan.features == ("a", "b", "idle", "colour", "three", "negative")
    assert plan.rows.tolist() == list(range(7, 60))
    assert plan.notes == (
        "7 rows are left out for having no value in 'y'.",
        "Left out as constant: 'same'.",
        "Left out as an identifier: 'key'.",
        "The positive class is 'dog'. Set 'positive' to change it.",
    )


@pytest.mark.parametrize(
    ("labels", "given", "positive"),
    [
        (["a", "b", "b"], None, "a"),
        ([0, 1, 1], None, 1),
        ([False, True, True], None, True),
        (["No", "Yes", "Yes"], None, "Yes"),
        (["x", "y", "y"], None, "x"),
        ([-1, 1], "-1", -1),
        ([False, True], "false", False),
    ],
)
def test_the_positive_class_means_yes_or_is_the_rarer_unless_named(labels, given, positive):
    frame = FRAME.with_columns(y=pl.Series(labels * (60 // len(labels))))
    plan, _ = plan_of(frame, positive=given)
    assert plan.classes[plan.target.positive] == positive


def test_a_resolved_spec_is_not_refused_for_listing_its_defaults():
    spec = plan_of(FRAME, ensemble={"kind": "blending"})[0].spec
    assert plan_of(FRAME, ensemble=spec.model_dump())[0].spec == spec


def test_too_many_classes_name_the_setting():
    with pytest.raises(TuttiError, match="TUTTI_MAX_CLASSES"):
        plan_of(FRAME, limits=Limits(max_classes=2), target="three")


def test_a_learner_too_slow_for_the_table_is_refused_unless_it_is_given_few_rows():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(60_000, 2)), schema=["x", "y"])
    with pytest.raises(TuttiError, match="copes with at most"):
        plan_of(frame, ensemble={"kind": "svm"})
    bagged = {"kind": "bagging", "base": {"kind": "svm"}, "max_samples": 1000}
    assert plan_of(frame, ensemble=bagged)[0].task == "regression"


@pytest.mark.parametrize(("classes", "named"), [(0, ["calibrate", "max_iter"]), (2, [])])
def test_fields_that_regression_ignores_are_named_in_the_notes(classes, named):
    members = [{"kind": "linear", "max_iter": 60}, {"kind": "tree"}]
    spec = {"kind": "blending", "calibrate": True, "members": members}
    plan, _ = plan_of(mixed_frame(100, classes), ensemble=spec)
    assert [note.split("'")[1] for note in plan.notes if "no effect" in note] == named
