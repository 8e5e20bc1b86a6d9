from dataclasses import replace

import numpy as np
import pytest

from tests.support.problems import answers, mixed_frame, model_of
from tutti.errors import TuttiError
from tutti.inference.conformal import intervals, label_sets


@pytest.fixture(scope="module")
def line():
    return model_of(mixed_frame(classes=0), {"kind": "linear"})


@pytest.mark.parametrize("kind", ["random_forest", "linear"])
def test_intervals_cover_new_rows_as_often_as_asked(kind):
    model, new = model_of(mixed_frame(2_000, 0), {"kind": kind}), mixed_frame(4_000, 0, seed=1)
    low, high = intervals(model, answers(model, new).outputs, 0.9).T
    y = new["y"].to_numpy()
    assert 0.88 <= np.mean((low <= y) & (y <= high)) <= 0.93


def test_label_sets_cover_new_rows_and_are_never_empty():
    model = model_of(mixed_frame(2_000, 4, noise=1), {"kind": "linear"})
    new = mixed_frame(4_000, 4, seed=1, noise=1)
    outputs = answers(model, new).outputs
    truth = [model.card.classes.index(label) for label in new["y"]]
    assert 0.88 <= label_sets(model, outputs, 0.9)[np.arange(len(new)), truth].mean() <= 0.93
    assert label_sets(model, outputs, 0.01).sum(axis=1).min() == 1


@pytest.mark.parametrize(
    ("errors", "level", "radius"), [(9, 0.9, 9), (19, 0.95, 19), (20, 0.9, 19)]
)
def test_the_rank_allows_for_the_new_row(line, errors, level, radius):
    model = replace(line, held_out_errors=np.arange(1.0, errors + 1))
    assert intervals(model, np.array([[100.0]]), level).tolist() == [[100 - radius, 100 + radius]]


@pytest.mark.parametrize(
    ("errors", "advice"), [(8, r"at least 9 .* at most 0\.8888"), (0, "other than 'none'")]
)
def test_too_few_errors_are_refused_with_the_fix(line, errors, advice):
    with pytest.raises(TuttiError, match=advice):
        intervals(replace(line, held_out_errors=np.ones(errors)), np.zeros((1, 1)), 0.9)


def test_a_detector_has_no_label_sets():
    model = model_of(mixed_frame(), {"kind": "isolation_forest"}, target=None)
    with pytest.raises(TuttiError, match="detects anomalies"):
        label_sets(model, np.full((1, 2), 0.5), 0.9)
