"""Backups."""

from tutti.spec.base import Response


class Summary(Response):
    """What a backup holds."""

    datasets: int
    models: int
    versions: int
    jobs: int
    bytes: int
