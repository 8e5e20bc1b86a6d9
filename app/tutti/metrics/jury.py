"""The jury theorem, for voters of unequal skill."""

from collections.abc import Iterable

import numpy as np

from tutti.schemas.jury import VoteProbabilities, VoteRequest


def vote(request: VoteRequest) -> VoteProbabilities:
    return vote_odds(request.error_rates)


def vote_odds(error_rates: Iterable[float]) -> VoteProbabilities:
    """The number of wrong votes is Poisson binomial: convolve one voter in at a time."""
    wrong_votes = np.ones(1)
    for rate in error_rates:
        wrong_votes = np.convolve(wrong_votes, (1 - rate, rate))
    half, odd = divmod(len(wrong_votes) - 1, 2)
    return VoteProbabilities(
        majority_error=min(1.0, float(wrong_votes[half + 1 :].sum())),
        tie=0.0 if odd else float(wrong_votes[half]),
        all_wrong=float(wrong_votes[-1]),
        wrong_votes=wrong_votes.tolist(),
    )
