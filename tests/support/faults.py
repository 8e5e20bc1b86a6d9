"""Load on a fleet while its processes are killed, and an audit of what it acknowledged."""

import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
import psutil

from tests.support.fleet import Fleet, wait_for

MODEL = "faults"
ROW = {"rows": [{"x": 0.3, "z": -0.2}]}
BACKLOG = 4
LONG_UPLOAD_COPIES = 400
"""A table repeated this often takes long enough to read for a kill to interrupt it."""
VICTIMS = ("child", "worker", "api", "reader", "everything")
SETTINGS = {
    # A job may be killed many times, and is still expected to succeed.
    "job_attempts": 1000,
    # These make recovery and the collector run often, and race with everything else.
    "lease_seconds": 3,
    "blob_grace_seconds": 10,
}


@dataclass
class Load:
    """Clients that retry under one idempotency key, and record everything that was acknowledged."""

    fleet: Fleet
    datasets: dict[str, int] = field(default_factory=dict)
    """The number of rows that was sent for each."""
    jobs: list[str] = field(default_factory=list)
    answers: set[tuple[int, float]] = field(default_factory=set)
    predictions: int = 0
    reads_cut: int = 0
    done: threading.Event = field(default_factory=threading.Event)
    _turns: Iterator[int] = field(default_factory=itertools.count)

    def call(self, method: str, path: str, key: str | None = None, **options: Any) -> Any:
        """Return a request's JSON response. Retry a lost connection or a 503; fail on any other."""

        def attempt() -> list[Any] | None:
            client = self.fleet.clients[next(self._turns) % len(self.fleet.clients)]
            headers = {} if key is None else {"Idempotency-Key": key}
            with suppress(httpx.TransportError):
                response = client.request(method, path, headers=headers, **options)
                if response.status_code != 503:
                    assert response.is_success, f"{method} {path}: {response.text}"
                    return [response.json()]
                self.reads_cut += "reading the data died" in response.text
            time.sleep(0.1)
            return None

        return wait_for(attempt, f"an answer to {method} {path}")[0]

    def listed(self, path: str, **query: str) -> list[Any]:
        """Return the items of every page of a list."""
        page = self.call("GET", path, params=query)
        rest = page["next"] and self.listed(path, **query | {"cursor": page["next"]})
        return page["items"] + (rest or [])

    def unfinished(self) -> list[Any]:
        # In this order a job that is queued again meanwhile is still seen.
        return [
            j for s in ("queued", "running", "queued") for j in self.listed("/v1/jobs", status=s)
        ]

    def upload(self, key: str, content: bytes) -> str:
        dataset = self.call("POST", "/v1/datasets", key, content=content)["id"]
        self.datasets[dataset] = content.count(b"\n") - 1
        return dataset

    def submit(self) -> None:
        number = len(self.jobs)
        dataset = self.upload(f"dataset-{number}", _table(number))
        request = {"dataset": dataset, "model": MODEL, "target": "y", "promote": True}
        request["ensemble"] = {"kind": "random_forest", "n_estimators": 20}
        self.jobs.append(self.call("POST", "/v1/jobs", f"job-{number}", json=request)["id"])

    def keep_submitting(self, jobs: int | None) -> None:
        while len(self.jobs) < jobs if jobs else not self.done.is_set():
            if len(self.listed("/v1/jobs", status="queued")) < BACKLOG:
                self.submit()
            else:
                time.sleep(0.1)

    def keep_predicting(self) -> None:
        while not self.done.wait(0.03):
            self.predict()

    def predict(self, **query: int) -> None:
        answer = self.call("POST", f"/v1/models/{MODEL}/predict", json=ROW, params=query)
        self.answers.add((answer["version"], answer["predictions"][0]))
        self.predictions += 1


@dataclass(frozen=True)
class Outcome:
    """The counts from one run, and the faults that the audit found."""

    kills: Counter[str]
    jobs: int
    interrupted: int
    """Attempts that a kill cut short."""
    reads_cut: int
    """Uploads and submissions that were told of their reader's death, and sent again."""
    predictions: int
    faults: list[str]


