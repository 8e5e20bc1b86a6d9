"""Generate HTTP load with wrk, and pin processes to cores."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

CORES = sorted(os.sched_getaffinity(0))
SERVER_CORES, CLIENT_CORES = CORES[:1], CORES[-1:]

SCRIPT = """
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY"), "rb"):read("*a")
function done(summary, latency)
  local errors = summary.errors
  io.write(string.format("\\n[%f, %f, %d]\\n", 1e6 * summary.requests / summary.duration,
    latency:percentile(99) / 1e3, errors.connect + errors.read + errors.write + errors.status))
end
"""


class Load(NamedTuple):
    """The throughput and tail latency of one run of wrk."""

    rate: float
    """Requests a second."""
    p99_ms: float


@contextmanager
def on_cores(cores: list[int]) -> Iterator[None]:
    """Pin this process, and those started in the block, to `cores`."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def hammer(
    url: str,
    body: bytes,
    *,
    seconds: int,
    connections: int = 16,
    headers: Mapping[str, str] | None = None,
    cores: list[int] = CLIENT_CORES,
) -> Load:
    """POST `body` in a closed loop on each connection, and raise if any request fails."""
    with tempfile.TemporaryDirectory() as folder, on_cores(cores):
        script, payload = Path(folder, "post.lua"), Path(folder, "body")
        script.write_text(SCRIPT)
        payload.write_bytes(body)
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s"]
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            command += ["-H", f"{name}: {value}"]
        output = subprocess.check_output(
            [*command, "-s", script, url], env=os.environ | {"BODY": str(payload)}, text=True
        )
    rate, p99_ms, failures = json.loads(output.splitlines()[-1])
    if failures or not rate:
        raise RuntimeError(f"Requests to {url} failed:\n{output}")
    return Load(rate, p99_ms)
