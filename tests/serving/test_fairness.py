"""A request costs what its size and its key allow, and one client cannot starve the others."""

import gzip
import io
import json
import select
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.support.service import ok, refused, serving, wait_until
from tests.support.wire import connect, post, reply_on

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}
PREDICT = "/v1/models/m/predict"
INFER, INVOKE = "/v2/models/m/infer", "/mlflow/m/invocations"
LIMIT = 2**20
PADDED = json.dumps({"rows": [ROW]}).encode().ljust(LIMIT)
JSON = {"content-type": "application/json"}


def with_two_keys(folder, artifact, **settings):
    with serving(folder / "home", "--workers", 0, api_key="secret", **settings) as service:
        ok(service.http.post("/v1/models/m/versions", content=artifact), 201)
        made = [service.http.post("/v1/keys", json={"name": n, "role": "predict"}) for n in "ab"]
        service.greedy, service.modest = (ok(each, 201)["key"] for each in made)
        yield service


@pytest.fixture(scope="module")
def roomy(tmp_path_factory, artifact):
    yield from with_two_keys(tmp_path_factory.mktemp("roomy"), artifact, threads=1)


@pytest.fixture(scope="module")
def cramped(tmp_path_factory, artifact):
    yield from with_two_keys(tmp_path_factory.mktemp("cramped"), artifact, max_request_bytes=LIMIT)


def send(service, key, body, path=PREDICT, **headers):
    headers = {"authorization": f"Bearer {key}", **JSON, **headers}
    return service.http.post(path, content=io.BytesIO(body), headers=headers)


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


@pytest.mark.skipif(sys.platform != "linux", reason="Reads the peak of memory from /proc.")
@pytest.mark.parametrize(
    ("path", "before", "item", "millions", "after"),
    [
        (PREDICT, b"[", b"{},", 40, b"{}]"),
        (INFER, b"[", b"{},", 40, b"{}]"),
        (INVOKE, b"[", b"{},", 40, b"{}]"),
        (PREDICT, b"[", b"[],", 4, b"[]]"),
        (PREDICT, b"", b"{}\n", 4, b""),
        (INFER, b'{"inputs": [{"data": [', b'"ab",', 13, b'""]}]}'),
        (PREDICT, b'{"rows": [{"age": [', b"0,", 26, b"0]}]}"),
    ],
)
def test_json_of_countless_tiny_values_is_refused_before_it_is_built(
    roomy, path, before, item, millions, after
):
    body = before + item * (millions * 10**6) + after
    (api,) = roomy.api_processes()
    Path(f"/proc/{api.pid}/clear_refs").write_text("5")
    start = peak_bytes(api)
    for content, coding in [(gzip.compress(body, 1), "gzip"), (body, "identity")]:
        response = send(roomy, roomy.greedy, content, path, **{"content-encoding": coding})
        assert response.status_code == 413
        assert "TUTTI_MAX_PARSED_BYTES" in response.text
    assert peak_bytes(api) - start < 300e6


def test_an_array_of_more_than_a_request_s_rows_is_not_finished(roomy):
    body = b'{"columns": {"age": [' + b"0," * 2_000_000 + b"never read"
    problem = refused(send(roomy, roomy.greedy, body), 413)
    assert "TUTTI_MAX_REQUEST_ROWS" in problem["detail"]


def test_gzipped_json_is_answered_and_limited_as_the_plain_body_is(cramped):
    expected = ok(send(cramped, cramped.modest, PADDED))
    members = gzip.compress(PADDED[:20]) + gzip.compress(PADDED[20:])
    assert ok(send(cramped, cramped.modest, members)) == expected
    refused(send(cramped, cramped.modest, gzip.compress(PADDED + b" ")), 413)


def test_unread_replies_fill_only_their_own_client_s_share(cramped):
    body = json.dumps({"columns": {name: [cell] * 12_000 for name, cell in ROW.items()}}).encode()
    request = post(f"{PREDICT}?members=true", body, cramped.greedy)
    with ExitStack() as held:
        statuses = []
        for _ in range(12):
            line = held.enter_context(connect(cramped, buffer=4096))
            line.sendall(request)
            statuses.append(held.enter_context(reply_on(line)).status)
        assert statuses[0] == 200
        assert statuses[-6:] == [429] * 6
        refused(send(cramped, cramped.greedy, gzip.compress(PADDED)), 429)
        ok(send(cramped, cramped.greedy, PADDED.rstrip()))
        ok(send(cramped, cramped.modest, PADDED))
    wait_until(lambda: send(cramped, cramped.greedy, PADDED).status_code == 200, 10)


def test_slow_bodies_keep_out_no_other_key_and_give_way_to_their_own(cramped):
    request = post(PREDICT, PADDED, cramped.greedy)
    with ExitStack() as held:
        lines = [held.enter_context(connect(cramped)) for _ in range(4)]
        for line in lines:
            line.sendall(request[:-1])
        wait_until(lambda: select.select(lines, [], [], 0)[0], 10)
        ok(send(cramped, cramped.modest, PADDED))
        wait_until(lambda: send(cramped, cramped.greedy, PADDED).status_code == 200, 10)


@pytest.fixture(scope="module")
def slow(service, roomy):
    """Rows for a model named `slow`, which compares each with thousands of others."""
    x = np.random.default_rng(0).normal(size=(4_000, 30)).round(3)
    table = pl.DataFrame(x)
    dataset = service.upload(table.with_columns(y=x.sum(axis=1)))
    name = service.train(dataset, "y", {"kind": "knn"})["model"]
    artifact = service.http.get(f"/v1/models/{name}/versions/1/artifact").content
    ok(roomy.http.post("/v1/models/slow/versions", content=artifact), 201)
    return table


def is_idle(process):
    return process.cpu_percent(0.3) < 10


@pytest.mark.parametrize("query", ["explain=true", "explain=false"])
def test_slow_work_blocks_no_other_model_and_ends_with_its_client(roomy, slow, query):
    rows = slow.head(50) if query == "explain=true" else pl.concat([slow] * 20)
    request = post(f"/v1/models/slow/predict?{query}", rows.write_csv().encode(), roomy.greedy)
    (api,) = roomy.api_processes()
    with ExitStack() as held:
        lines = [held.enter_context(connect(roomy)) for _ in range(6)]
        for line in lines:
            line.sendall(request)
        wait_until(lambda: not is_idle(api), 10)
        many = json.dumps([ROW] * 30_000).encode()
        ok(send(roomy, roomy.greedy, many))
        ok(send(roomy, roomy.greedy, PADDED.rstrip(), f"{PREDICT}?explain=true"))
        assert len(select.select(lines, [], [], 0)[0]) < 3
    spent = sum(api.cpu_times()[:2])
    wait_until(lambda: is_idle(api))
    assert sum(api.cpu_times()[:2]) - spent < 3
