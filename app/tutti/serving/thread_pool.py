"""Threads for predictions, shared so that no one model or client can occupy them all."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from typing import TypeVar

from tutti.inference import budget
from tutti.serving.request import RequestContext
from tutti.serving.semaphores import KeyedSemaphores

T = TypeVar("T")

MODELS_AT_ONCE = 4
"""How many models one client may keep fully busy. That takes half of a pool's threads."""


class FairThreadPool:
    """Runs `concurrency` requests at a time for each client and model. Only those share a queue.

    There are more threads than processors, so that the operating system shares those out.
    """

    def __init__(self, name: str, concurrency: int) -> None:
        self._threads = ThreadPoolExecutor(2 * MODELS_AT_ONCE * concurrency, name)
        self._per_model = KeyedSemaphores(concurrency)
        self._per_client = KeyedSemaphores(MODELS_AT_ONCE * concurrency)

    async def run(self, request: RequestContext, model: str, work: Callable[[], T]) -> T:
        """Run `work` on a thread, under the request's budget, and return its result."""
        async with self._per_model[request.client, model], self._per_client[request.client]:
            request.check()
            context = Context()
            context.run(budget.current.set, request)
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, context.run, work)