def run(
    fleet: Fleet,
    victims: Sequence[str | Callable[[], None]],
    seed: int,
    jobs: int | None = None,
) -> Outcome:
    """Kill each victim in turn under load, then audit what the service stored.

    A victim is one of `VICTIMS` or a function to call. Without `jobs`, load lasts to the end.
    """
    rng, load = random.Random(seed), Load(fleet)
    wait_for(fleet.ready, "the service")
    load.submit()
    wait_for(lambda: not load.unfinished(), "the first job")
    time.sleep(1)  # The time that a new version has to reach every replica.
    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(load.keep_submitting, jobs), pool.submit(load.keep_predicting)]
        try:
            for number, victim in enumerate(victims):
                # Most kills wait for work to interrupt. The rest may hit a process starting up.
                aimed = rng.random() < 0.7
                if aimed and victim in ("api", "reader"):
                    load.upload(f"short-{number}", _table(number))  # Now both are ready.
                    long = _table(number, LONG_UPLOAD_COPIES)
                    clients.append(pool.submit(load.upload, f"long-{number}", long))
                elif aimed:
                    wait_for(
                        lambda: clients[0].done() or _working(load), "a job to be taken up again"
                    )
                time.sleep(rng.uniform(0, 0.1 if victim == "reader" else 0.3))
                victim() if callable(victim) else _kill(fleet, victim, rng.random())
                fleet.revive()
        finally:
            load.done.set()
        for client in clients:
            client.result()
    with suppress(TimeoutError):  # The audit names what is stuck.
        wait_for(lambda: not load.unfinished(), "the queue to drain")
    return _audit(load, Counter(getattr(victim, "__name__", victim) for victim in victims))


def _working(load: Load) -> bool:
    """Whether a job was taken up just now: a dead worker's job also shows as running."""
    before = {(job["id"], job["attempts"]) for job in load.listed("/v1/jobs", status="running")}
    time.sleep(0.1)
    running = load.listed("/v1/jobs", status="running")
    return any((job["id"], job["attempts"]) not in before for job in running)


def _kill(fleet: Fleet, victim: str, choice: float) -> None:
    if victim == "everything":
        for program in fleet.programs:
            program.kill()
        return
    find = {
        "child": fleet.training_children,
        "worker": fleet.workers,
        "api": fleet.api_processes,
        "reader": fleet.readers,
    }
    processes = wait_for(find[victim], f"a process to replace the last {victim}")
    process = processes[int(choice * len(processes))]
    with suppress(psutil.NoSuchProcess):
        process.kill()
    for program in fleet.programs:
        if program.process.pid == process.pid:
            program.process.wait()


def _audit(load: Load, kills: Counter[str]) -> Outcome:
    jobs = load.listed("/v1/jobs")
    versions = load.listed(f"/v1/models/{MODEL}/versions")
    numbers = sorted(version["version"] for version in versions)
    time.sleep(1)
    for number in numbers:
        load.predict(version=number)
    tails = [
        load.call("GET", f"/v1/datasets/{dataset}/rows", params={"offset": rows - 1})["rows"]
        for dataset, rows in load.datasets.items()
    ]
    checks = {
        "each dataset has all of its rows": all(len(tail) == 1 for tail in tails),
        "each acknowledged dataset exists once": sorted(load.datasets)
        == sorted(dataset["id"] for dataset in load.listed("/v1/datasets")),
        "each acknowledged job exists once": sorted(load.jobs) == sorted(j["id"] for j in jobs),
        "each job published the one version that it names": {(j["id"], j["version"]) for j in jobs}
        == {(version["job"], version["version"]) for version in versions},
        "versions are numbered without gaps": numbers == list(range(1, len(jobs) + 1)),
        "each version always gave the same answer": len(load.answers) == len(numbers),
    }
    faults = [f"Not true: {claim}." for claim, holds in checks.items() if not holds]
    faults += [f"{j['id']} is {j['status']}: {j['error']}" for j in jobs if not j["version"]]
    interrupted = sum(job["attempts"] - 1 for job in jobs)
    return Outcome(kills, len(jobs), interrupted, load.reads_cut, load.predictions, faults)


def _table(seed: int, copies: int = 1) -> bytes:
    rng = random.Random(seed)
    points = [(rng.gauss(), rng.gauss(), rng.gauss()) for _ in range(500)]
    rows = "".join(f"{x:.4f},{z:.4f},{x * z + e:.4f}\n" for x, z, e in points)
    return ("x,z,y\n" + rows * copies).encode()
