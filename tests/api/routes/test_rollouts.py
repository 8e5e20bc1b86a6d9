import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.service import ok, refused, unique

ROWS = [{"x": 1}]
ANSWERS = {1: 10.0, 2: 20.0}


@pytest.fixture(scope="module")
def constants(service):
    """Two artifacts. At x = 1 they give `ANSWERS`; at x = 0 both give 0."""
    artifacts = []
    for value in ANSWERS.values():
        dataset = service.upload("x,y\n" + f"0,0\n1,{value}\n" * 10)
        model = service.train(dataset, "y", {"kind": "tree"}, task="regression")["model"]
        artifacts.append(service.http.get(f"/v1/models/{model}/versions/1/artifact").content)
    return artifacts


@pytest.fixture
def model(service, constants):
    name = unique("rollout")
    for artifact in constants:
        ok(service.http.post(f"/v1/models/{name}/versions", content=artifact), 201)
    return name


def point(service, model, alias="live", **route):
    return ok(service.http.put(f"/v1/models/{model}/aliases/{alias}", json=route))


def test_flipping_live_under_load_fails_no_request_and_mixes_no_versions(service, model):
    done = threading.Event()

    def ask_until_done():
        answers = set()
        with httpx.Client(base_url=service.url, trust_env=False, timeout=60) as http:
            while not done.is_set():
                answer = ok(http.post(f"/v1/models/{model}/predict", json={"rows": ROWS}))
                answers.add((answer["version"], round(answer["predictions"][0], 6)))
        return answers

    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(ask_until_done) for _ in range(2)]
        try:
            for version in [2, 1] * 50:
                point(service, model, version=version)
                assert service.predict(model, ROWS)["version"] == version
        finally:
            done.set()
    assert set.union(*(asker.result() for asker in askers)) == set(ANSWERS.items())


def test_rollback_steps_back_until_the_history_ends(service, model):
    path = f"/v1/models/{model}"
    point(service, model, version=2)
    history = ok(service.http.get(f"{path}/aliases/live/history"))["items"]
    assert [step["version"] for step in history] == [2, 1]
    assert service.predict(model, ROWS)["version"] == 2
    assert ok(service.http.post(f"{path}/rollback"))["version"] == 1
    assert service.predict(model, ROWS)["version"] == 1
    refused(service.http.post(f"{path}/rollback"), 409, "conflict")


def test_a_job_s_promotion_is_recorded_under_whoever_submitted_it(service, churn):
    (change,) = ok(service.http.get(f"/v1/models/{churn}/aliases/live/history"))["items"]
    job = ok(service.http.get(f"/v1/models/{churn}/versions/1"))["job"]
    assert (change["action"], change["actor"]) == ("train", "local")
    assert job in change["reason"]


def test_another_alias_serves_until_it_is_deleted(service, model):
    path = f"/v1/models/{model}"
    assert point(service, model, "next", version=2) == ok(service.http.get(f"{path}/aliases/next"))
    assert service.predict(model, ROWS, version="next")["version"] == 2
    assert service.predict(model, ROWS)["version"] == 1
    assert service.http.delete(f"{path}/aliases/next").status_code == 204
    refused(service.http.post(f"{path}/predict?version=next", json={"rows": ROWS}), 404)


def test_a_canary_gets_its_share(service, model):
    point(service, model, version=1, canary={"version": 2, "share": 0.25})
    versions = Counter(service.predict(model, ROWS)["version"] for _ in range(300))
    # Five standard deviations either side of 75.
    assert 37 < versions[2] < 113
    traffic = ok(service.http.get(f"/v1/models/{model}/traffic"))["versions"]
    assert {each["version"]: each["requests"] for each in traffic} == versions


def test_a_shadow_is_compared_but_never_answers(service, model):
    point(service, model, version=1, shadow=2)
    for _ in range(5):
        assert service.predict(model, [{"x": 0}] * 3 + ROWS)["version"] == 1
    live, shadow = ok(service.http.get(f"/v1/models/{model}/traffic"))["versions"]
    assert (live["rows"], shadow["rows"]) == (20, 0)
    assert shadow["shadow"] == [
        {
            "against": 1,
            "rows": 20,
            "disagreement": 0.25,
            "mean_difference": pytest.approx(2.5),
            "failures": 0,
        }
    ]


def test_a_shadow_that_cannot_read_the_request_fails_alone(service, model, artifact):
    ok(service.http.post(f"/v1/models/{model}/versions", content=artifact), 201)
    refused(service.http.put(f"/v1/models/{model}/aliases/live", json={"version": 3}), 409)
    point(service, model, version=1, shadow=3, force=True)
    assert service.predict(model, ROWS)["predictions"] == [pytest.approx(10)]
    (compared,) = ok(service.http.get(f"/v1/models/{model}/traffic"))["versions"][2]["shadow"]
    assert (compared["failures"], compared["disagreement"]) == (1, None)
