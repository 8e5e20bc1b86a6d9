import json
import re
import socket

import httpx
import pytest

from tests.support.service import ok, refused, serving, wait_until
from tutti.schemas.admin import KeyRequest
from tutti.services import open_services
from tutti.settings import Settings

BODY = {"rows": [{"age": 30, "visits": 2.5, "plan": "basic"}]}
PREDICT = "/v1/models/m/predict"


@pytest.fixture(scope="module")
def exposed(tmp_path_factory, artifact):
    home = tmp_path_factory.mktemp("exposed") / "home"
    with serving(home, "--host", "0.0.0.0", "--workers", 0) as service:
        (service.key,) = re.findall(r"TUTTI_API_KEY=(\S+)", service.output)
        service.http.headers.update(bearer(service.key))
        ok(service.http.post("/v1/models/m/versions", content=artifact), 201)
        yield service


@pytest.fixture
def stranger(exposed):
    with httpx.Client(base_url=exposed.url, trust_env=False, timeout=60) as http:
        yield http


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def new_key(service, role):
    return ok(service.http.post("/v1/keys", json={"name": role, "role": role}), 201)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "evil.example"},
        {"host": "localhost.evil.example:80"},
        {"origin": "https://evil.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_without_a_key_a_foreign_host_or_origin_is_refused(service, churn, headers):
    path = f"/v1/models/{churn}/predict"
    ok(service.http.post(path, json=BODY, headers={"origin": service.url}))
    refused(service.http.post(path, json=BODY, headers=headers), 403, "forbidden")
    refused(service.http.get("/v1/datasets", headers=headers), 403, "forbidden")


def test_only_health_and_the_dashboards_files_are_open(exposed, stranger):
    paths = ok(exposed.http.get("/openapi.json"))["paths"]
    calls = [(method, re.sub("{.*?}", "1", path)) for path in paths for method in paths[path]]
    calls += [("get", path) for path in ("/", "/docs", "/openapi.json", "/absent")]
    opened = {path for method, path in calls if stranger.request(method, path).status_code != 401}
    assert opened == {"/", "/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
    assert stranger.post(PREDICT).headers["www-authenticate"] == "Bearer"
    refused(stranger.post(PREDICT, json=BODY, headers=bearer("wrong")), 401, "unauthorized")


@pytest.mark.parametrize(
    ("method", "path", "least"),
    [
        ("POST", PREDICT, "predict"),
        ("GET", "/v1/models/m", "predict"),
        ("GET", "/metrics", "predict"),
        ("GET", "/v1/datasets", "train"),
        ("POST", "/v1/jobs", "train"),
        ("PUT", "/v1/models/m/aliases/live", "train"),
        ("DELETE", "/v1/models/m/versions/1", "train"),
        ("GET", "/v1/models/m/logging/file", "train"),
        ("POST", "/v1/models/m/outcomes", "train"),
        ("GET", "/v1/models/m/accuracy", "train"),
        ("POST", "/v1/models/m/retrain", "train"),
        ("PUT", "/v1/models/m/logging", "admin"),
        ("DELETE", "/v1/models/m/logging", "admin"),
        ("DELETE", "/v1/models/absent", "admin"),
        ("GET", "/v1/models/m/versions/1/artifact", "admin"),
        ("POST", "/v1/models/m/versions", "admin"),
        ("POST", "/v1/keys", "admin"),
    ],
)
def test_a_role_may_do_what_those_below_it_may(exposed, stranger, method, path, least):
    roles = ["predict", "train", "admin"]
    replies = [
        stranger.request(method, path, headers=bearer(new_key(exposed, role)["key"]))
        for role in roles
    ]
    allowed = [r for r, reply in zip(roles, replies, strict=True) if reply.status_code != 403]
    assert allowed == roles[roles.index(least) :]
    assert 401 not in [reply.status_code for reply in replies]


@pytest.mark.parametrize(("key", "status"), [(None, b"200"), ("wrong", b"401"), ("", b"401")])
def test_a_request_that_comes_in_one_packet_meets_the_same_guard(exposed, key, status):
    body, key = json.dumps(BODY), exposed.key if key is None else key
    head = f"POST {PREDICT} HTTP/1.1\r\nauthorization: Bearer {key}\r\ncontent-length: {len(body)}"
    with socket.create_connection(("127.0.0.1", exposed.port), timeout=60) as line:
        line.sendall(f"{head}\r\n\r\n{body}".encode())
        assert line.recv(2**16)[9:12] == status


def test_a_browser_may_give_the_key_as_a_password_for_the_docs_alone(exposed, stranger):
    assert stranger.get("/docs").headers["www-authenticate"].startswith("Basic")
    assert stranger.get("/docs", auth=("", exposed.key)).status_code == 200
    refused(stranger.get("/v1/datasets", auth=("", exposed.key)), 401)


def test_a_revoked_key_stops_working_and_no_key_is_kept_in_the_clear(exposed, stranger):
    key = new_key(exposed, "predict")
    ok(stranger.post(PREDICT, json=BODY, headers=bearer(key["key"])))
    assert key["key"] not in exposed.http.get("/v1/keys").text
    assert exposed.http.delete(f"/v1/keys/{key['id']}").status_code == 204
    refused(stranger.post(PREDICT, json=BODY, headers=bearer(key["key"])), 401)
    stored = b"".join(file.read_bytes() for file in exposed.home.rglob("*") if file.is_file())
    for secret in (key["key"], exposed.key):
        assert secret not in exposed.log
        assert secret.encode() not in stored


def test_keys_changed_elsewhere_take_hold_and_the_last_one_leaves_the_service_locked(tmp_path):
    with serving(tmp_path / "home", "--workers", 0, allowed_hosts="tutti.test") as service:
        ok(service.http.get("/v1/models", headers={"host": "tutti.test:80"}))
        elsewhere = open_services(Settings(home=service.home))
        key = elsewhere.keys.create(KeyRequest(name="only"))
        wait_until(lambda: service.http.get("/v1/models").status_code == 401)
        ok(service.http.get("/v1/models", headers=bearer(key.key)))
        elsewhere.keys.revoke(key.id)
        elsewhere.close()
        wait_until(lambda: service.http.get("/v1/models", headers=bearer(key.key)).is_error)
        refused(service.http.get("/v1/models"), 401)


def test_the_audit_log_names_the_key_and_shows_keys_only_to_admins(exposed, stranger):
    trainer, predictor = (bearer(new_key(exposed, role)["key"]) for role in ("train", "predict"))
    dataset = ok(stranger.post("/v1/datasets", content="a,b\n1,2\n3,4", headers=trainer), 201)
    stranger.delete(f"/v1/datasets/{dataset['id']}?reason=wrong+file", headers=trainer)

    seen = ok(stranger.get("/v1/audit", headers=trainer))["items"]
    assert seen[0] | {"at": None} == {
        "at": None,
        "actor": "train",
        "action": "dataset.delete",
        "subject": dataset["id"],
        "model": None,
        "version": None,
        "reason": "wrong file",
    }
    assert "key.create" not in {record["action"] for record in seen}
    assert ok(exposed.http.get("/v1/audit"))["items"][2]["action"] == "key.create"
    refused(stranger.get("/v1/audit", headers=predictor), 403)
