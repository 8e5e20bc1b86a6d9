"""One child process: the parent's handle on it, and the child's end of their pipe."""

import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import psutil

from tutti import cgroups

NICENESS = 10
"""How far below serving a child's work is scheduled."""


class ChildDiedError(Exception):
    """The child process has ended, or has closed its pipe."""


@dataclass(frozen=True)
class ExceptionReport:
    """An exception for the log. Its message is left out, since that may hold a cell's value."""

    exception: str
    stack: str

    @classmethod
    def of(cls, error: BaseException) -> "ExceptionReport":
        """Describe `error` by its type and its traceback."""
        return cls(type(error).__qualname__, "".join(traceback.format_tb(error.__traceback__)))


class ChildProcess:
    """Runs `module` in a fresh interpreter, as a fork would inherit locks and connections."""

    def __init__(self, module: str) -> None:
        self._pipe, child_end = Pipe()
        with child_end:
            # Nothing is written to its input. That closes when this process dies, however it dies.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(child_end.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[child_end.fileno()],
            )
        self.pid = self._process.pid
        self._stats = psutil.Process(self.pid)

    def send(self, message: object) -> None:
        """Send a message, waiting while the pipe is full."""
        try:
            self._pipe.send(message)
        except OSError as error:
            raise ChildDiedError from error

    def receive(self, seconds: float) -> Any:
        """Return the next message, or None if none begins to arrive within `seconds`."""
        try:
            return self._pipe.recv() if self._pipe.poll(seconds) else None
        except (EOFError, OSError) as error:
            raise ChildDiedError from error

    def memory(self, *, libraries: bool = True) -> int:
        """Return its resident bytes. On Linux, the pages of `libraries` can be left out."""
        try:
            info = self._stats.memory_info()
        except psutil.NoSuchProcess as error:
            raise ChildDiedError from error
        return info.rss - (0 if libraries else getattr(info, "shared", 0))

    def exit_status(self) -> int | None:
        """Return None while it runs; then its exit code, or minus the signal that ended it."""
        return self._process.poll()

    def kill(self) -> None:
        """End the process, and wait until it is gone."""
        with self._pipe, self._process:
            self._process.kill()


def connect_to_parent() -> "Connection[Any, Any]":
    """Return the child's end of the pipe, and see to it that the child ends when its parent does.

    Call it before any slow import.
    """
    # A signal to the whole process group is for the parent to act on, which may finish work first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    on_parent_exit(sys.stdin.fileno(), lambda: os._exit(0))
    return Connection(int(sys.argv[1]))


def on_parent_exit(sentinel: int, action: Callable[[], object]) -> None:
    """Call `action` in a thread once `sentinel`, a pipe that the parent holds open, closes."""

    def watch() -> None:
        wait([sentinel])
        action()

    threading.Thread(target=watch, name="parent", daemon=True).start()


def available_memory(root: Path = cgroups.ROOT) -> int:
    """Return the bytes that the machine has, or that the control groups allow if that is less."""
    return int(min(psutil.virtual_memory().total, cgroups.memory_limit(root)))
