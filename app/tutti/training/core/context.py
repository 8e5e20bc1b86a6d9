"""How a fit runs: its seed, deadline, threads, executor and progress callbacks."""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from tutti.schemas.card import MemberScore
from tutti.training.core.executor import FitExecutor

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class FitContext:
    """Everything that a fit is given besides its spec and its data.

    Of these, only the seed and a deadline that is reached can change the model.
    """

    seed: int = 0
    deadline: float = math.inf
    """On the `time.time` clock."""
    threads: int = 1
    executor: FitExecutor | None = None
    """Runs member and fold fits. Fits that it runs get none, since nested submits deadlock."""
    on_progress: Callable[[float], None] | None = None
    """Takes the share of this fit that is done."""
    on_leaderboard: Callable[[list[MemberScore]], None] | None = None
    """Takes the members that a search has ranked so far."""
    wants_out_of_fold: bool = False
    """Asks a method that holds rows out anyway to return its own out-of-fold predictions."""

    @property
    def concurrency(self) -> int:
        """How many of this fit's member or fold fits run at once."""
        return 1 if self.executor is None else self.executor.concurrency

    @property
    def out_of_time(self) -> bool:
        """Whether the deadline has passed."""
        return time.time() >= self.deadline

    def child(self, *, seed: int | None = None, deadline: float | None = None) -> "FitContext":
        """Return the context for a nested fit, without callbacks or `wants_out_of_fold`."""
        return FitContext(
            seed=self.seed if seed is None else seed,
            deadline=self.deadline if deadline is None else deadline,
            threads=self.threads,
            executor=self.executor,
        )

    def without_executor(self, threads: int) -> "FitContext":
        """Return a child that has no executor, and so can run inside one or in another process."""
        return FitContext(seed=self.seed, deadline=self.deadline, threads=threads)

    def with_time_share(self, share: float) -> "FitContext":
        """Return this context with only `share` of the time that is left."""
        now = time.time()
        return replace(self, deadline=now + (self.deadline - now) * share)

    def seeds(self, count: int) -> list[int]:
        """Return `count` seeds derived from this one. A larger count only appends to them."""
        return [int(s) >> 1 for s in np.random.SeedSequence(self.seed).generate_state(count)]

    def map_in_threads(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Apply `work`, which should release the GIL, to each item in this fit's own threads."""
        if self.threads == 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(work, items))

    def report(self, share: float) -> None:
        """Report that `share` of this fit is done."""
        if self.on_progress is not None:
            self.on_progress(share)
