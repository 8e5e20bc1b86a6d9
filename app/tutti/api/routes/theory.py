"""Arithmetic about ensembles that needs no data."""

from tutti.api.routing import role, strict_router
from tutti.metrics import jury
from tutti.schemas.jury import VoteProbabilities, VoteRequest

router = strict_router("/v1/theory", "Theory")


@router.post("/vote", openapi_extra=role("predict"))
def vote_odds(request: VoteRequest) -> VoteProbabilities:
    """Compute how often a majority of independent voters is wrong."""
    return jury.vote_probabilities(request.error_rates)
