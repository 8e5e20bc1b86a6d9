"""`tutti serve` as a set of processes."""

import json
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.service import customers, environment, ok, refused, serving, wait_until

ROWS = customers(3).to_dicts()
BODY = json.dumps({"rows": ROWS}).encode()


def counted(service, name):
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return sum(each.value for family in families for each in family.samples if each.name == name)


def gone(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def refuses_connections(port):
    with socket.socket() as line:
        return line.connect_ex(("127.0.0.1", port)) != 0


def test_processes_share_their_counts_are_replaced_and_end_with_their_parent(tmp_path, artifact):
    with serving(tmp_path / "home", "--processes", 2, "--workers", 0, api_key="k") as service:
        wait_until(lambda: sum(line["message"] == "ready" for line in service.log_lines) == 2)
        service.http.headers["connection"] = "close"
        ok(service.http.post("/v1/models/m/versions", content=artifact), 201)
        first, second = service.api_processes()
        for asleep in (first, second):
            asleep.suspend()
            try:
                for _ in range(5):
                    service.predict("m", ROWS)
            finally:
                asleep.resume()
        assert counted(service, "tutti_predicted_rows_total") == 30

        def stored_requests():
            return ok(service.http.get("/v1/models/m/traffic"))["versions"][0]["requests"]

        wait_until(lambda: stored_requests() == 10)
        first.kill()
        wait_until(lambda: len(set(service.api_processes()) - {first}) == 2)
        service.predict("m", ROWS)
        assert counted(service, "tutti_predicted_rows_total") == 33

        family = service.descendants()
        service.process.kill()
        wait_until(lambda: gone(family))


def test_sigterm_drains_and_a_restart_gives_the_same_answer(tmp_path, artifact):
    home = tmp_path / "home"
    with serving(home, "--workers", 0) as service, ThreadPoolExecutor(1) as pool:
        ok(service.http.post("/v1/models/m/versions", content=artifact), 201)
        before = service.predict("m", ROWS)
        request = {"dataset": service.upload(customers())["id"], "model": "m", "target": "churn"}
        job = ok(service.http.post("/v1/jobs", json=request), 202)
        with (
            socket.create_connection(("127.0.0.1", service.port), timeout=60) as line,
            httpx.stream("GET", f"{service.url}/v1/jobs/{job['id']}/events", timeout=60) as events,
        ):
            head = "POST /v1/models/m/predict HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: "
            line.sendall(f"{head}{len(BODY)}\r\n\r\n".encode())
            assert line.recv(100).startswith(b"HTTP/1.1 100")
            stopping = pool.submit(service.stop)
            wait_until(lambda: refuses_connections(service.port))
            line.sendall(BODY)
            reply = b"".join(iter(lambda: line.recv(2**16), b""))
            assert b'"queued"' in events.read()
        assert json.loads(reply.partition(b"\r\n\r\n")[2]) == before
        assert stopping.result() == 0
    with serving(home, "--workers", 0) as service:
        assert service.predict("m", ROWS) == before
        assert ok(service.http.get("/v1/models/m/traffic"))["versions"][0]["requests"] == 3
        check_that_predictions_outlast_the_database(service, before)


def check_that_predictions_outlast_the_database(service, expected):
    def status():
        return ok(service.http.get("/readyz"))["status"]

    with closing(sqlite3.connect(next(service.home.glob("*.db")), timeout=60)) as database:
        database.execute("ALTER TABLE revision RENAME TO hidden")
        wait_until(lambda: status() == "degraded")
        assert service.predict("m", ROWS) == expected
        refused(service.http.post("/v1/models/other/predict", content=BODY), 503, "unavailable")
        assert counted(service, "tutti_database_up") == 0
        database.execute("ALTER TABLE hidden RENAME TO revision")
    wait_until(lambda: status() == "ok")


def test_the_api_process_loads_no_fitting_library(service, churn):
    service.predict(churn, ROWS, explain=True, members=True)
    (api,) = service.api_processes()
    mapped = " ".join(region.path for region in api.memory_maps())
    assert "numba" in mapped
    assert "sklearn" not in mapped
    assert "lightgbm" not in mapped


def test_memory_and_open_files_level_off_under_bad_requests_and_swaps(service, artifact):
    path, (api,) = "/v1/models/levelling", service.api_processes()
    for _ in range(2):
        ok(service.http.post(f"{path}/versions", content=artifact), 201)
    head = f"POST {path}/predict HTTP/1.1\r\ncontent-length: %d\r\n%s\r\n".encode()
    requests = [head % (len(body), b"") + body for body in [BODY] * 248 + [b'{"rows": [1]}']]
    burst = b"".join([*requests, head % (1, b"connection: close\r\n") + b"{"])

    def use_after(swaps):
        for swap in range(swaps):
            ok(service.http.put(f"{path}/aliases/live", json={"version": 1 + swap % 2}))
            for _ in range(2):
                with socket.create_connection(("127.0.0.1", service.port), timeout=60) as line:
                    line.sendall(burst)
                    replies = b"".join(iter(lambda line=line: line.recv(2**20), b""))
                assert replies.count(b"HTTP/1.1 200") == 248
        return api.memory_info().rss, api.num_fds()

    (memory, files), (later_memory, later_files) = use_after(30), use_after(70)
    assert later_memory - memory < 8 * 2**20
    assert later_files - files < 5


@pytest.mark.parametrize(
    ("port_in_use", "settings", "words"),
    [
        (True, {}, "Address already in use"),
        (False, {"max_columns": "many"}, "TUTTI_MAX_COLUMNS"),
        (False, {"log_level": "loud"}, "TUTTI_LOG_LEVEL"),
        (False, {"database_url": "nonsense"}, "TUTTI_DATABASE_URL"),
    ],
)
def test_a_start_that_cannot_work_is_one_line(tmp_path, port_in_use, settings, words):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1] if port_in_use else 0
        ended = subprocess.run(
            [sys.executable, "-m", "tutti", "serve", "--port", str(port)],
            env=environment(tmp_path, **settings),
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert ended.returncode == 1
    assert words in ended.stderr
    assert ended.stderr.count("\n") == 1
