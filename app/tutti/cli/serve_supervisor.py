"""Keep child processes running until told to stop, and never leave one behind."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from time import monotonic, sleep
from typing import Any, Self

from tutti.errors import Code, TuttiError

Greet = Callable[[Any], None]
Target = Callable[[Greet | None], None]
"""What a child runs. It is given a way to say that it is set up, if anybody waits to hear it."""

TICK_SECONDS = 0.1
SETTLED_SECONDS = 10.0
LONGEST_DELAY_SECONDS = 5.0
MARGIN_SECONDS = 5.0

log = logging.getLogger(__name__)
_spawn = multiprocessing.get_context("spawn")


@dataclass
class Child:
    role: str
    target: Target
    process: BaseProcess
    started_at: float
    delay: float = 0.0
    """How long its replacement waits. It grows while children keep failing by themselves."""
    ended_at: float | None = None


class Supervisor:
    def __init__(self, shutdown_seconds: float) -> None:
        self._grace = shutdown_seconds + MARGIN_SECONDS
        self._children: list[Child] = []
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

    @property
    def stopping(self) -> bool:
        return self._signals > 0

    def start(self, role: str, target: Target) -> None:
        self._children.append(_launch(role, target))

    def start_and_greet(self, role: str, targets: Sequence[Target]) -> Iterator[Any]:
        """What each child says once it is set up. If one cannot be, its reason is raised."""
        lines = []
        for target in targets:
            line, theirs = _spawn.Pipe(duplex=False)
            with theirs:
                self._children.append(_launch(role, target, theirs))
            lines.append(line)
        for line in lines:
            with line:
                while not (line.poll(TICK_SECONDS) or self.stopping):
                    pass
                if self.stopping:
                    return
                yield _greeting(role, line)

    def watch(self) -> None:
        while not self.stopping:
            self._children = [_tended(child) for child in self._children]
            sleep(TICK_SECONDS)

    def _on_signal(self, number: int, _: object) -> None:
        self._signals = self._signals + 1 if number == signal.SIGINT else max(1, self._signals)


def _launch(role: str, target: Target, line: Connection | None = None, delay: float = 0.0) -> Child:
    process = _spawn.Process(target=_live, args=(target, line), name=f"tutti-{role}")
    process.start()
    return Child(role, target, process, monotonic(), delay)


def _greeting(role: str, line: Connection) -> Any:
    try:
        greeting = line.recv()
    except EOFError:
        raise TuttiError(Code.INTERNAL, f"The {role} process ended as it started.") from None
    if isinstance(greeting, TuttiError):
        raise greeting
    return greeting


def _tended(child: Child) -> Child:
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
    return _launch(child.role, child.target, delay=child.delay)


def _live(target: Target, line: Connection | None) -> None:
    # A terminal sends Ctrl+C to the whole group. The supervisor passes it on as SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, name="orphan", daemon=True).start()
    try:
        target(None if line is None else line.send)
    except TuttiError as error:
        if line is None:
            log.error("process failed", extra={"code": error.code.slug, "detail": error.detail})
        else:
            with suppress(OSError):
                line.send(error)
        sys.exit(1)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
