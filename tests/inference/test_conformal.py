from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.support.problems import answers, mixed_frame, model_of
from tutti.errors import TuttiError
from tutti.inference.conformal import intervals, label_sets
from tutti.model import artifact
from tutti.model.error_groups import ErrorGroups

FOREST = {"kind": "random_forest", "n_estimators": 20, "min_samples_leaf": 3}
ROW = np.zeros((1, 4))


@pytest.fixture(scope="module")
def line():
    """A version as release 0.1.0 stored it, with one bound for all rows."""
    return replace(model_of(mixed_frame(classes=0), {"kind": "linear"}), error_groups=None)


def prices(rows, seed):
    """Log-normal: errors grow with the price, lean upwards, and triple where `risky` is set."""
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows))
    risky = random.random(rows) < 0.3
    y = np.exp(5 + a + 0.5 * b + np.where(risky, 0.6, 0.2) * noise)
    return pl.DataFrame({"a": a, "b": b, "risky": risky, "y": y})


def bounds(model, frame, level=0.9):
    """Return the lower bounds, the predictions and the upper bounds."""
    x = model.encoder.encode_frame(frame).x
    outputs = model.decide(x).outputs
    low, high = intervals(model, x, outputs, level).T
    return low, outputs[:, 0], high


def covered(frame, low, high):
    return ((frame["y"] >= low) & (frame["y"] <= high)).to_numpy()


@pytest.mark.parametrize("kind", ["random_forest", "linear"])
def test_intervals_cover_new_rows_as_often_as_asked(kind):
    model, new = model_of(mixed_frame(2_000, 0), {"kind": kind}), mixed_frame(4_000, 0, seed=1)
    low, _, high = bounds(model, new)
    assert 0.88 <= covered(new, low, high).mean() <= 0.93


@pytest.mark.parametrize("spec", [FOREST, {"kind": "linear"}])
def test_intervals_cover_each_fifth_of_a_skewed_target(spec):
    model, new = artifact.load(artifact.dump(model_of(prices(4_000, 0), spec))), prices(6_000, 1)
    low, predicted, high = bounds(model, new)
    fifths = np.array_split(covered(new, low, high)[np.argsort(predicted, stable=True)], 5)
    assert all(0.85 <= fifth.mean() <= 0.95 for fifth in fifths)
    assert ((low >= 0) & (low <= predicted) & (predicted <= high)).all()


def test_an_interval_follows_the_features_and_leans_as_the_errors_do():
    new = prices(2_000, 1)
    low, predicted, high = bounds(model_of(prices(4_000, 0), FOREST), new)
    relative, risky = (high - low) / predicted, new["risky"].to_numpy()
    assert np.median(relative[risky]) > 1.5 * np.median(relative[~risky])
    low, predicted, high = bounds(model_of(prices(4_000, 0), {"kind": "tree", "max_depth": 2}), new)
    assert np.median((high - predicted) / (predicted - low)) > 1.3


def test_intervals_under_time_validation_are_scaled_but_do_not_lean():
    frame = prices(2_000, 0).with_columns(pl.col("y") - 500, day=pl.int_range(2_000) // 10)
    low, predicted, high = bounds(model_of(frame, FOREST, validation={"time": "day"}), frame)
    np.testing.assert_allclose(high - predicted, predicted - low)
    assert np.max(high - low) > 3 * np.min(high - low)


def test_a_rare_class_is_covered_as_often_as_asked():
    def loans(seed):
        frame = mixed_frame(5_000, 0, seed, noise=3)
        return frame.with_columns(y=pl.col("y") > pl.col("y").quantile(0.93))

    model, new = model_of(loans(0), {"kind": "linear"}), loans(1)
    sets = label_sets(model, answers(model, new).outputs, 0.9)
    assert 0.85 <= sets[new["y"].to_numpy(), 1].mean() <= 0.95
    assert sets[:, 1].mean() < 0.8


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        (np.arange(-9.0, 10), [92, 108]),
        (np.arange(1.0, 20), [100, 116]),
        (np.arange(-19.0, 0), [84, 100]),
        (np.arange(-1.0, 3), [93, 107]),
    ],
    ids=["centred", "all above", "all below", "too few"],
)
def test_the_sides_share_the_misses_and_hold_the_prediction(line, errors, expected):
    model = replace(line, held_out_errors=np.full(9, 7.0), error_groups=ErrorGroups((errors,)))
    assert intervals(model, ROW, np.array([[100.0]]), 0.8).tolist() == [expected]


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
    found = intervals(model, ROW, np.array([[100.0]]), level)
    assert found.tolist() == [[100 - radius, 100 + radius]]


@pytest.mark.parametrize(
    ("errors", "advice"), [(8, r"at least 9 .* at most 0\.8888"), (0, "other than 'none'")]
)
def test_too_few_errors_are_refused_with_the_fix(line, errors, advice):
    with pytest.raises(TuttiError, match=advice):
        intervals(replace(line, held_out_errors=np.ones(errors)), ROW, np.zeros((1, 1)), 0.9)


def test_a_detector_has_no_label_sets():
    model = model_of(mixed_frame(), {"kind": "isolation_forest"}, target=None)
    with pytest.raises(TuttiError, match="detects anomalies"):
        label_sets(model, np.full((1, 2), 0.5), 0.9)
