"""What a vote among independent members would get wrong."""

from typing import Annotated

from pydantic import Field

from tutti.spec.base import Request, Response


class VoteRequest(Request):
    error_rates: list[Annotated[float, Field(ge=0, le=1)]] = Field(
        min_length=1,
        max_length=10_000,
        description="Each voter's chance of being wrong.",
        examples=[[0.3, 0.25, 0.3, 0.4, 0.25, 0.35]],
    )


class VoteProbabilities(Response):
    majority_error: float = Field(description="The chance that more than half are wrong.")
    tie: float = Field(description="The chance that exactly half are wrong.")
    all_wrong: float
    wrong_votes: list[float] = Field(description="The chance that exactly 0, 1, 2... are wrong.")
