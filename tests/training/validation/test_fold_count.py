import numpy as np
import pytest

from tests.support.problems import answers, mixed_frame, model_of

FRAME = mixed_frame(600, classes=0)
BOOSTING = {"kind": "gradient_boosting", "n_estimators": 3}
BLEND = {"kind": "blending", "members": [{"kind": "linear"}, {"kind": "tree", "max_depth": 6}]}


@pytest.mark.parametrize(
    ("spec", "fields", "folds"),
    [
        (BOOSTING, {}, 10),
        (BLEND, {}, 10),
        (BOOSTING, {"validation": {"folds": 5}}, 5),
        (BOOSTING, {"validation": {"time": "idle"}}, 5),
        (BOOSTING, {"time_limit": 600}, 5),
        ({"kind": "linear"}, {}, 5),
    ],
)
def test_few_rows_get_more_folds_unless_the_job_says_otherwise(spec, fields, folds):
    assert len(model_of(FRAME, spec, **fields).card.fold_metrics) == folds


def test_a_blend_that_had_a_time_limit_is_repeated_without_one():
    limited = model_of(FRAME, BLEND, time_limit=600)
    again = model_of(FRAME, limited.card.ensemble.model_dump())
    np.testing.assert_array_equal(answers(again, FRAME).outputs, answers(limited, FRAME).outputs)
    assert again.card.metrics == limited.card.metrics
