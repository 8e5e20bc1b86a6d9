"""Send good and bad requests and swap versions, and check that memory and open files level off."""

import argparse
import itertools
import socket
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import orjson

from benchmarks.support.harness import print_table
from tests.support.service import Service, customers, ok, serving

KEY = "soak"
MODEL = "/v1/models/soak"
READINGS = 20
MEMORY_GROWTH, FILE_GROWTH = 1.05, 10


class Request(NamedTuple):
    """A request to send, and the status that it must get."""

    status: int
    body: bytes
    path: str = f"{MODEL}/predict"
    accept: str = "*/*"
    key: str = KEY


def requests() -> Iterator[Request]:
    """Yield requests for ever, varying what a client can vary, to expose any unbounded cache."""
    frame = customers(2_000, seed=1)
    one, many = (orjson.dumps({"rows": frame.head(n).to_dicts()}) for n in (1, 2_000))
    csv = frame.write_csv().encode()
    for turn in itertools.count():
        yield from [Request(200, one)] * 200
        yield Request(200, b'{"rows": [{"age": 1, "visits": null, "plan": "new-%d"}]}' % turn)
        yield Request(200, one, f"{MODEL}/predict?members=true&threshold=0.{turn}")
        yield Request(200, many, accept=f"application/x-{turn}, application/vnd.apache.arrow.file")
        yield Request(200, csv, f"{MODEL}/predict?keep=id", "text/csv")
        yield Request(422, b'{"rows": [{"age": "old-%d", "visits": 1, "plan": "pro"}]}' % turn)
        yield Request(422, b'{"field_%d": 1}' % turn, "/v1/jobs")
        yield Request(400, many[: 20 + turn % 10_000])
        yield Request(404, one, f"/v1/models/absent-{turn}/predict")
        yield Request(404, one, f"/absent/{turn}")
        yield Request(401, one, key=f"wrong-{turn}")


def keep_requesting(service: Service, done: threading.Event) -> Counter[int]:
    """Send requests until `done`, and return the count of each status."""
    statuses: Counter[int] = Counter()
    with closing(HTTPConnection("127.0.0.1", service.port)) as client:
        for request in itertools.takewhile(lambda _: not done.is_set(), requests()):
            headers = {"Accept": request.accept, "Authorization": f"Bearer {request.key}"}
            client.request("POST", request.path, request.body, headers)
            reply = client.getresponse()
            text = reply.read()
            assert reply.status == request.status, (request.path, reply.status, text[:300])
            statuses[reply.status] += 1
    return statuses


def keep_swapping(service: Service, done: threading.Event) -> Counter[str]:
    """Import a version, roll it out, delete an old one, and drop a connection in mid-request."""
    http, swaps = service.http, 0
    artifact = http.get(f"{MODEL}/versions/1/artifact").content
    while not done.wait(0.5):
        new = ok(http.post(f"{MODEL}/versions", content=artifact), 201)["version"]
        route = {"version": new, "canary": {"version": new - 1, "share": 0.1}, "shadow": new - 1}
        ok(http.put(f"{MODEL}/aliases/live", json=route))
        if new > 3:
            http.delete(f"{MODEL}/versions/{new - 3}").raise_for_status()
        ok(http.get(f"{MODEL}/traffic"))
        http.get("/metrics").raise_for_status()
        with socket.create_connection(("127.0.0.1", service.port)) as line:
            head = f"POST /v1/datasets HTTP/1.1\r\nauthorization: Bearer {KEY}\r\n"
            line.sendall(f"{head}content-length: 999\r\n\r\na,b\n".encode())
        swaps += 1
    return Counter(swaps=swaps)


def soak(service: Service, seconds: float) -> list[tuple[float, int]]:
    """Run the load, and return the API process's megabytes and open files at even intervals."""
    (api,) = service.api_processes()
    done, readings = threading.Event(), []

    def rows() -> Iterator[list[str]]:
        for reading in range(1, READINGS + 1):
            time.sleep(seconds / READINGS)
            readings.append((api.memory_info().rss / 1e6, api.num_fds()))
            yield [f"{value:.0f}" for value in (reading * seconds / READINGS, *readings[-1])]

    loads: list[Callable[..., Counter]] = [keep_requesting, keep_requesting, keep_swapping]
    with ThreadPoolExecutor(len(loads)) as pool:
        running = [pool.submit(load, service, done) for load in loads]
        try:
            print_table(["Seconds", "MB", "Open files"], rows())
        finally:
            done.set()
    print(f"\nDone: {dict(sum((each.result() for each in running), Counter()))}")
    return readings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    seconds = parser.parse_args().seconds
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder, "home"), api_key=KEY) as service,
    ):
        service.train(service.upload(customers(2_000)), "churn", model="soak", exclude=["spend"])
        readings = soak(service, seconds)
    # The first quarter is for caches and allocators to fill.
    quarter = READINGS // 4
    (memory, files), (last_memory, last_files) = (
        map(statistics.median, zip(*part, strict=True))
        for part in (readings[quarter : 2 * quarter], readings[-quarter:])
    )
    print(f"From {memory:.0f} to {last_memory:.0f} MB, and {files} to {last_files} files.")
    if last_memory > MEMORY_GROWTH * memory or last_files > files + FILE_GROWTH:
        sys.exit("They did not level off.")


if __name__ == "__main__":
    main()
