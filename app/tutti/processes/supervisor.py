"""Keep child processes running until told to stop, and never leave one behind."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from time import monotonic, sleep
from typing import Self

from tutti.errors import TuttiError

Target = Callable[[], None]

TICK_SECONDS = 0.1
SETTLED_SECONDS = 10.0
LONGEST_DELAY_SECONDS = 5.0
MARGIN_SECONDS = 5.0

log = logging.getLogger(__name__)
_spawn = multiprocessing.get_context("spawn")


@dataclass
class _Supervised:
    role: str
    target: Target
    process: BaseProcess
    started_at: float
    delay: float = 0.0
    """How long its replacement waits. It grows while children keep failing by themselves."""
    ended_at: float | None = None


class ProcessSupervisor:
    def __init__(self, shutdown_seconds: float) -> None:
        self._grace = shutdown_seconds + MARGIN_SECONDS
        self._children: list[_Supervised] = []
        self._signals = 0

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *_: object) -> None:
        """Ask first. Insist after the grace period, or at a second Ctrl+C."""
        processes = [child.process for child in self._children]
        for process in processes:
            process.terminate()
        deadline = monotonic() + self._grace
        while self._signals < 2 and monotonic() < deadline:
            if not (alive := [process.sentinel for process in processes if process.is_alive()]):
                break
            wait(alive, TICK_SECONDS)
        for process in processes:
            process.kill()
            process.join()

    def start(self, role: str, target: Target) -> None:
        self._children.append(_launch(role, target))

    def watch(self) -> None:
        while not self._signals:
            self._children = [_tended(child) for child in self._children]
            sleep(TICK_SECONDS)

    def _on_signal(self, number: int, _: object) -> None:
        self._signals = self._signals + 1 if number == signal.SIGINT else max(1, self._signals)


def _launch(role: str, target: Target, delay: float = 0.0) -> _Supervised:
    process = _spawn.Process(target=_live, args=(target,), name=f"tutti-{role}")
    process.start()
    return _Supervised(role, target, process, monotonic(), delay)


def _tended(child: _Supervised) -> _Supervised:
    status = child.process.exitcode
    if status is None:
        return child
    if child.ended_at is None:
        child.ended_at = monotonic()
        failed_early = status > 0 and child.ended_at - child.started_at < SETTLED_SECONDS
        child.delay = min(LONGEST_DELAY_SECONDS, 2 * child.delay + 0.25) if failed_early else 0.0
        fields = {"role": child.role, "child": child.process.pid, "status": status}
        log.warning("process ended", extra=fields)
    if monotonic() < child.ended_at + child.delay:
        return child
    child.process.close()
    return _launch(child.role, child.target, child.delay)


def _live(target: Target) -> None:
    # A terminal sends Ctrl+C to the whole group. The supervisor passes it on as SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, name="orphan", daemon=True).start()
    try:
        target()
    except TuttiError as error:
        log.error("process failed", extra={"code": error.code.slug, "detail": error.detail})
        sys.exit(1)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
