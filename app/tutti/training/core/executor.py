"""Where member and fold fits run: a pool of threads, or any other executor."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


def _as_it_is(value: object) -> object:
    return value


@dataclass(frozen=True)
class FitExecutor:
    pool: Executor
    concurrency: int
    """How many fits run at once."""
    threads: int
    """How many threads this process may use itself."""
    broadcast: Callable[[Any], Any] = _as_it_is
    """Gives what is submitted in a large value's place, so that a cluster receives it once."""


@contextmanager
def thread_executor(threads: int) -> Iterator[FitExecutor]:
    pool = ThreadPoolExecutor(threads, "fit")
    try:
        yield FitExecutor(pool, threads, threads)
    finally:
        pool.shutdown(cancel_futures=True)
