"""Arithmetic about ensembles that needs no data."""

from tutti.api.strict import role, strict_router
from tutti.runtime import theory
from tutti.spec.theory import VoteOdds, VoteRequest

router = strict_router("/v1/theory", "Theory")


@router.post("/vote", openapi_extra=role("predict"))
def vote_odds(request: VoteRequest) -> VoteOdds:
    """How often a majority of independent voters is wrong."""
    return theory.vote(request)
