"""Let long-running inference notice a cancelled request, and account for its memory.

A server gives each thread the budget of the request that it works for. Where none is set, as in a
batch job or a portable model, nothing is ever refused.
"""

from collections.abc import Iterator
from contextvars import ContextVar
from typing import Protocol

from tutti.arrays import Matrix

SLICE_ROWS = 8192
"""Enough rows to make a switch of threads negligible, and few enough to keep all threads busy."""
SLICE_MICROSECONDS = 1e6


class RequestBudget(Protocol):
    """The time and memory that a server allows one request."""

    def check(self) -> None:
        """Raise if nobody waits for the result any more."""

    def hold(self, size: int) -> None:
        """Count `size` more bytes against the request, and raise if there is no room for them."""


current: ContextVar[RequestBudget | None] = ContextVar("budget", default=None)


def checkpoint() -> None:
    """Raise if the request that this thread works for is abandoned."""
    if (budget := current.get()) is not None:
        budget.check()


def reserve(size: int) -> None:
    """Count `size` bytes against the request that this thread works for."""
    if (budget := current.get()) is not None:
        budget.hold(size)


def slice_rows(latency_us: float) -> int:
    """Return how many rows a model with this one-row latency predicts between two checkpoints."""
    return int(min(SLICE_ROWS, max(16, SLICE_MICROSECONDS / max(latency_us, 1))))


def slices(x: Matrix, step: int) -> Iterator[Matrix]:
    """Yield `step` rows at a time, with a checkpoint before each. No rows give one empty slice."""
    for start in range(0, max(len(x), 1), step):
        checkpoint()
        yield x[start : start + step]
