import json
import re
import resource
import select
from contextlib import ExitStack, suppress

import pytest

from tests.support.service import ok, refused, serving, wait_until
from tests.support.wire import connect

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}
SPARSE = ROW | dict.fromkeys("abcdef")
PREDICT = "/v1/models/m/predict"
HEAD = f"POST {PREDICT} HTTP/1.1\r\nhost: localhost\r\n".encode()


@pytest.fixture(scope="module")
def tight(tmp_path_factory, artifact):
    with serving(
        tmp_path_factory.mktemp("tight") / "home",
        *("--workers", 0),
        max_upload_bytes=len(artifact),
        max_request_bytes=40_000,
        max_spec_bytes=1_000,
        max_request_rows=20,
        max_response_cells=100,
        max_json_depth=8,
        idle_seconds=1,
        model_cache_bytes=1,
    ) as service:
        # A kept connection could be closed as idle just when it is used again.
        service.http.headers["connection"] = "close"
        for name in ("m", "other"):
            ok(service.http.post(f"/v1/models/{name}/versions", content=artifact), 201)
        yield service


def reply_to(service, request, drip=b""):
    """All that comes back before the service hangs up. `drip` is sent again and again till then."""
    with connect(service) as line, suppress(ConnectionError):
        reply = b""
        line.sendall(request)
        while drip and not select.select([line], [], [], 0.1)[0]:
            line.sendall(drip)
        while chunk := line.recv(2**16):
            reply += chunk
    return reply


@pytest.mark.parametrize(
    ("path", "setting"),
    [
        ("/v1/datasets", b"TUTTI_MAX_UPLOAD_BYTES"),
        (PREDICT, b"TUTTI_MAX_REQUEST_BYTES"),
        ("/v1/jobs", b"TUTTI_MAX_SPEC_BYTES"),
    ],
)
def test_a_body_declared_too_long_is_refused_unread(tight, path, setting):
    head = f"POST {path} HTTP/1.1\r\nconnection: close\r\ncontent-length: {10**12}\r\n\r\n"
    reply = reply_to(tight, head.encode())
    assert reply.startswith(b"HTTP/1.1 413")
    assert setting in reply


def test_a_chunked_body_is_refused_once_it_passes_the_limit(tight):
    head = HEAD + b"transfer-encoding: chunked\r\n\r\n"
    assert reply_to(tight, head, drip=b"4000\r\n" + b" " * 0x4000 + b"\r\n")[9:12] == b"413"


@pytest.mark.parametrize(
    ("query", "request_", "setting"),
    [
        ("", {"json": {"rows": [ROW] * 21}}, "TUTTI_MAX_REQUEST_ROWS"),
        ("", {"content": "age,visits,plan\n" + "1,2,pro\n" * 21}, "TUTTI_MAX_REQUEST_ROWS"),
        ("members=true", {"json": {"rows": [ROW] * 20}}, "TUTTI_MAX_RESPONSE_CELLS"),
        ("keep=a,b,c,d,e,f", {"json": [SPARSE] + [{}] * 19}, "TUTTI_MAX_RESPONSE_CELLS"),
        ("", {"content": '{"rows": [{"a": ' + "[" * 9 + "]" * 9 + "}]}"}, "TUTTI_MAX_JSON_DEPTH"),
    ],
)
def test_a_prediction_past_a_limit_names_the_setting(tight, query, request_, setting):
    response = tight.http.post(PREDICT, params=query, **request_)
    assert setting in refused(response, 413, "too_large")["detail"]
    assert len(tight.predict("m", [ROW] * 20)["predictions"]) == 20


@pytest.mark.parametrize(
    ("request_", "drip", "status"),
    [
        (b"", b"", b""),
        (HEAD + b"x-slow: ", b"a", b"408"),
        (HEAD + b"content-length: 30000\r\n\r\n", b" ", b"408"),
        (HEAD + b"x-long: " + b"a" * 70_000, b"", b"413"),
        (
            HEAD.replace(b" H", b"?%b H" % (b"a" * 70_000)) + b"content-length: 9\r\n\r\n",
            b"",
            b"413",
        ),
        (b"\x16\x03\x01 not HTTP", b"", b"400"),
    ],
    ids=["idle", "slow head", "slow body", "long head", "long URL", "garbage"],
)
def test_a_slow_or_broken_connection_is_told_why_and_closed(tight, request_, drip, status):
    assert reply_to(tight, request_, drip)[9:12] == status


