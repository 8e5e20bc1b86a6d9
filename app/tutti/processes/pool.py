"""A pool of warm child processes that call functions under a memory limit.

`ProcessPoolExecutor` can neither stop one task nor survive the death of one child.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic
from typing import Any, TypeVar, cast

from tutti.errors import Code, TuttiError
from tutti.processes.child import NICENESS, ChildDiedError, ChildProcess, available_memory
from tutti.processes.failures import child_died, out_of_memory, task_failed
from tutti.settings import MIB

T = TypeVar("T")

MAX_CHILDREN = 8
POLL_SECONDS = 0.01
WAIT_SECONDS = 0.25
"""How long a task waits for a busy child before another is started, which takes far longer."""
IDLE_SECONDS = 2.0
"""After this long without a task, a child that is spare or has grown is let go."""
SMALL_BYTES = 64 * MIB
"""As much as the first few small tasks add to a child, in threads and late imports."""

_abandoned: ContextVar[Callable[[], bool | None]] = ContextVar("abandoned", default=lambda: False)


def default_memory() -> int:
    """Return half of what the machine or the control groups allow."""
    return available_memory() // 2


@contextmanager
def stop_when(abandoned: Callable[[], bool | None]) -> Iterator[None]:
    """Stop any task run in this block's context once `abandoned()` is true, or raises."""
    token = _abandoned.set(abandoned)
    try:
        yield
    finally:
        _abandoned.reset(token)


class InlinePool:
    """Calls functions directly, for a process that serves nobody meanwhile."""

    def run(self, task: Callable[[], T], memory: int | None = None) -> T:
        """Return what `task` returns."""
        return task()

    def warm(self) -> None:
        """Prepare for the first task."""

    def close(self) -> None:
        """Release what is held."""


class _PoolChild(ChildProcess):
    """A child, with what the pool knows of it. Sizes are in bytes."""

    def __init__(self, modules: Sequence[str], import_niceness: int) -> None:
        super().__init__("tutti.processes.runner")
        self.ready_size: int | None = None
        self.grown = 0
        self.used_at = monotonic()
        with suppress(ChildDiedError):  # Whoever waits for it finds that out.
            self.send((modules, import_niceness))

    def await_ready(self, seconds: float) -> bool:
        if self.ready_size is None and self.receive(seconds):
            self.ready_size = self.memory(libraries=False)
        return self.ready_size is not None

    def measure(self) -> int:
        self.grown = self.memory(libraries=False) - (self.ready_size or 0)
        return self.grown


class _EvictedError(Exception):
    """The task has to make room for older ones."""


