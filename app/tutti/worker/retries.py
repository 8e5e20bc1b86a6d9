"""Calls to the database and the blob store that outlast an outage of either."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from tutti.errors import Code, TuttiError

P = ParamSpec("P")
T = TypeVar("T")

RETRY_SECONDS = 0.5
OUTAGE_SECONDS = 120.0

log = logging.getLogger("tutti.worker")


def retry(call: Callable[[], T], should_retry: Callable[[TuttiError], bool]) -> T:
    """Return what `call` returns, calling it again while it raises errors that `should_retry`."""
    while True:
        try:
            return call()
        except TuttiError as error:
            if not should_retry(error):
                raise
        time.sleep(RETRY_SECONDS)


def retry_on_outage(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `function`, waiting out a restart of storage, which need not cost a job its work."""
    deadline = time.monotonic() + OUTAGE_SECONDS
    return retry(
        lambda: function(*args, **kwargs),
        lambda error: error.code is Code.UNAVAILABLE and time.monotonic() <= deadline,
    )


@contextmanager
def run_periodically(task: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `task` every `seconds` while the block runs, and log the first of a run of failures.

    It has a thread of its own, so that a slow database never stops a supervisor from watching.
    """
    done = threading.Event()

    def repeat() -> None:
        failing = False
        while not done.wait(seconds):
            try:
                task()
                failing = False
            except Exception as error:
                if not failing:
                    log_failure(task.__name__, error)
                failing = True

    threading.Thread(target=repeat, name=task.__name__, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def log_failure(step: str, error: Exception) -> None:
    """Log a failed call to storage: a warning for an expected error, and a stack for any other."""
    if isinstance(error, TuttiError):
        log.warning("storage failed", extra={"step": step, "code": error.code.slug})
    else:
        log.error("storage failed", extra={"step": step}, exc_info=error)
