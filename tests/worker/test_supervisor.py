"""A real `tutti worker`, and what happens to its job when things go wrong."""

import json
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.support.homes import refused, training, upload
from tests.support.servers import process
from tests.support.service import environment, wait_until
from tutti.errors import Code
from tutti.services.queue import Claim
from tutti.settings import GIB, MIB, Settings
from tutti.worker.limits import JobLimits
from tutti.worker.main import run

ENDLESS = {"kind": "extra_trees", "n_estimators": 1_000_000}


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "home")


@contextmanager
def worker(settings, **changes):
    command = [sys.executable, "-m", "tutti", "worker"]
    with process(*command, env=environment(settings.home, threads=1, **changes)) as running:
        yield running


def child_of(running):
    [child] = wait_until(psutil.Process(running.pid).children)
    return child


def is_gone(child):
    try:
        return child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def until(services, job, **wanted):
    def matches():
        now = services.jobs.get(job.id)
        found = all(getattr(now, field) == value for field, value in wanted.items())
        assert found or not now.ended, now
        return found and now

    return wait_until(matches)


def endless_job(services):
    upload(services, rows=3000)
    return services.jobs.train(training(target="noise", ensemble=ENDLESS))


def test_a_killed_child_costs_an_attempt_and_sigterm_costs_none(services, settings):
    job = endless_job(services)
    with worker(settings) as running:
        until(services, job, stage="fitting")
        first = child_of(running)
        assert first.nice() > psutil.Process(running.pid).nice()
        first.kill()
        until(services, job, status="running", attempts=2)
        second = child_of(running)
        running.terminate()
        assert running.wait(60) == 0
    assert is_gone(second)
    until(services, job, status="queued", attempts=1)


def test_cancelling_kills_the_child_and_no_child_outlives_its_worker(services, settings):
    job = endless_job(services)
    with worker(settings) as running:
        until(services, job, status="running")
        first = child_of(running)
        services.jobs.cancel(job.id)
        wait_until(lambda: is_gone(first))
        second = child_of(running)
        running.kill()
        wait_until(lambda: is_gone(second))
    until(services, job, status="cancelled")


def test_a_job_past_the_memory_limit_fails_alone_and_says_why(services, settings):
    greedy, modest = endless_job(services), services.jobs.train(training())
    with worker(settings, job_memory_bytes=700 * MIB):
        failed = until(services, greedy, status="failed", attempts=1)
        until(services, modest, status="succeeded")
    assert failed.error.code == "memory_limit"
    assert "TUTTI_JOB_MEMORY_BYTES" in failed.error.detail


def test_the_supervisor_loads_no_numerical_library():
    program = "import sys, tutti.worker.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "numpy", "polars", "sklearn"} & set(loaded)


def test_a_job_is_stopped_by_force_only_well_past_its_time_limit():
    def limits(time_limit):
        request = json.dumps({"time_limit": time_limit})
        return JobLimits.of(Claim("job", 1, 1, "training", "ds", request, "{}"), GIB)

    assert limits(10).exceeded(MIB, seconds=40) is None
    assert limits(10).exceeded(MIB, seconds=100).code is Code.TIME_LIMIT
    assert limits(None).exceeded(MIB, seconds=1e9) is None


def test_a_missing_dask_is_named_at_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [])
    with refused(Code.INVALID_SETTING, r"pip install '\.\[dask\]'"):
        run(Settings(home=tmp_path, dask_scheduler="tcp://127.0.0.1:1"))
