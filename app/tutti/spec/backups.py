"""Backups."""

from pydantic import Field

from tutti.spec.base import Response


class Summary(Response):
    """What a backup holds."""

    datasets: int
    models: int
    versions: int
    jobs: int
    bytes: int
    left_out: list[str] = Field(
        default_factory=list, description="The datasets and versions whose files it lacks."
    )