class ProcessPool(InlinePool):
    """Calls functions in children that have imported `modules`, and may grow by `memory` in all."""

    def __init__(self, modules: Sequence[str], memory: int) -> None:
        self._modules = modules
        self._memory = memory
        self._changed = threading.Condition()
        self._idle: list[_PoolChild] = []
        self._busy: list[_PoolChild] = []
        """The oldest task comes first."""
        self._closed = threading.Event()

    def warm(self) -> None:
        """Start one child, and from now on keep one ready."""
        with self._changed:
            self._idle.append(self._start_child())
        threading.Thread(target=self._maintain, name="pool", daemon=True).start()

    def run(self, task: Callable[[], T], memory: int | None = None) -> T:
        """Return what `task` returns in a child, or raise its `TuttiError`. This blocks.

        The task and its result are pickled, so it is a `partial` of a module's function. It may be
        killed at any point and run again, so it writes nothing but scratch files. `memory` is a
        lower limit for this task alone.
        """
        while True:
            child = self._acquire()
            try:
                result, failure = self._watch(child, task, memory)
            except _EvictedError:
                self._discard(child)
                self._await_large_tasks()
                continue
            except BaseException as error:
                self._discard(child)
                if isinstance(error, ChildDiedError):
                    raise child_died(child) from None
                raise
            self._release(child)
            if failure is not None:
                raise task_failed(failure)
            return cast(T, result)

    def close(self) -> None:
        """End every child. Tasks that are running fail."""
        self._closed.set()
        with self._changed:
            idle, self._idle = self._idle, []
        for child in idle:
            child.kill()

    def _start_child(self) -> _PoolChild:
        # Every task waits for the only child, which a busy machine would take minutes to start.
        return _PoolChild(self._modules, import_niceness=NICENESS if self._busy else 0)

    def _acquire(self) -> _PoolChild:
        start_another_at = monotonic() + WAIT_SECONDS
        with self._changed:
            while True:
                self._raise_if_stopped()
                self._reap()
                if self._idle:
                    child = self._idle.pop()
                    break
                if not self._busy or (
                    len(self._busy) < MAX_CHILDREN and monotonic() > start_another_at
                ):
                    child = self._start_child()
                    break
                self._changed.wait(WAIT_SECONDS / 4)
            self._busy.append(child)
        return child

    def _watch(self, child: _PoolChild, task: Callable[[], object], memory: int | None) -> Any:
        while not child.await_ready(POLL_SECONDS):
            self._raise_if_stopped()
        before = child.measure()
        limit = min(self._memory, memory or self._memory)
        child.send(task)
        while (reply := child.receive(POLL_SECONDS)) is None:
            self._raise_if_stopped()
            if child.measure() - before > limit:
                raise out_of_memory(f"the limit of {limit // MIB:,} MiB", limit == self._memory)
            if self._must_evict(child):
                raise _EvictedError
        return reply

    def _must_evict(self, child: _PoolChild) -> bool:
        """Return whether tasks pass the limit together, and this is the newest large one."""
        with self._changed:
            large = self._large()
            total = sum(each.grown for each in self._busy)
        return total > self._memory and len(large) > 1 and child is large[-1]

    def _await_large_tasks(self) -> None:
        with self._changed:
            older = set(self._large())
            while older.intersection(self._large()):
                self._raise_if_stopped()
                self._changed.wait(WAIT_SECONDS)

    def _large(self) -> list[_PoolChild]:
        return [child for child in self._busy if child.grown > self._memory // MAX_CHILDREN]

    def _raise_if_stopped(self) -> None:
        if self._closed.is_set() or _abandoned.get()():
            raise TuttiError(Code.UNAVAILABLE, "The work was stopped unfinished. Send it again.")

    def _release(self, child: _PoolChild) -> None:
        """Keep a child for the next task, unless it holds on to too much of the pool's memory."""
        limit = max(SMALL_BYTES, self._memory // MAX_CHILDREN)
        with suppress(ChildDiedError), self._changed:
            if child.measure() < limit and not self._closed.is_set():
                child.used_at = monotonic()
                self._busy.remove(child)
                self._idle.append(child)
                self._changed.notify_all()
                return
        self._discard(child)

    def _discard(self, child: _PoolChild) -> None:
        child.kill()
        with self._changed:
            self._busy.remove(child)
            self._changed.notify_all()

    def _reap(self) -> None:
        for child in [child for child in self._idle if child.exit_status() is not None]:
            self._idle.remove(child)
            child.kill()

    def _maintain(self) -> None:
        while not self._closed.wait(WAIT_SECONDS):
            with self._changed, suppress(ChildDiedError, OSError):
                self._reap()
                for child in self._replenish():
                    self._idle.remove(child)
                    child.kill()

    def _replenish(self) -> list[_PoolChild]:
        """See that a small child is ready or on its way, and return those that it makes spare."""
        long_idle = [child for child in self._idle if monotonic() > child.used_at + IDLE_SECONDS]
        small = [child for child in self._idle if child.grown < SMALL_BYTES]
        if small:
            return [c for c in long_idle if c is not small[-1]] if small[-1].await_ready(0) else []
        if long_idle == self._idle and not self._busy and not self._closed.is_set():
            self._idle.insert(0, self._start_child())
        return []
