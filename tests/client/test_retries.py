"""The client against a server that misbehaves to a script."""

import pytest

from tests.support.commands import closed_port
from tests.support.scripted import DATASET, HANG_UP, JOB, KEY, STALL, client, server
from tutti import ApiError, Client, TuttiError, UnreachableError

__all__ = ["client", "server"]


def test_a_job_is_resubmitted_under_one_idempotency_key(server, client):
    server.script = [HANG_UP, 503, JOB, JOB]
    for _ in range(2):
        assert client.train("d", model="m", target="y", wait=False).id == "job_1"

    *retried, fresh = (headers["idempotency-key"] for _, headers, _ in server.seen)
    assert len(retried) == 3
    assert len(set(retried)) == 1
    assert fresh not in retried


def test_a_file_is_sent_whole_each_time(server, client, tmp_path):
    (tmp_path / "d.csv").write_bytes(b"a\n1\n")
    server.script = [502, DATASET]
    client.upload(tmp_path / "d.csv")
    assert [body for _, _, body in server.seen] == [b"a\n1\n"] * 2


@pytest.mark.parametrize("fault", [HANG_UP, 503])
def test_work_that_may_have_been_done_is_not_asked_for_again(server, client, fault):
    server.script = [fault, KEY]
    with pytest.raises(TuttiError):
        client.keys.create("k")
    assert len(server.seen) == 1


def test_any_request_that_was_turned_away_is_sent_again(server, client):
    server.script = [429, KEY]
    assert client.keys.create("k").key == "secret"


def test_retries_end_with_the_last_refusal_even_from_a_proxy(server, client):
    server.script = [503, 503, 502, JOB]
    with pytest.raises(ApiError, match="Sorry") as refusal:
        client.jobs.get("job_1")
    assert (refusal.value.status, len(server.seen)) == (502, 3)


def test_lists_follow_their_pages(server, client):
    server.script = [{"items": [JOB], "next": "on"}, {"items": [JOB, JOB], "next": None}]
    assert len(list(client.jobs.list())) == 3
    assert [path for path, _, _ in server.seen] == ["/v1/jobs", "/v1/jobs?cursor=on"]


def test_silence_ends_at_the_timeout(server):
    server.script = [STALL]
    with (
        Client(server.url, api_key="", timeout=0.05, retries=0) as client,
        pytest.raises(UnreachableError, match=r"within 0\.05 s"),
    ):
        client.jobs.get("job_1")


def test_another_program_at_the_url_is_named_as_such(server, client):
    server.script = [{"hello": "world"}]
    with pytest.raises(TuttiError, match="Check the URL"):
        client.jobs.get("job_1")


def test_a_refused_download_leaves_the_file_alone(server, client, tmp_path):
    (tmp_path / "old.csv").write_text("kept")
    server.script = [404]
    with pytest.raises(ApiError):
        client.datasets.download("ds_1", tmp_path / "old.csv")
    assert (tmp_path / "old.csv").read_text() == "kept"


def test_an_absent_service_is_named_without_the_password_in_its_url():
    with (
        closed_port() as url,
        Client(url.replace("//", "//me:hunter2@"), api_key="", retries=0) as client,
        pytest.raises(UnreachableError, match=f"Cannot reach Tutti at {url} "),
    ):
        client.jobs.get("job_1")


def test_an_interrupt_before_the_jobs_id_has_come_still_cancels_it(server, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("tutti.client.transport._back_off", interrupt)
    server.script = [HANG_UP, JOB, JOB | {"status": "cancelled"}]
    with Client(server.url) as client, pytest.raises(KeyboardInterrupt):
        client.train("d", model="m", target="y")
    (_, first, _), (_, second, _), (last, _, _) = server.seen
    assert first["idempotency-key"] == second["idempotency-key"]
    assert last == "/v1/jobs/job_1/cancel"
