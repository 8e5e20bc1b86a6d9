"""Keep the long-lived children of `tutti serve` running, and never leave one behind."""

import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from time import monotonic, sleep
from typing import Self

from tutti.errors import TuttiError
from tutti.processes.child import on_parent_exit

Target = Callable[[], None]

POLL_SECONDS = 0.1
STARTUP_SECONDS = 10.0
MAX_BACKOFF_SECONDS = 5.0
MARGIN_SECONDS = 5.0

log = logging.getLogger(__name__)
_spawn = multiprocessing.get_context("spawn")


@dataclass
class _Supervised:
    role: str
    target: Target
    process: BaseProcess
    started_at: float
    backoff: float = 0.0
    """How long its replacement waits. It grows while children keep failing by themselves."""
    ended_at: float | None = None


class ProcessSupervisor:
    """Starts child processes, restarts any that end, and stops them all as its block ends."""

    def __init__(self, shutdown_seconds: float) -> None:
        self._grace = shutdown_seconds + MARGIN_SECONDS
        self._children: list[_Supervised] = []
        self._signals = 0

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *_: object) -> None:
        """Send SIGTERM, then SIGKILL after the grace period or at a second Ctrl+C."""
        processes = [child.process for child in self._children]
        for process in processes:
            process.terminate()
        deadline = monotonic() + self._grace
        while self._signals < 2 and monotonic() < deadline:
            if not (alive := [process.sentinel for process in processes if process.is_alive()]):
                break
            wait(alive, POLL_SECONDS)
        for process in processes:
            process.kill()
            process.join()

    def start(self, role: str, target: Target) -> None:
        """Run `target` in a new process. `role` names it in logs."""
        self._children.append(_launch(role, target))

    def watch(self) -> None:
        """Restart children that end, until SIGINT or SIGTERM arrives."""
        while not self._signals:
            self._children = [_restart_if_ended(child) for child in self._children]
            sleep(POLL_SECONDS)

    def _on_signal(self, number: int, _: object) -> None:
        self._signals = self._signals + 1 if number == signal.SIGINT else max(1, self._signals)


def _launch(role: str, target: Target, backoff: float = 0.0) -> _Supervised:
    process = _spawn.Process(target=_run_child, args=(target,), name=f"tutti-{role}")
    process.start()
    return _Supervised(role, target, process, monotonic(), backoff)


def _restart_if_ended(child: _Supervised) -> _Supervised:
    """Return the child, or its replacement once it has ended and its backoff has passed."""
    status = child.process.exitcode
    if status is None:
        return child
    if child.ended_at is None:
        child.ended_at = monotonic()
        failed_early = status > 0 and child.ended_at - child.started_at < STARTUP_SECONDS
        child.backoff = min(MAX_BACKOFF_SECONDS, 2 * child.backoff + 0.25) if failed_early else 0.0
        fields = {"role": child.role, "child": child.process.pid, "status": status}
        log.warning("process ended", extra=fields)
    if monotonic() < child.ended_at + child.backoff:
        return child
    child.process.close()
    return _launch(child.role, child.target, child.backoff)


def _run_child(target: Target) -> None:
    # A terminal sends Ctrl+C to the whole group. The supervisor passes it on as SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if parent := multiprocessing.parent_process():
        on_parent_exit(parent.sentinel, lambda: os.kill(os.getpid(), signal.SIGTERM))
    try:
        target()
    except TuttiError as error:
        log.error("process failed", extra={"code": error.code.slug, "detail": error.detail})
        sys.exit(1)
