"""What a serving process does beside its requests: warm up, poll, and store traffic and logs."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from time import monotonic

from tutti.serving.dispatcher import Dispatcher
from tutti.serving.warmup import warm_kernels

POLL_SECONDS = 0.25
FLUSH_SECONDS = 0.5
LOG_SECONDS = 1.0
TIDY_SECONDS = 30.0
PRELOAD_SECONDS = 0.5

log = logging.getLogger(__name__)


@asynccontextmanager
async def background_tasks(dispatcher: Dispatcher) -> AsyncIterator[None]:
    """Run the background tasks during the block, and store the last traffic and rows at its end."""
    flush_due = partial(dispatcher.recorder.flush, everything=False)
    tasks = [
        asyncio.create_task(_warm_up(dispatcher)),
        asyncio.create_task(_repeat(dispatcher.registry.poll, POLL_SECONDS, rest=0)),
        asyncio.create_task(_repeat(flush_due, FLUSH_SECONDS, rest=10)),
        asyncio.create_task(_repeat(dispatcher.logger.flush, LOG_SECONDS, rest=0)),
        asyncio.create_task(_repeat(dispatcher.logger.tidy, TIDY_SECONDS, rest=0)),
    ]
    yield
    await dispatcher.logger.flush()
    await dispatcher.recorder.flush()
    for task in tasks:
        task.cancel()


async def _warm_up(dispatcher: Dispatcher) -> None:
    await warm_kernels()
    preloading = asyncio.create_task(dispatcher.registry.preload())
    await asyncio.wait([preloading], timeout=PRELOAD_SECONDS)
    # What exists now lives as long as the process, so the collector need never look at it again.
    gc.freeze()
    dispatcher.ready = True
    log.info("ready")
    dispatcher.services.pool.warm()
    await preloading


async def _repeat(work: Callable[[], Awaitable[None]], seconds: float, rest: float) -> None:
    """After slow work, wait `rest` times as long as it took, so that it never crowds requests."""
    while True:
        started = monotonic()
        try:
            await work()
        except Exception:
            log.exception("background work failed")
        await asyncio.sleep(max(seconds, min(10, rest * (monotonic() - started))))
