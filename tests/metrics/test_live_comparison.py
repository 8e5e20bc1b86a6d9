import numpy as np
import pytest
from scipy import stats

from tests.support.homes import artifact
from tutti.metrics.live.comparison import compare
from tutti.metrics.live.join import ScoredRows
from tutti.model.artifact import load
from tutti.model.node import Decision


@pytest.fixture(scope="module")
def card():
    regression = {"task": "regression", "classes": None, "positive": None, "metric": "mae"}
    return load(artifact()).card.model_copy(update=regression)


def with_errors(errors, positions):
    decision = Decision(errors[:, None], np.zeros(len(errors), np.int64))
    return ScoredRows(positions, positions, np.zeros(len(errors)), decision)


@pytest.mark.parametrize("paired", [True, False])
def test_the_interval_is_a_t_test_s_and_covers_the_true_difference(card, paired):
    random, even = np.random.default_rng(0), 2 * np.arange(300)
    covered, widths = [], []
    for _ in range(100):
        old, other = 1 + random.exponential(size=(2, 300))
        new = (old if paired else other) + random.normal(-0.1, 0.1, 300)
        found = compare(with_errors(new, even + (not paired)), with_errors(old, even), 1, card)
        assert found.paired is paired
        low, high = (stats.ttest_rel if paired else stats.ttest_ind)(old, new).confidence_interval()
        covered.append(found.improvement_low < 0.1 < found.improvement_high)
        widths.append((found.improvement_high - found.improvement_low) / (high - low))
    assert np.mean(covered) >= 0.9
    assert np.mean(widths) == pytest.approx(1, abs=0.08)


def test_versions_that_served_at_different_times_are_not_compared(card):
    errors, early = np.ones(100), np.arange(100)
    assert compare(with_errors(errors, early + 100), with_errors(errors, early), 1, card) is None
