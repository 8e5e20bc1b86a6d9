from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from tests.support.homes import artifact, changed, finish, refused, run_claim, training, upload
from tests.support.service import wait_until
from tutti.cli.views.training import show_job
from tutti.errors import Code, TuttiError
from tutti.model.artifact import load
from tutti.schemas.card import Progress
from tutti.schemas.jobs import JobDetails
from tutti.services import open_services
from tutti.services.queue import JobQueue


@pytest.fixture
def job(services):
    upload(services)
    return services.jobs.train(training())


@pytest.fixture
def hasty(settings):
    """A queue whose leases run out at once."""
    with closing(JobQueue(changed(settings, lease_seconds=0.001))) as opened:
        yield opened


def test_a_queued_job_already_says_what_it_will_do(services, job):
    assert (job.status, job.task, job.rows_used) == ("queued", "classification", 120)
    assert job.features == ["x", "noise", "plan"]
    assert job.dataset == services.datasets.get("churn").id
    assert services.jobs.get(job.id) == job


def test_what_is_knowable_in_advance_queues_nothing(services):
    upload(services)
    with refused(Code.UNKNOWN_COLUMN):
        services.jobs.train(training(target="lift"))
    with refused(Code.INVALID_REQUEST) as raised:
        services.jobs.train(training(dataset="other"))
    assert raised.value.pointer == "/dataset"
    assert sum(services.jobs.counts().values()) == 0


def test_a_full_queue_refuses_new_jobs_but_answers_repeats(settings):
    with closing(open_services(changed(settings, max_queued_jobs=1))) as services:
        upload(services)
        job = services.jobs.train(training(), idempotency_key="a")
        with refused(Code.OVERLOADED, "TUTTI_MAX_QUEUED_JOBS"):
            services.jobs.train(training(), idempotency_key="b")
        assert services.jobs.train(training(), idempotency_key="a") == job
        with refused(Code.IDEMPOTENCY_MISMATCH):
            services.jobs.train(training(seed=1), idempotency_key="a")
        services.jobs.cancel(job.id)
        assert services.jobs.train(training(), idempotency_key="a").status == "cancelled"
        assert services.jobs.train(training(), idempotency_key="b").id != job.id


def test_jobs_are_claimed_oldest_first_and_each_by_one_worker(services, queue, job):
    later = [services.jobs.train(training()).id for _ in range(8)]
    assert queue.claim().job == job.id
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: queue.claim(), range(12)))
    assert sorted(claim.job for claim in claims if claim) == sorted(later)


def test_eight_jobs_that_finish_together_get_versions_one_to_eight(services, queue):
    upload(services)
    jobs = [services.jobs.train(training()) for _ in range(8)]
    new = services.models.store("churn", load(artifact()), artifact())
    together = Barrier(8)

    def publish(claim):
        together.wait()
        services.results.publish(claim, new, JobDetails(model="churn"), promote=None)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(publish, [queue.claim() for _ in jobs]))
    ended = [services.jobs.get(job.id) for job in jobs]
    assert sorted((job.version, job.live) for job in ended) == [(n, n == 1) for n in range(1, 9)]


def test_progress_shows_while_a_job_runs(services, queue, job):
    queue.renew(queue.claim(), Progress(share=0.4, stage="fitting"))
    running = services.jobs.get(job.id)
    assert (running.status, running.progress, running.stage) == ("running", 0.4, "fitting")
    assert services.jobs.page(9, None, status="running").items == [running]
    assert services.jobs.page(9, None, status="queued").items == []


def test_a_worker_that_was_given_up_for_lost_can_change_nothing(services, queue, hasty, job):
    stale = hasty.claim()
    wait_until(queue.recover)
    current = queue.claim()
    assert queue.claim_lost(stale)
    queue.fail(stale, TuttiError(Code.TRAINING_FAILED, "late"))
    queue.release(stale)
    queue.retry(stale)
    run_claim(services, stale)
    assert services.jobs.get(job.id).status == "running"
    assert services.models.page(9, None).items == []

    run_claim(services, current)
    run_claim(services, current)
    assert not queue.claim_lost(current)
    assert [version.version for version in services.models.get("churn").versions] == [1]


def test_a_renewed_lease_is_left_alone(queue, hasty, job):
    queue.renew(hasty.claim())
    assert queue.recover() == []


def test_a_job_that_is_lost_too_often_fails(services, queue, hasty, job):
    for _ in range(3):
        assert hasty.claim()
        wait_until(queue.recover)
    ended = services.jobs.get(job.id)
    assert (ended.status, ended.error.code, ended.attempts) == ("failed", "worker_lost", 3)


def test_handing_back_uses_no_attempt_but_still_fences_the_old_claim(services, queue, job):
    first = queue.claim()
    queue.release(first)
    second = queue.claim()
    assert (second.attempts, queue.claim_lost(first), queue.claim_lost(second)) == (1, True, False)


def test_a_cancelled_job_publishes_nothing(services, queue, job):
    claim = queue.claim()
    assert services.jobs.cancel(job.id) == services.jobs.cancel(job.id)
    run_claim(services, claim)
    assert services.jobs.get(job.id).status == "cancelled"
    assert services.models.page(9, None).items == []


def test_an_ended_job_cannot_be_cancelled(services, queue, job):
    finish(services, queue, job)
    with refused(Code.CONFLICT, "already succeeded"):
        services.jobs.cancel(job.id)
    assert services.jobs.counts()["succeeded"] == 1


def test_a_waiting_job_says_its_place_in_the_queue(services, queue, job):
    second, third = services.jobs.train(training()), services.jobs.train(training())
    assert [each.queue_position for each in (job, second, third)] == [1, 2, 3]
    claim = queue.claim()
    assert [each.queue_position for each in services.jobs.page(9, None).items] == [2, 1, None]
    services.jobs.cancel(second.id)
    assert services.jobs.get(third.id).queue_position == 1
    queue.release(claim)
    assert [each.queue_position for each in services.jobs.page(9, None).items] == [2, None, 1]


def test_the_command_line_shows_the_place_in_the_queue(services, job, capsys):
    show_job(services.jobs.train(training()))
    assert "queued, number 2 in the queue." in capsys.readouterr().out
