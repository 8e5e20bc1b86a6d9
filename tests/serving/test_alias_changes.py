"""Alias changes where a file is lost, memory is short, or two replicas share the work."""

import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.support.service import ok, refused, serving, unique, wait_until
from tutti.schemas.models import AliasRoute
from tutti.services import open_services
from tutti.settings import Settings

ROWS = [{"x": 1}]
NO_WORKER = ("--workers", 0)


@pytest.fixture(scope="module")
def artifacts(service):
    """Three files of about one size, which answer the same question."""
    made = []
    for value in (10, 20, 30):
        dataset = service.upload("x,y\n" + f"0,0\n1,{value}\n" * 10)
        model = service.train(dataset, "y", {"kind": "tree"}, task="regression")["model"]
        made.append(service.http.get(f"/v1/models/{model}/versions/1/artifact").content)
    return made


def add_model(service, artifacts, **query):
    name = unique("changes")
    for artifact in artifacts:
        ok(service.http.post(f"/v1/models/{name}/versions", content=artifact, params=query), 201)
    return name


def put(service, model, **route):
    return service.http.put(f"/v1/models/{model}/aliases/live", json=route)


def changes(service, model):
    return ok(service.http.get(f"/v1/models/{model}/aliases/live/history"))["items"]


@contextmanager
def lost(service, artifact):
    file = service.home / "blobs" / hashlib.sha256(artifact).hexdigest()
    file.unlink()
    try:
        yield
    finally:
        file.write_bytes(artifact)


@pytest.fixture(scope="module")
def small(service, artifacts, tmp_path_factory):
    """A service whose cache holds two of the artifacts, but not three."""

    def cached_bytes(running):
        text = running.http.get("/metrics").text
        return float(re.search(r"^tutti_loaded_bytes\S* (\S+)", text, re.MULTILINE)[1])

    home = tmp_path_factory.mktemp("small") / "home"
    with serving(home, *NO_WORKER) as measuring:
        measuring.predict(add_model(measuring, artifacts[:1]), ROWS)
        one = wait_until(lambda: cached_bytes(measuring))
    with serving(home, *NO_WORKER, model_cache_bytes=int(2.5 * one), api_key="secret") as running:
        yield running


def test_no_change_names_a_version_whose_file_is_lost(small, artifacts):
    model = add_model(small, artifacts[:2], promote=True)
    small.predict(model, ROWS, version=1)
    before = changes(small, model)
    with lost(small, artifacts[0]):
        for response in [
            small.http.post(f"/v1/models/{model}/rollback"),
            put(small, model, version=1),
            put(small, model, version=2, shadow=1),
            put(small, model, version=2, canary={"version": 1, "share": 0.1}),
        ]:
            assert "Version 1 cannot be loaded" in refused(response, 503, "damaged_blob")["detail"]
    assert changes(small, model) == before
    assert small.predict(model, ROWS)["version"] == 2


def test_a_replica_that_cannot_load_a_change_serves_the_old_version_until_it_is_deleted(
    small, artifacts
):
    model = add_model(small, artifacts[:2])
    path = f"/v1/models/{model}"
    assert small.predict(model, ROWS)["version"] == 1
    with closing(open_services(Settings(home=small.home))) as other, ExitStack() as later:
        lose = lambda *_: later.enter_context(lost(small, artifacts[1]))  # noqa: E731
        other.aliases.set(model, "live", AliasRoute(version=2), load=lose)
        ok(small.http.put(f"{path}/aliases/old", json={"version": 1}))
        assert small.predict(model, ROWS)["version"] == 1
        assert small.http.delete(f"{path}/aliases/old").status_code == 204
        refused(small.http.post(f"{path}/predict?version=old", json={"rows": ROWS}), 404)
        assert small.http.delete(f"{path}/versions/1").status_code == 204
        refused(small.http.post(f"{path}/predict?version=1", json={"rows": ROWS}), 404)
        refused(small.http.post(f"{path}/predict", json={"rows": ROWS}), 503, "damaged_blob")
    wait_until(lambda: small.http.post(f"{path}/predict", json={"rows": ROWS}).is_success)


