"""Where member and fold fits run: a pool of threads, or any other executor."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class FitExecutor:
    """A `concurrent.futures` executor, with what callers need to know to keep it busy."""

    pool: Executor
    concurrency: int
    """How many fits run at once."""
    threads: int
    """How many threads this process may use itself."""
    broadcast: Callable[[Any], Any] = lambda value: value
    """Returns a handle to submit in a large value's place, so that a cluster receives it once."""

    @property
    def is_cluster(self) -> bool:
        """Whether fits run in other processes, and so share no memory with this one."""
        return not isinstance(self.pool, ThreadPoolExecutor)


@contextmanager
def thread_executor(threads: int) -> Iterator[FitExecutor]:
    """Open an executor on `threads` threads. Leaving cancels the fits that have not started."""
    pool = ThreadPoolExecutor(threads, "fit")
    try:
        yield FitExecutor(pool, threads, threads)
    finally:
        pool.shutdown(cancel_futures=True)
