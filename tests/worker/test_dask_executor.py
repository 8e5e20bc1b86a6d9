"""Jobs on a real Dask cluster."""

import os
import sys
import time
from concurrent.futures import as_completed, wait
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from tests.support.boosting import mixed
from tests.support.homes import changed, finish, refused, training, upload
from tests.support.servers import free_port, process
from tests.support.service import wait_until
from tutti.errors import Code
from tutti.schemas.jobs import BatchRequest
from tutti.services import open_services
from tutti.settings import Settings
from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Blending
from tutti.training.auto.cv_boosting import boost_with_cv
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingTable
from tutti.training.ensembles.members import fit_members
from tutti.training.validation.cv_plan import CvPlan
from tutti.worker.jobs.dispatch import open_executor

STACK = {
    "kind": "stacking",
    "members": [{"kind": "random_forest", "n_estimators": 10}, {"kind": "linear"}],
}


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "home")


@pytest.fixture(scope="module")
def observer(cluster):
    from distributed import Client

    with Client(cluster.address, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def workers(cluster, observer):
    started = [cluster.add_worker()]
    observer.wait_for_workers(1)
    return started


@pytest.fixture
def on_cluster(settings, cluster, workers):
    return changed(settings, dask_scheduler=cluster.address)


def tasks(observer):
    return observer.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))


def test_a_cluster_gives_the_same_model_and_batch_as_one_machine(
    services, queue, on_cluster, observer, monkeypatch
):
    from distributed import get_task_stream

    monkeypatch.setattr("tutti.services.dataset_file.CHUNK_CELLS", 400)
    upload(services)

    def scored(by):
        trained = finish(by, queue, by.jobs.train(training(ensemble=STACK, promote=True)))
        batch = finish(by, queue, by.jobs.batch(BatchRequest(dataset="churn", model="churn")))
        assert (trained.error, batch.error) == (None, None)
        return trained.metrics, by.datasets.rows(batch.result["dataset"], 0, 1000)

    with closing(open_services(on_cluster)) as distributed, get_task_stream(observer) as stream:
        assert scored(distributed) == scored(services)
    ran = [task["key"].rpartition("-")[0] for task in stream.data]
    assert len([key for key in ran if "run_submitted" in key]) >= 10
    assert len([key for key in ran if "predict_chunk" in key]) >= 3
    assert len([key for key in ran if "loads" in key]) <= 3
    wait_until(lambda: not tasks(observer))


def test_autos_boosted_folds_run_on_the_cluster_and_repeat_from_their_spec(on_cluster, observer):
    from distributed import get_task_stream

    data = mixed(1200)
    spec, cv = (
        GradientBoosting(name="b", n_estimators=999),
        CvPlan.for_members(Blending(folds=3), data, 0),
    )
    local = boost_with_cv(spec, cv, FitContext(), refit=False).member
    with open_executor(on_cluster) as executor, get_task_stream(observer) as stream:
        remote = boost_with_cv(spec, cv, FitContext(executor=executor), refit=False).member
    assert len([task for task in stream.data if "boost_fold" in task["key"]]) == 3
    assert remote.spec.n_estimators == pytest.approx(local.spec.n_estimators, abs=10)
    (again,) = fit_members([remote.spec], cv, FitContext(), refit=False)
    np.testing.assert_array_equal(*(m.node.predict(data.full_x) for m in (remote, again)))


def test_a_shared_table_outlives_every_worker_that_held_it(on_cluster, cluster, workers):
    table = TrainingTable(np.ones((100, 1)), np.zeros(100), "regression", ())
    with open_executor(on_cluster) as executor:
        shared = executor.broadcast(table)
        assert executor.pool.submit(getattr, shared, "x").result().sum() == 100
        workers.pop().kill()
        later = executor.pool.submit(getattr, shared, "x")
        workers.append(cluster.add_worker())
        assert later.result(120).sum() == 100


