"""A version's report."""

from tutti.spec.base import Response


class Report(Response):
    findings: list[str]
