"""The error of a majority vote among independent members (Condorcet's jury theorem)."""

from typing import Annotated

from pydantic import Field

from tutti.spec.base import Request, Response


class VoteRequest(Request):
    """The error rates of independent voters."""

    error_rates: list[Annotated[float, Field(ge=0, le=1)]] = Field(
        min_length=1,
        max_length=10_000,
        description="Each voter's chance of being wrong.",
        examples=[[0.3, 0.25, 0.3, 0.4, 0.25, 0.35]],
    )


class VoteProbabilities(Response):
    """How likely each outcome of the vote is."""

    majority_error: float = Field(description="The chance that more than half are wrong.")
    tie: float = Field(description="The chance that exactly half are wrong.")
    all_wrong: float
    wrong_votes: list[float] = Field(description="The chance that exactly 0, 1, 2... are wrong.")
