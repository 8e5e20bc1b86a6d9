"""Threads for predictions, shared so that no one model or client can occupy them all."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from typing import TypeVar
from weakref import WeakValueDictionary

from tutti.api.messages import RawRequest
from tutti.inference import budget

T = TypeVar("T")

MODELS_AT_ONCE = 4
"""How many models one client may keep fully busy. That takes half of a lane's threads."""


class FairThreadPool:
    """Runs `width` requests at a time for each client and model. Only those queue together.

    There are more threads than processors, so that the operating system shares those out.
    """

    def __init__(self, name: str, width: int) -> None:
        self._width = width
        self._threads = ThreadPoolExecutor(2 * MODELS_AT_ONCE * width, name)
        self._turns: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    async def run(self, call: RawRequest, model: str, work: Callable[[], T]) -> T:
        """Return what `work` does on a thread, under the budget of `call`."""
        client = call.client
        async with (
            self._turn((client, model), self._width),
            self._turn(client, MODELS_AT_ONCE * self._width),
        ):
            call.check()
            context = Context()
            context.run(budget.current.set, call)
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, context.run, work)

    def _turn(self, key: Hashable, most: int) -> asyncio.Semaphore:
        return self._turns.setdefault(key, asyncio.Semaphore(most))
