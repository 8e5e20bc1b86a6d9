"""One child process: the parent's handle on it, and the child's end of their pipe."""

import os
import signal
import subprocess
import sys
import threading
import traceback
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import psutil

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
    """Runs `module` in a fresh interpreter. A fork would inherit locks and database connections."""

    def __init__(self, module: str) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            # Nothing is written to its input. That closes when this process dies, however it dies.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )
        self.pid = self._process.pid
        self._state = psutil.Process(self.pid)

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
            info = self._state.memory_info()
        except psutil.NoSuchProcess as error:
            raise ChildDiedError from error
        return info.rss - (0 if libraries else getattr(info, "shared", 0))

    def exit_status(self) -> int | None:
        """Return None while it runs; then its exit code, or minus the signal that ended it."""
        return self._process.poll()

    def kill(self) -> None:
        """End it, and wait until it is gone."""
        with self._pipe, self._process:
            self._process.kill()


def connect_to_parent() -> "Connection[Any, Any]":
    """Return the child's end of the pipe, and see to it that the child ends when its parent does.

    Call it before any slow import.
    """
    # A signal to the whole process group is for the parent to act on, which may finish work first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    return Connection(int(sys.argv[1]))


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
