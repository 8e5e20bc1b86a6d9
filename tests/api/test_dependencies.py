"""What routes wait for before they run."""

import asyncio
from contextlib import asynccontextmanager

from tutti.api.dependencies import task_slot
from tutti.api.messages import RawRequest
from tutti.serving.memory import MemoryPool
from tutti.serving.request import Peer


def test_one_clients_tasks_leave_child_processes_to_the_others():
    memory, running, finish = MemoryPool(0), [], asyncio.Event()

    async def work(client):
        async with asynccontextmanager(task_slot)(RawRequest(memory, Peer(client), b"", {}, None)):
            running.append(client)
            await finish.wait()

    async def crowd():
        tasks = [asyncio.create_task(work(client)) for client in "a" * 10 + "b"]
        await asyncio.sleep(0)
        assert running == ["a", "a", "b"]
        finish.set()
        await asyncio.gather(*tasks)
        assert len(running) == len(tasks)

    asyncio.run(crowd())
