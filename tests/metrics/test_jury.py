import itertools
import math

import pytest
from pydantic import ValidationError
from scipy.stats import binom

from tutti.metrics.jury import vote_probabilities
from tutti.schemas.jury import VoteRequest

UNEQUAL = [0.30, 0.25, 0.30, 0.40, 0.25, 0.35]


def odds(rates):
    return vote_probabilities(VoteRequest(error_rates=rates).error_rates)


def test_equal_voters_follow_the_binomial():
    eleven = odds([0.25] * 11)
    assert round(eleven.majority_error, 4) == 0.0343
    assert eleven.tie == 0
    assert odds([0.49] * 2001).majority_error == pytest.approx(binom.sf(1000, 2001, 0.49))


def test_unequal_voters_match_counting_every_outcome():
    chances = [0.0] * 7
    for wrong in itertools.product([False, True], repeat=6):
        each = (rate if erred else 1 - rate for rate, erred in zip(UNEQUAL, wrong, strict=True))
        chances[sum(wrong)] += math.prod(each)
    found = odds(UNEQUAL)
    assert found.wrong_votes == pytest.approx(chances)
    assert found.majority_error == pytest.approx(sum(chances[4:]))
    assert found.tie == pytest.approx(chances[3])
    assert found.all_wrong == pytest.approx(0.0007875)


def test_certain_voters_give_certain_odds():
    assert odds([0, 1]).tie == 1
    assert odds([1]).majority_error == 1


@pytest.mark.parametrize("rates", [[], [1.5], [-0.1], [math.nan], [0.1] * 10_001])
def test_impossible_rates_are_refused(rates):
    with pytest.raises(ValidationError):
        odds(rates)
