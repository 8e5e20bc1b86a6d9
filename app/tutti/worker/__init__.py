"""Runs jobs. A light supervisor holds the lease, and a child that can be killed does the work."""

from tutti.worker.main import run

__all__ = ["run"]
