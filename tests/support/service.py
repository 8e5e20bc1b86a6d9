"""A real `tutti serve` on a free port, and the few calls that most tests make of it."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import polars as pl
import psutil

PATIENCE = 240
"""Seconds. The very first start compiles every kernel."""

_serials = itertools.count(1)


def unique(stem):
    return f"{stem}-{next(_serials)}"


def wait_until(condition, seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true in {seconds} s"
        time.sleep(0.02)
    return value


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, code=None):
    """The problem body of a response that has to be one."""
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == status
    assert code in (None, body["code"]), body
    return body


def environment(home, **settings):
    """Keywords are settings: `max_columns=3` sets TUTTI_MAX_COLUMNS."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TUTTI_")}
    named = {f"TUTTI_{name.upper()}": str(value) for name, value in settings.items()}
    return {**inherited, "TUTTI_HOME": str(home), **named}


def customers(rows=300, seed=0):
    """`churn` (Yes or No) and `spend` follow from `age`, `visits` and `plan`."""
    random = np.random.default_rng(seed)
    age, visits = random.integers(18, 80, rows), random.normal(5, 2, rows).round(2)
    plan = random.choice(["basic", "plus", "pro"], rows)
    risk = (45 - age) / 10 + (5 - visits) / 2 + 2 * (plan == "basic") + random.normal(0, 1, rows)
    return pl.DataFrame(
        {
            "id": [f"C{seed}-{number:06}" for number in range(rows)],
            "age": age,
            "visits": visits,
            "plan": plan,
            "spend": (age + 10 * visits + 30 * (plan == "pro") + random.normal(0, 3, rows)).round(
                2
            ),
            "churn": np.where(risk > 1.2, "Yes", "No"),
        }
    )


class Service:
    """`http` is an httpx client on its URL, with its key if it has one."""

    def __init__(self, home, *arguments, module="tutti", **settings):
        self.home = home
        self._output = home.with_name(unique(f"{home.name}-output"))
        self._log = home.with_name(unique(f"{home.name}-log"))
        command = [sys.executable, "-m", module, "serve", "--port", "0", *map(str, arguments)]
        with self._output.open("wb") as output, self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command,
                env=environment(home, **settings),
                stdout=output,
                stderr=log,
                process_group=0,
            )
        self.key = settings.get("api_key")
        self.http = httpx.Client(timeout=PATIENCE, trust_env=False)

    def wait_until_ready(self):
        self.port = int(wait_until(self._announced_port))
        self.url = f"http://127.0.0.1:{self.port}"
        self.http.base_url = self.url
        if self.key:
            self.http.headers["authorization"] = f"Bearer {self.key}"
        wait_until(lambda: self.http.get("/readyz").status_code == 200)

    def _announced_port(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"http://\S+:(\d+)\n", self.output)
        return found and found[1]

    @property
    def output(self):
        return self._output.read_text()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def log_lines(self):
        return [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def api_processes(self):
        """The children that hold the listening socket."""
        found = []
        for child in self.descendants():
            with suppress(psutil.Error):
                if any(each.laddr.port == self.port for each in child.net_connections("tcp")):
                    found.append(child)
        return found

    def stop(self):
        """SIGTERM, then whatever is left of its own process group is killed. Gives its status."""
        self.http.close()
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def upload(self, table, name=None, **options):
        """`table` is a polars frame, or a file's bytes or text. Gives the dataset."""
        content = table.write_csv() if isinstance(table, pl.DataFrame) else table
        params = {"name": name or unique("table"), **options}
        return ok(self.http.post("/v1/datasets", params=params, content=content), 201)

    def wait(self, job, time_limit=None):
        """The job once it has ended, however it did."""
        seconds = PATIENCE - 10
        for _ in range(1 + int((time_limit or 0) // seconds)):
            ended = ok(self.http.get(f"/v1/jobs/{job['id']}", params={"wait": seconds}))
        assert ended["status"] not in ("queued", "running"), self.log[-3000:]
        return ended

    def run(self, path, request):
        """Submit a job, and give it once it has succeeded."""
        job = self.wait(ok(self.http.post(path, json=request), 202), request.get("time_limit"))
        assert job["status"] == "succeeded", (job["error"], self.log[-3000:])
        return job

    def train(self, dataset, target, ensemble=None, **fields):
        """`dataset` is as `upload` gave it. A small forest under a new name, unless told."""
        ensemble = ensemble or {"kind": "random_forest", "n_estimators": 10}
        request = {"dataset": dataset["id"], "target": target, "ensemble": ensemble}
        return self.run("/v1/jobs", {**request, "model": unique("model"), **fields})

    def predict(self, model, rows, **query):
        response = self.http.post(f"/v1/models/{model}/predict", json={"rows": rows}, params=query)
        return ok(response)


@contextmanager
def serving(home, *arguments, **settings):
    """`with serving(tmp_path / "home", "--workers", 0, api_key="secret") as service: ...`"""
    service = Service(home, *arguments, **settings)
    try:
        service.wait_until_ready()
        yield service
    finally:
        service.stop()
