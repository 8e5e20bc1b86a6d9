"""Clients and proxies that use HTTP in less common ways."""

import json
import re
import select
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urljoin

import pytest

from tests.support.service import ok, serving, wait_until
from tests.support.wire import connect, post, reply_on

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}
PUBLIC = "https://example.com/ml/tutti"
"""Where a proxy that adds TLS and strips a prefix would show the service. It is never called."""


@pytest.mark.parametrize("body", [json.dumps([ROW]).encode(), b"age,visits,plan\n30,2.5,basic\n"])
def test_a_thousand_pipelined_requests_are_all_answered(service, churn, body):
    request = post(f"/v1/models/{churn}/predict", body).replace(
        b"\r\n", b"\r\nx-padding: %b\r\n" % (b"a" * 700), 1
    )
    last = b"GET /healthz HTTP/1.1\r\nconnection: close\r\n\r\n"
    with connect(service) as line, ThreadPoolExecutor(1) as pool:
        pool.submit(line.sendall, request * 1_000 + last)
        replies = b"".join(iter(lambda: line.recv(2**16), b""))
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"200"] * 1_001


def behind_the_proxy(page, link):
    """The path that reaches the service when a browser at `page` follows `link`."""
    url = urljoin(PUBLIC + page, link)
    assert url.startswith(PUBLIC + "/")
    return url.removeprefix(PUBLIC)


@pytest.mark.parametrize(("path", "query"), [("/v1/datasets", "?limit=1"), ("/docs", "")])
def test_a_trailing_slash_keeps_the_scheme_and_the_prefix(service, path, query):
    response = service.http.get(f"{path}/{query}")
    assert response.status_code == 307
    assert behind_the_proxy(f"{path}/", response.headers["location"]) == path + query


@pytest.mark.parametrize("page", ["/", "/docs"])
def test_pages_work_under_a_prefix(service, page):
    links = re.findall(r"""(?:src=|href=|url: )["']([^"'#]+)""", service.http.get(page).text)
    assert len(links) >= 4
    for link in links:
        assert service.http.get(behind_the_proxy(page, link)).status_code == 200


def test_the_docs_try_requests_under_the_prefix(service):
    (server,) = ok(service.http.get("/openapi.json"))["servers"]
    assert behind_the_proxy("/openapi.json", server["url"]) == "/"


def test_a_slow_download_goes_on_and_a_shutdown_ends_an_upload_with_a_problem(tmp_path):
    with serving(tmp_path / "home", "--workers", 0, idle_seconds=1, shutdown_seconds=1) as service:
        with connect(service, buffer=2**15) as line:
            asset = b"GET /docs/assets/swagger-ui-bundle.js HTTP/1.1\r\n\r\n"
            line.sendall(asset * 8 + b"GET /healthz HTTP/1.1\r\nconnection: close\r\n\r\n")
            for _ in range(30):  # 200 kB a second, for three idle periods.
                assert line.recv(20_000)
                time.sleep(0.1)
            assert b'"status":"ok"' in b"".join(iter(lambda: line.recv(2**16), b""))[-100:]

        with connect(service) as line, ThreadPoolExecutor(1) as pool:
            head = "POST /v1/datasets HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: 9999999"
            line.sendall(f"{head}\r\n\r\n".encode())
            assert line.recv(100).startswith(b"HTTP/1.1 100")
            stopping = pool.submit(service.stop)
            while not select.select([line], [], [], 0.1)[0]:
                line.sendall(b"1,2\n" * 500)
            with reply_on(line) as reply:
                assert (reply.status, reply.headers["retry-after"]) == (503, "1")
                assert json.load(reply)["code"] == "unavailable"
            assert stopping.result() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="Needs several loopback addresses.")
def test_a_full_process_closes_an_idle_connection_of_whoever_holds_most(tmp_path):
    health, greedy, modest = b"GET /healthz HTTP/1.1\r\n\r\n", "127.0.0.2", "127.0.0.3"
    with (
        serving(tmp_path / "home", "--workers", 0, max_connections=5) as service,
        ExitStack() as held,
    ):
        service.http.close()
        (api,) = service.api_processes()
        wait_until(lambda: not any(each.raddr for each in api.net_connections("tcp")))

        def open_from(address, request):
            line = socket.create_connection(("127.0.0.1", service.port), 60, (address, 0))
            held.enter_context(line).sendall(request)
            return line

        def response(line):
            with reply_on(line) as reply:
                return reply.status, b"TUTTI_MAX_CONNECTIONS" in reply.read()

        def start_upload():
            head = b"POST /v1/datasets HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: 9"
            assert open_from(greedy, head + b"\r\n\r\n").recv(100).startswith(b"HTTP/1.1 100")

        oldest = open_from(modest, health)
        assert response(oldest) == (200, False)
        start_upload()
        start_upload()
        unfinished, idle = open_from(greedy, health[:-2]), open_from(greedy, health)
        assert response(idle) == (200, False)

        assert response(open_from(modest, health)) == (200, False)
        assert response(unfinished) == (503, True)
        start_upload()
        assert response(idle) == (503, True)
        # All that it holds are busy now, and the other address holds fewer.
        assert response(open_from(greedy, health)) == (503, True)
        oldest.sendall(health)
        assert response(oldest) == (200, False)
