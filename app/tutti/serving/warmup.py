"""Load the Numba kernels at start, without keeping the compiler's memory."""

import asyncio
import logging

from tutti.model.kinds import compile_kernels
from tutti.processes.compiling import compiling_child, load_cached

POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


async def warm_kernels() -> None:
    """Load every serving kernel, compiling any that Numba's cache lacks in a child process.

    Compiling here would add half again to this process's memory for good.
    """
    if await asyncio.to_thread(load_cached, compile_kernels):
        return
    log.info("compiling kernels, which only the first start has to")
    with compiling_child([compile_kernels]) as child:
        while child.exit_status() is None:
            await asyncio.sleep(POLL_SECONDS)
    await asyncio.to_thread(compile_kernels)
