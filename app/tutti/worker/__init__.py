"""The worker, which runs jobs: a light supervisor holds the lease, and its child does the work."""

from tutti.worker.main import run

__all__ = ["run"]
