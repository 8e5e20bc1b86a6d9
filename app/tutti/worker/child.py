"""The supervisor's handle on the process that runs jobs, and what the two tell each other."""

import subprocess
import sys
import traceback
from dataclasses import dataclass
from multiprocessing import Pipe

import psutil

from tutti.errors import TuttiError
from tutti.services.queue import Claim
from tutti.settings import Settings
from tutti.spec.card import Progress


@dataclass(frozen=True)
class Idle:
    """The child is warm, or has finished its job: without `error`, it has stored the result."""

    error: TuttiError | None = None


@dataclass(frozen=True)
class Trouble:
    """An exception for the log. Its message is left out, since that may hold a cell's value."""

    exception: str
    stack: str

    @classmethod
    def of(cls, error: BaseException) -> "Trouble":
        return cls(type(error).__qualname__, "".join(traceback.format_tb(error.__traceback__)))


Message = Idle | Progress | Trouble


class ChildDiedError(Exception):
    pass


class Child:
    """A fresh interpreter, never a fork: a fork would inherit locks and database connections."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            # Nothing is written to its input. That closes when this process dies, however it dies.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "tutti.worker.runner", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )
        self.pid = self._process.pid
        self._state = psutil.Process(self.pid)

    def send(self, message: Settings | Claim) -> None:
        try:
            self._pipe.send(message)
        except OSError as error:
            raise ChildDiedError from error

    def receive(self, seconds: float) -> Message | None:
        try:
            message: Message | None = self._pipe.recv() if self._pipe.poll(seconds) else None
        except (EOFError, OSError) as error:
            raise ChildDiedError from error
        return message

    def memory(self) -> int:
        try:
            return self._state.memory_info().rss
        except psutil.NoSuchProcess as error:
            raise ChildDiedError from error

    def kill(self) -> None:
        with self._pipe, self._process:
            self._process.kill()