def test_pipelined_requests_are_answered_in_order_whichever_way_each_goes(tight):
    row, table = json.dumps({"rows": [ROW]}).encode(), b"age,visits,plan\n30,2.5,basic\n"
    upgrade = b"connection: upgrade\r\nupgrade: h2c\r\n"
    requests = [
        (row, b""),
        (table, b""),
        (b"{", b""),
        (row, upgrade),
        (row, b"connection: close\r\n"),
    ]
    sent = b"".join(
        HEAD
        + b"x-request-id: %d\r\ncontent-length: %d\r\n%b\r\n%b" % (number, len(body), more, body)
        for number, (body, more) in enumerate(requests)
    )
    replies = re.findall(r"(?s)HTTP/1.1 (\d+).*?x-request-id: (\d)", reply_to(tight, sent).decode())
    assert replies == [("200", "0"), ("200", "1"), ("400", "2"), ("200", "3"), ("200", "4")]


def test_large_bodies_share_a_memory_pool_and_give_it_back(tight):
    with ExitStack() as held:
        lines = [held.enter_context(connect(tight)) for _ in range(5)]
        for line in lines:
            line.sendall(HEAD + b"content-length: 40000\r\n\r\n" + b" " * 39_000)
        assert b"429" in [line.recv(2**16)[9:12] for line in lines]
    padded = json.dumps({"rows": [ROW]}).encode().ljust(39_000)
    wait_until(lambda: tight.http.post(PREDICT, content=padded).status_code == 200)


def test_a_client_that_stops_reading_is_cut_off(tight):
    (api,) = tight.api_processes()
    with connect(tight) as line:
        line.sendall(b"GET /docs/assets/swagger-ui-bundle.js HTTP/1.1\r\n\r\n" * 50)
        assert line.recv(12) == b"HTTP/1.1 200"
        ours = line.getsockname()
        wait_until(lambda: ours not in [each.raddr for each in api.net_connections("tcp")], 20)
    ok(tight.http.get("/healthz"))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux limits another process.")
def test_a_full_disk_refuses_writes_while_predictions_go_on(tight, artifact):
    (api,) = tight.api_processes()
    roomy = api.rlimit(resource.RLIMIT_FSIZE)
    api.rlimit(resource.RLIMIT_FSIZE, (1, roomy[1]))
    try:
        refused(tight.http.post("/v1/datasets", content="x,y\n1,2\n3,4\n"), 507, "disk_full")
        refused(tight.http.post("/v1/models/m/versions", content=artifact), 507, "disk_full")
        refused(tight.http.put("/v1/models/m/aliases/next", json={"version": 1}), 507, "disk_full")
        assert tight.predict("m", [ROW])["version"] == 1
    finally:
        api.rlimit(resource.RLIMIT_FSIZE, roomy)
    assert ok(tight.http.get("/v1/models/m/versions"))["items"][0]["version"] == 1
    ok(tight.http.put("/v1/models/m/aliases/next", json={"version": 1}))


def test_waiting_for_a_job_is_not_idleness(tight):
    dataset = tight.upload("x,y\n" + "1,a\n2,b\n" * 10)
    request = {"dataset": dataset["id"], "model": "never", "target": "y"}
    job = ok(tight.http.post("/v1/jobs", json=request), 202)
    assert ok(tight.http.get(f"/v1/jobs/{job['id']}?wait=1.8"))["status"] == "queued"


def test_a_cache_with_room_for_one_version_serves_two_and_holds_one(tight):
    answers = [tight.predict(name, [ROW])["probabilities"] for name in ("m", "other", "m")]
    assert answers[0] == answers[1] == answers[2]
    assert "\ntutti_loaded_versions 1.0\n" in tight.http.get("/metrics").text
