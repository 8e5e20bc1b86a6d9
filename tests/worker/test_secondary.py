"""Analyses and batches that run beside a long training job."""

import threading
from contextlib import contextmanager

import psutil
import pytest

from tests.support.homes import add_versions, changed, training, upload
from tests.support.service import wait_until
from tests.worker.test_supervisor import ENDLESS, is_gone, until, worker
from tutti.cpus import available_cpus
from tutti.schemas.jobs import BatchRequest
from tutti.settings import GIB
from tutti.worker.supervisor import JobSupervisor, SecondarySupervisor

pytestmark = [
    pytest.mark.skipif(available_cpus() < 2, reason="With one core, jobs take turns."),
    pytest.mark.parametrize("settings", ["sqlite"], indirect=True),
]
BATCH = BatchRequest(dataset="churn", model="churn")


@contextmanager
def working(supervisor):
    thread = threading.Thread(target=supervisor.work)
    thread.start()
    try:
        yield
    finally:
        supervisor.stop()
        thread.join()


def test_a_batch_passes_a_long_training_and_a_second_training_waits(services, settings):
    upload(services, rows=300)
    add_versions(services, 1)
    long = services.jobs.train(training(target="noise", model="long", ensemble=ENDLESS))
    waiting, batch = services.jobs.train(training()), services.jobs.batch(BATCH)
    with worker(settings) as running:
        until(services, batch, status="succeeded", attempts=1)
        until(services, long, status="running", attempts=1)
        until(services, waiting, status="queued", queue_position=1)
        children = psutil.Process(running.pid).children()
        assert len(children) == 2
        services.jobs.cancel(waiting.id)
        services.jobs.cancel(long.id)
        wait_until(lambda: all(map(is_gone, children)))
        running.terminate()
        assert running.wait(60) == 0


def test_a_batch_gives_way_when_training_needs_the_memory(services, settings, queue):
    upload(services)
    add_versions(services, 1)
    services.jobs.train(training())
    batch = services.jobs.batch(BATCH)
    limited = changed(settings, job_memory_bytes=4 * GIB)
    primary = JobSupervisor(queue, limited)
    primary.claim = queue.claim()
    claim_next, claims = queue.claim, []

    def claim_as_training_grows(kinds):
        primary.memory = 4 * GIB
        claims.append(claim_next(kinds))
        return claims[-1]

    queue.claim = claim_as_training_grows
    with working(SecondarySupervisor(queue, limited, primary)):
        wait_until(lambda: claims)
        until(services, batch, status="queued", attempts=0)
    assert [claim.job for claim in claims] == [batch.id]