def test_an_alias_keeps_its_versions_loaded_together_or_is_refused(small, artifacts):
    model, canary = add_model(small, artifacts), {"version": 2, "share": 0.5}
    too_many = refused(put(small, model, version=1, canary=canary, shadow=3), 409)
    assert "TUTTI_MODEL_CACHE_BYTES" in too_many["detail"]
    ok(put(small, model, version=1, canary=canary))
    with lost(small, artifacts[0]), lost(small, artifacts[1]):
        assert {small.predict(model, ROWS)["version"] for _ in range(40)} == {1, 2}


def test_versions_that_outgrow_the_cache_together_do_not_evict_each_other(small, artifacts):
    model = add_model(small, artifacts)
    with closing(open_services(Settings(home=small.home))) as roomier:
        route = {"version": 1, "canary": {"version": 2, "share": 0.5}, "shadow": 3}
        roomier.aliases.set(model, "live", AliasRoute.model_validate(route))
    wait_until(lambda: small.predict(model, ROWS)["version"] == 2)
    for number in (1, 2, 3):
        small.predict(model, ROWS, version=number)
    with lost(small, artifacts[0]), lost(small, artifacts[1]), lost(small, artifacts[2]):
        assert {small.predict(model, ROWS)["version"] for _ in range(40)} == {1, 2}
        assert small.predict(model, ROWS, version=3)["version"] == 3


def test_history_names_the_key_and_the_reason(small, artifacts):
    model = add_model(small, artifacts[:2])
    key = ok(small.http.post("/v1/keys", json={"name": "deploys", "role": "train"}), 201)["key"]
    headers, path = {"authorization": f"Bearer {key}"}, f"/v1/models/{model}"
    ok(put(small, model, version=2, reason="better"))
    refused(small.http.post(f"{path}/rollback", json={"from_version": 1}), 409, "conflict")
    refused(small.http.post(f"{path}/rollback", json={"from": 2}), 422)
    request = {"from_version": 2, "reason": "slow"}
    ok(small.http.post(f"{path}/rollback", json=request, headers=headers))
    assert [(each["action"], each["actor"], each["reason"]) for each in changes(small, model)] == [
        ("rollback", "deploys", "slow"),
        ("set", "TUTTI_API_KEY", "better"),
        ("import", "TUTTI_API_KEY", None),
    ]


def test_replicas_on_postgresql_and_s3_roll_back_once_and_add_up_their_traffic(
    artifacts, postgresql, bucket, tmp_path
):
    shared = {"database_url": postgresql.new_database(), "store_url": bucket}
    with (
        serving(tmp_path / "first", *NO_WORKER, **shared) as first,
        serving(tmp_path / "second", *NO_WORKER, **shared) as second,
        ThreadPoolExecutor(6) as pool,
    ):
        model, replicas = add_model(first, artifacts, promote=True), [first, second]
        path, once = f"/v1/models/{model}", {"idempotency-key": "one"}

        def roll_back(replica):
            return ok(replica.http.post(f"{path}/rollback", json={"from_version": 3}, headers=once))

        answer, *repeats = pool.map(roll_back, replicas * 3)
        assert (answer["version"], repeats) == (2, [answer] * 5)
        assert [each["version"] for each in changes(second, model)] == [2, 3, 2, 1]
        refused(second.http.post(f"{path}/rollback", headers=once), 422, "idempotency_mismatch")

        answers = pool.map(lambda replica: replica.predict(model, ROWS * 3), replicas * 50)
        assert {each["version"] for each in answers} == {2}
        ok(first.http.get(f"{path}/traffic"))
        traffic = ok(second.http.get(f"{path}/traffic"))["versions"]
        assert [(each["requests"], each["rows"]) for each in traffic] == [
            (0, 0),
            (100, 300),
            (0, 0),
        ]