def test_fits_start_in_the_order_that_they_were_submitted(on_cluster):
    with open_executor(on_cluster) as executor:
        executor.pool.submit(time.sleep, 0.5)  # The others pile up behind this.
        shared = executor.broadcast(TrainingTable(np.ones((1, 1)), np.zeros(1), "regression", ()))
        starts = [executor.pool.submit(lambda _: time.monotonic(), shared) for _ in range(20)]
        times = [start.result() for start in starts]
    assert times == sorted(times)


def test_killing_a_jobs_process_releases_its_tasks(on_cluster, observer):
    program = f"""
import time
from tutti.worker.dask_executor import dask_executor
with dask_executor({on_cluster.dask_scheduler!r}, 1) as executor:
    list(executor.pool.map(time.sleep, [1] * 1000))
"""
    with process(sys.executable, "-c", program):
        wait_until(lambda: len(tasks(observer)) > 500)
    wait_until(lambda: not tasks(observer), seconds=60)


def test_a_result_that_cannot_be_fetched_resolves_its_future(on_cluster):
    class Unloadable:
        def __reduce__(self):
            return int, ("not a number",)

    with open_executor(on_cluster) as executor, pytest.raises(ValueError, match="not a number"):
        executor.pool.submit(lambda: Unloadable()).result(120)


def test_cancelling_a_future_releases_its_task(on_cluster, observer):
    with open_executor(on_cluster) as executor:
        future = executor.pool.submit(abs, -1, resources={"that no worker has": 1})
        wait_until(lambda: tasks(observer))
        assert future.cancel()
        wait_until(lambda: not tasks(observer))


def test_a_worker_with_another_release_is_named(on_cluster, cluster, observer, tmp_path):
    (tmp_path / "tutti_ensembles-0.0.9.dist-info").mkdir()
    (tmp_path / "tutti_ensembles-0.0.9.dist-info/METADATA").write_text("Version: 0.0.9\n")
    mismatch = partial(refused, Code.INVALID_SETTING, r"worker at .* has Tutti 0\.0\.9")
    with mismatch(), open_executor(on_cluster) as executor:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
            older = cluster.add_worker()
        observer.wait_for_workers(2)
        executor.pool.submit(abs, -1).result(120)
    with mismatch(), open_executor(on_cluster):
        pass
    older.kill()
    wait_until(lambda: len(observer.nthreads()) == 1)


def test_losing_every_worker_ends_the_attempt(on_cluster, cluster, workers, observer, monkeypatch):
    monkeypatch.setattr("tutti.worker.dask_executor.WORKERS_SECONDS", 2)
    with (
        refused(Code.UNAVAILABLE, "no worker for 2 seconds"),
        open_executor(on_cluster) as executor,
    ):
        running = [executor.pool.submit(time.sleep, 600) for _ in range(3)]
        workers.pop().kill()
        assert not wait(running, timeout=120).not_done
        executor.pool.submit(abs, -1).result(120)
    workers.append(cluster.add_worker())
    observer.wait_for_workers(1)


def test_a_scheduler_that_does_not_answer_is_named(settings, cluster, monkeypatch):
    monkeypatch.setattr("tutti.worker.dask_executor.CONNECT_SECONDS", 0.2)
    absent = changed(settings, dask_scheduler=f"tcp://127.0.0.1:{free_port()}")
    with refused(Code.UNAVAILABLE, "TUTTI_DASK_SCHEDULER"), open_executor(absent):
        pass


def test_losing_the_scheduler_ends_the_attempt(on_cluster, cluster, observer, monkeypatch):
    """Last in this file, as the cluster does not come back."""
    monkeypatch.setattr("tutti.worker.dask_executor.CONNECT_SECONDS", 1)
    observer.close()
    with refused(Code.UNAVAILABLE, "lost its scheduler"), open_executor(on_cluster) as executor:
        running = [executor.pool.submit(time.sleep, 600) for _ in range(2)]
        cluster.scheduler.kill()
        next(as_completed(running, timeout=120)).result()
