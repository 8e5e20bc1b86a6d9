"""Fill the kernel cache on several cores, with no kernel compiled twice.

Numba compiles on one thread at a time, so the work is shared between processes. The unit is a
warm-up: a function that calls a group of kernels. Whoever runs one holds a lock on its name, and
the others, in this service or another, then find its kernels in the cache.
"""

import fcntl
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from numba.core import event

from tutti.jit import private_folder
from tutti.processes.child import ChildDiedError, ChildProcess, connect_to_parent

WarmUp = Callable[[], None]


class _NotCachedError(Exception):
    pass


class _AbortOnCompile(event.Listener):  # type: ignore[misc]
    """Stops its own thread at the first kernel that the cache lacks."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, _: object) -> None:
        if threading.get_ident() == self._thread:
            raise _NotCachedError

    def on_end(self, _: object) -> None:
        pass


def load_cached(warm_up: WarmUp) -> bool:
    """Run a warm-up unless it has to compile, and return whether it ran to its end."""
    with suppress(_NotCachedError), event.install_listener("numba:compile", _AbortOnCompile()):
        warm_up()
        return True
    return False


def compile_all(warm_ups: Sequence[WarmUp]) -> None:
    """Run every warm-up. Those that another process is running are left until it has ended them."""
    taken = [warm_up for warm_up in warm_ups if not _run_locked(warm_up, wait=False)]
    for warm_up in taken:
        _run_locked(warm_up, wait=True)


@contextmanager
def compiling_child(warm_ups: Sequence[WarmUp]) -> Iterator[ChildProcess]:
    """Run `compile_all` in a child process, which is killed if it outlasts the block."""
    child = ChildProcess(__name__)
    try:
        with suppress(ChildDiedError):  # What it leaves undone, the caller compiles.
            child.send(warm_ups)
        yield child
    finally:
        child.kill()


def _run_locked(warm_up: WarmUp, *, wait: bool) -> bool:
    with Path(private_folder(), f"{warm_up.__name__}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        warm_up()
        return True


if __name__ == "__main__":
    with suppress(EOFError):  # The parent is gone.
        compile_all(connect_to_parent().recv())
