"""Random nested specs on small awkward tables end in a model or a clear refusal."""

import random

import numpy as np
import polars as pl
import pytest

from tests.support.problems import answers, plan_of, trained_on
from tutti.analysis.report.build import build_report
from tutti.errors import TuttiError
from tutti.model import artifact

SEEDS = range(120)


def spec_from(draw, depth, classifies):
    class_weight = {"class_weight": "balanced"} if classifies and draw.random() < 0.15 else {}
    rule = {
        "combine": draw.choice(
            ["average"] + (["plurality", "majority"] if classifies else ["median"])
        )
    }
    few = {"n_estimators": draw.choice([1, 2, 3])}
    balance = {"balance": classifies and draw.random() < 0.3}
    if depth == 0 or draw.random() < 0.2:
        return class_weight | draw.choice(
            [
                *({"kind": kind} for kind in ("tree", "linear", "svm", "knn", "naive_bayes")),
                {"kind": "svm", "kernel": "linear"},
                {"kind": "mlp", "hidden_layer_sizes": [3], "max_iter": 2},
                {"kind": "random_forest", "n_estimators": 10, **rule, **balance},
                {"kind": "extra_trees", **few, **rule},
                {"kind": "gradient_boosting", "early_stopping": draw.random() < 0.5, **few},
                {"kind": "adaboost", **few},
            ]
        )
    one, other = (spec_from(draw, depth - 1, classifies) for _ in range(2))
    fields = {"members": [one, other], "refit": draw.random() < 0.5}
    fields |= draw.choice([{"folds": 2}, {"holdout": 0.3}])
    return draw.choice(
        [
            {"kind": "bagging", "base": [one, other], "max_samples": draw.choice([1, 0.5, None])}
            | few
            | rule
            | balance
            | class_weight,
            {"kind": "adaboost", "base": one, **few, **class_weight},
            {
                "kind": "voting",
                "members": [one, other],
                "weights": [draw.choice([0, 1]), 2],
                **rule,
            },
            {"kind": "blending", "calibrate": draw.random() < 0.5, **fields, **rule},
            {"kind": "stacking", "meta": other, "passthrough": draw.random() < 0.5, **fields},
        ]
    )


def frame_from(draw, classifies):
    rows = draw.choice([2, 3, 5, 12, 40])
    pools = {
        "number": [0.0, 1.5, -2.0, None],
        "huge": [1e15, 1e15 + 2, -1e200],
        "level": ["a", "b", "c", None],
        "flag": [True, False],
        "nearly_empty": [None] * 9 + [1.0],
    }
    columns = {name: draw.choices(pools[name], k=rows) for name in draw.sample(sorted(pools), 3)}
    labels = ["p"] * 6 + ["q"] * 2 + ["r", None] if classifies else [0.5, 1.0, 1e8, 0.5, None]
    return pl.DataFrame(
        columns
        | {"y": draw.choices(labels, k=rows), "w": draw.choices([0.0, 1.0, 1.0, 50.0], k=rows)}
        | {"key": draw.choices(range(4), k=rows)}
    )


def job_from(seed):
    draw = random.Random(seed)
    classifies = draw.random() < 0.65
    frame, spec = frame_from(draw, classifies), spec_from(draw, 2, classifies)
    fields = {
        "task": "classification" if classifies else "regression",
        "metric": draw.choice(["log_loss", "f1", "roc_auc"] if classifies else ["rmse", "mae"]),
        "weight": draw.choice([None, None, "w"]),
        "validation": draw.choice(
            [{}, {"method": "holdout"}, {"folds": 2, "group": "key"}, {"time": "key"}]
        ),
    }
    return frame, spec, fields


def is_planned(frame, spec, fields):
    try:
        plan_of(frame, ensemble=spec, **fields)
    except TuttiError as refusal:
        assert (refusal.code.status, refusal.pointer[0]) == (422, "/")  # noqa: PT017
        return False
    return True


def test_most_of_the_jobs_get_past_planning():
    assert sum(is_planned(*job_from(seed)) for seed in SEEDS) > len(SEEDS) / 2


@pytest.mark.parametrize("seed", SEEDS)
def test_a_planned_job_ends_in_a_model(seed):
    frame, spec, fields = job_from(seed)
    if not is_planned(frame, spec, fields):
        return
    trained = trained_on(frame, spec, threads=1 + seed % 2, **fields)
    assert build_report(trained).findings
    assert np.isfinite(answers(artifact.load(artifact.dump(trained.model)), frame).outputs).all()
