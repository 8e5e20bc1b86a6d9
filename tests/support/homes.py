"""Services over a fresh home on each database, and jobs run in the test's own process."""

import time
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from tutti.errors import TuttiError
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.training import TrainingRequest
from tutti.services import open_services
from tutti.services.queue import JobQueue
from tutti.settings import Settings

FOREST = {"kind": "random_forest", "n_estimators": 5}


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return Settings(home=tmp_path / "home")
    url = request.getfixturevalue("postgresql").new_database()
    return Settings(home=tmp_path / "home", database_url=url)


@pytest.fixture
def services(settings):
    with closing(open_services(settings)) as opened:
        yield opened


@pytest.fixture
def queue(settings):
    with closing(JobQueue(settings)) as opened:
        yield opened


def changed(settings, **changes):
    return settings.model_copy(update=changes)


@contextmanager
def refused(code, match=None):
    with pytest.raises(TuttiError, match=match) as raised:
        yield raised
    assert raised.value.code is code, raised.value


def churn_csv(rows=120, seed=0):
    """`left` follows from `x` and `plan`; `noise` tells nothing."""
    random = np.random.default_rng(seed)
    x, noise, luck = random.normal(size=(3, rows))
    plans = random.choice(["basic", "plus"], rows)
    left = np.where(x + (plans == "basic") + 0.3 * luck > 0.5, "yes", "no")
    lines = [f"c{seed}-{i},{x[i]:.5f},{noise[i]:.5f},{plans[i]},{left[i]}" for i in range(rows)]
    return "\n".join(["customer,x,noise,plan,left", *lines]).encode()


def upload(services, name="churn", **shape):
    return services.datasets.upload(churn_csv(**shape), name, ReadOptions())


def training(**fields):
    defaults = {"dataset": "churn", "model": "churn", "target": "left", "ensemble": FOREST}
    return TrainingRequest.model_validate(defaults | fields)


def run_claim(services, claim, report=lambda message: None):
    """What a worker's child does with a claim. Gives the error, if there is one."""
    from tutti.worker.jobs import dispatch
    from tutti.worker.jobs.context import JobContext

    return dispatch.run_job(JobContext(claim, services, report, time.time()))


def finish(services, queue, job):
    """Run the one queued job, and give it back as it ended."""
    claim = queue.claim()
    assert claim.job == job.id
    if error := run_claim(services, claim):
        queue.fail(claim, error)
    return services.jobs.get(job.id)


@cache
def artifact():
    with TemporaryDirectory() as home:
        settings = Settings(home=Path(home))
        with closing(open_services(settings)) as services, closing(JobQueue(settings)) as queue:
            upload(services)
            job = finish(services, queue, services.jobs.train(training()))
            assert job.status == "succeeded", job.error
            return services.models.artifact("churn", 1).read_bytes()


def add_versions(services, count, name="churn"):
    return [services.models.import_version(name, artifact()).version for _ in range(count)]
