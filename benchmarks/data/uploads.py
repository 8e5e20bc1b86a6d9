"""Upload large files four at once under a memory cap, while one-row predictions go on.

    python -m benchmarks.data.uploads --megabytes 30 300 --formats csv json-rows

Peak memory is the most that any one reading process grew, over the size of the inflated file. It
is read from /proc, so this runs on Linux. The cap is TUTTI_READ_MEMORY_BYTES.
"""

import argparse
import http.client
import json
import multiprocessing
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.data.upload_files import WRITERS, File, table, write_file
from tests.support.fleet import TIMEOUT_SECONDS, Fleet, wait_for

AT_ONCE = 4
MOST_RATIO = 4
MOST_P99_MS = 5
PAUSE_SECONDS = 0.002
MB = 10**6


class Measured(NamedTuple):
    seconds: float
    ratio: float
    api_bytes: int
    p99_ms: float
    lost: int
    """Uploads that failed or came out short, and predictions that failed."""


def probe(port: int, body: str, pipe: Connection) -> None:
    """Between each two messages, predict one row after another. Reply with p99 and failures."""
    while pipe.recv():
        seconds, failed = [], 0
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            while not pipe.poll(PAUSE_SECONDS):
                started = time.perf_counter()
                connection.request("POST", "/v1/models/probe/predict", body.encode())
                with connection.getresponse() as response:
                    response.read()
                seconds.append(time.perf_counter() - started)
                failed += response.status != 200
        pipe.recv()
        pipe.send((1e3 * np.quantile(seconds, 0.99), failed))


def upload(fleet: Fleet, file: File) -> bool:
    """Upload a file, and return whether all of it is stored, down to its last row."""
    client, headers = fleet.clients[0], {"content-length": str(file.path.stat().st_size)}
    with (
        closing(
            http.client.HTTPConnection("127.0.0.1", fleet.ports[0], TIMEOUT_SECONDS)
        ) as connection,
        file.path.open("rb") as content,
    ):
        connection.request("POST", "/v1/datasets", headers=headers)
        connection.sock.sendfile(content)
        dataset = json.load(connection.getresponse())
    if dataset.get("rows") != file.rows:
        print(dataset, file=sys.stderr)
        return False
    page = client.get(f"/v1/datasets/{dataset['id']}/rows", params={"offset": file.rows - 1})
    return [row["id"] for row in page.json()["rows"]] == [f"C-{10**7 + file.rows - 1}"]


def status(pid: int, field: str) -> int:
    """Return one of the sizes that Linux keeps for a process, in bytes, or 0 once it has exited."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return 1024 * int(found[1])
    return 0


def measure(fleet: Fleet, file: File, small: File, prober: Connection) -> Measured:
    """Start from a fresh reader that has read a small file, so that its libraries are loaded."""
    for reader in fleet.readers():
        with suppress(psutil.NoSuchProcess):  # The pool ends a child that has grown.
            reader.kill()
        wait_for(lambda killed=reader: not killed.is_running(), "a reader to end")
    assert upload(fleet, small)
    [api] = fleet.api_processes()[-1:]
    idle = max(status(reader.pid, "VmRSS") for reader in fleet.readers())
    api_idle = api_peak = status(api.pid, "VmRSS")
    peak, started = idle, time.monotonic()
    prober.send("start")
    with ThreadPoolExecutor(AT_ONCE) as threads:
        uploads = [threads.submit(upload, fleet, file) for _ in range(AT_ONCE)]
        while wait(uploads, 0.05).not_done:
            peak = max([peak, *(status(reader.pid, "VmHWM") for reader in api.children())])
            api_peak = max(api_peak, status(api.pid, "VmRSS"))
    prober.send("stop")
    p99_ms, failed = prober.recv()
    lost = failed + sum(not each.result() for each in uploads)
    ratio = (peak - idle) / file.inflated
    return Measured(time.monotonic() - started, ratio, api_peak - api_idle, p99_ms, lost)


def train_probe(fleet: Fleet) -> str:
    """Train the model that predicts during the uploads, and return a request body for it."""
    client, frame = fleet.clients[0], table(500).drop("id", "remark")
    client.post("/v1/datasets?name=probe", content=frame.write_csv()).raise_for_status()
    request = {"dataset": "probe", "model": "probe", "target": "flag"}
    request["ensemble"] = {"kind": "random_forest", "n_estimators": 100}
    job = client.post("/v1/jobs", params={"wait": TIMEOUT_SECONDS - 10}, json=request).json()
    assert job["status"] == "succeeded", job
    return json.dumps({"rows": frame.head(1).drop("flag").to_dicts()})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, nargs="+", default=[30, 300])
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--cap", type=int, default=4000, help="megabytes, for all reading together")
    arguments = parser.parse_args()
    spawn, lost = multiprocessing.get_context("spawn"), 0
    with (
        tempfile.TemporaryDirectory() as name,
        Fleet(folder := Path(name), {"read_memory_bytes": arguments.cap * MB}) as fleet,
    ):
        wait_for(fleet.ready, "the service")
        prober, theirs = spawn.Pipe()
        given = fleet.ports[0], train_probe(fleet), theirs
        spawn.Process(target=probe, args=given, daemon=True).start()
        print("| Format | MB | Seconds | Peak over file | API grew, MB | p99, ms | Lost | Target |")
        print("|---" * 8 + "|")
        for megabytes in arguments.megabytes:
            for form in arguments.formats:
                small = write_file(form, MB // 10, folder / "small")
                file = write_file(form, megabytes * MB, folder / "large")
                m = measure(fleet, file, small, prober)
                met = m.ratio <= MOST_RATIO and m.p99_ms < MOST_P99_MS and not m.lost
                lost += m.lost
                print(
                    f"| {form} | {file.inflated / MB:.0f} | {m.seconds:.1f} | {m.ratio:.1f}x "
                    f"| {m.api_bytes / MB:.0f} | {m.p99_ms:.1f} | {m.lost} "
                    f"| {'met' if met else 'MISSED'} |",
                    flush=True,
                )
        prober.send(None)
    return lost > 0


if __name__ == "__main__":
    sys.exit(main())
