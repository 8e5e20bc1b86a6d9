"""Condorcet's jury theorem, for independent voters with unequal error rates."""

from collections.abc import Iterable

import numpy as np

from tutti.schemas.jury import VoteProbabilities


def vote_probabilities(error_rates: Iterable[float]) -> VoteProbabilities:
    """Return the probabilities that a vote is wrong, tied, or unanimously wrong.

    The number of wrong votes has a Poisson binomial distribution, built by convolving in one voter
    at a time.
    """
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
