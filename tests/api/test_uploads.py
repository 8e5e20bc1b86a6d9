import asyncio

from tutti.api.allowance import UPLOADS_READ, Allowance
from tutti.api.exchange import Call
from tutti.api.uploads import spooled
from tutti.services import open_services
from tutti.settings import Settings


def test_uploads_take_turns_to_be_read(tmp_path):
    services, allowance = open_services(Settings(home=tmp_path)), Allowance(0)
    reading = []

    async def receive():
        return {"type": "http.request", "body": b"a,b\n", "more_body": False}

    async def upload():
        async with spooled(Call(b"", {}, receive, allowance), services) as (path, _):
            reading.append(path)
            await asyncio.sleep(0.02)
            together = len(reading)
            reading.remove(path)
        return together

    async def crowd():
        return await asyncio.gather(*(upload() for _ in range(3 * UPLOADS_READ)))

    assert max(asyncio.run(crowd())) <= UPLOADS_READ
    services.close()
