"""The child process: warm up, then run each job that the supervisor sends."""

import gc
import os
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from tutti.processes.child import NICENESS, connect_to_parent
from tutti.schemas.card import Progress
from tutti.services.queue import Claim
from tutti.worker.messages import Idle, Message
from tutti.worker.retries import retry_on_outage

PROGRESS_STEP = 0.005


class Reporter:
    """Sends messages to the supervisor, from any thread."""

    def __init__(self, pipe: "Connection[Message, Any]") -> None:
        self._pipe = pipe
        self._lock = threading.Lock()
        self._last: Progress | None = None

    def send(self, message: Message) -> None:
        """Send a message, unless it is progress that has hardly changed."""
        with self._lock:
            if not isinstance(message, Progress):
                self._last = None
            elif self._has_changed(message):
                self._last = message
            else:
                return
            self._pipe.send(message)

    def _has_changed(self, progress: Progress) -> bool:
        last = self._last
        return (
            last is None
            or progress.share >= last.share + PROGRESS_STEP
            or (progress.stage, progress.leaderboard) != (last.stage, last.leaderboard)
        )


def main() -> None:
    """Warm up, then answer each claim with `Idle` once its job has ended."""
    pipe = connect_to_parent()
    reporter = Reporter(pipe)

    # These take seconds to import, and must not do so before the lines above have run.
    from tutti.services import open_services
    from tutti.worker import warmup
    from tutti.worker.jobs import context, dispatch

    settings = pipe.recv()
    warmup.load_kernels(settings)
    # Threads inherit this, and none that does a job's work has started yet.
    os.nice(NICENESS)
    warmup.train_tiny_model()
    services = retry_on_outage(open_services, settings)
    gc.freeze()

    reporter.send(Idle())
    while True:
        claim: Claim = pipe.recv()
        error = dispatch.run_job(context.JobContext(claim, services, reporter.send, time.time()))
        gc.collect()
        reporter.send(Idle(error))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):  # The supervisor is gone.
        main()
