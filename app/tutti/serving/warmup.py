"""Load the Numba kernels at start, without keeping the compiler's memory."""

import asyncio
import logging
import sys
import threading
from contextlib import suppress

from numba.core import event

from tutti.model.kinds import compile_kernels

log = logging.getLogger(__name__)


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


async def warm_kernels() -> None:
    """Load every serving kernel, compiling any that Numba's cache lacks in a child process.

    Compiling here would add half again to this process's memory for good.
    """
    with suppress(_NotCachedError):
        return await asyncio.to_thread(_load_cached)
    log.info("compiling kernels, which only the first start has to")
    script = f"from {compile_kernels.__module__} import compile_kernels; compile_kernels()"
    compiler = await asyncio.create_subprocess_exec(sys.executable, "-P", "-c", script)
    try:
        await compiler.wait()
    except asyncio.CancelledError:
        compiler.kill()
        raise
    return await asyncio.to_thread(compile_kernels)


def _load_cached() -> None:
    with event.install_listener("numba:compile", _AbortOnCompile()):
        compile_kernels()
