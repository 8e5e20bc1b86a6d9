import asyncio
import gzip
import io
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.service import customers, ok, refused, serving, wait_until
from tutti.api.messages import RawRequest
from tutti.api.uploads import spooled
from tutti.services import open_services
from tutti.serving.memory import UPLOAD_SLOTS, MemoryPool
from tutti.serving.request import Peer
from tutti.settings import MIB, Settings


@pytest.mark.parametrize(("others", "admitted"), [("b", "aab"), ("bbbc", "aabb")])
def test_one_client_gets_half_of_the_upload_slots(tmp_path, others, admitted):
    services, memory = open_services(Settings(home=tmp_path)), MemoryPool(0)
    reading, finish = [], asyncio.Event()

    async def receive():
        return {"type": "http.request", "body": b"a,b\n", "more_body": False}

    async def upload(client):
        async with spooled(RawRequest(memory, Peer(client), b"", {}, receive), services):
            reading.append(client)
            await finish.wait()

    async def start(clients):
        """Return once each upload is on disk, and has a slot or waits for one."""
        tasks = [asyncio.create_task(upload(client)) for client in clients]
        for _ in range(3):
            await asyncio.to_thread(int)
            await asyncio.sleep(0)
        return tasks

    async def crowd():
        # With one thread, work that is submitted later also ends later.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        tasks = await start("a" * 3 * UPLOAD_SLOTS) + await start(others)
        assert "".join(reading) == admitted
        finish.set()
        await asyncio.gather(*tasks)
        assert len(reading) == len(tasks)

    with closing(services):
        asyncio.run(crowd())


ROW = {"age": 30, "visits": 2.5, "plan": "pro"}
SLOW = gzip.compress(b'{"a": 1}\n' * 8_000_000)
"""Takes seconds to read, and little time to send."""


@pytest.fixture(scope="module")
def capped(tmp_path_factory, service, churn):
    """A service of its own, since these tests kill its children."""
    artifact = service.http.get(f"/v1/models/{churn}/versions/1/artifact").content
    home = tmp_path_factory.mktemp("capped") / "home"
    with serving(home, "--workers", 0, read_memory_bytes=300 * MIB) as running:
        ok(running.http.post("/v1/models/churn/versions", content=artifact), 201)
        yield running


def reader_of_slow(service):
    """Return a function that waits until a child is well into a task."""
    service.upload(customers(10))
    [api] = service.api_processes()
    before = {child: child.cpu_times().user for child in api.children()}
    return lambda: wait_until(lambda: [c for c in before if c.cpu_times().user > before[c] + 0.2])[
        0
    ]


def stored(service):
    datasets = ok(service.http.get("/v1/datasets"))["items"]
    return datasets, list((service.home / "blobs/scratch").iterdir())


def test_a_reader_that_dies_fails_its_upload_and_nothing_else(capped):
    reader, before = reader_of_slow(capped), stored(capped)
    with ThreadPoolExecutor() as threads:
        upload = threads.submit(capped.http.post, "/v1/datasets", content=SLOW)
        reader().kill()
        assert capped.predict("churn", [ROW])["predictions"]
        assert "died" in refused(upload.result(), 503)["detail"]
    assert stored(capped) == before


def test_reading_stops_when_its_client_leaves(capped):
    reader, before = reader_of_slow(capped), stored(capped)
    with socket.create_connection(("127.0.0.1", capped.port)) as connection:
        head = f"POST /v1/datasets HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(SLOW)}"
        connection.sendall(head.encode() + b"\r\n\r\n" + SLOW)
        child = reader()
    wait_until(lambda: not psutil.pid_exists(child.pid))
    wait_until(lambda: stored(capped) == before, seconds=30)


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/models/churn/predict"])
def test_a_file_that_inflates_past_the_memory_limit_is_refused(capped, path):
    members = gzip.compress(b"age,visits,plan\n") + gzip.compress(b"x" * 10 * MIB) * 40
    refusal = refused(capped.http.post(path, content=members), 413)
    assert "TUTTI_READ_MEMORY_BYTES" in refusal["detail"]
    customers(3).write_parquet(sink := io.BytesIO())
    answer = ok(capped.http.post("/v1/models/churn/predict", content=sink.getvalue()))
    assert answer == capped.predict("churn", customers(3).to_dicts())
