"""The client under the proxy variables, with a service and a proxy on loopback."""

import os
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.commands import closed_port
from tutti import Client, TuttiError, UnreachableError

REMOTE = "tutti.invalid"
"""Only ever named to the proxy, which forwards nothing."""


class Recording(BaseHTTPRequestHandler):
    def answer(self):
        self.server.seen.append(self.path)
        self.send_response(403 if self.command == "CONNECT" else 204)
        self.end_headers()

    do_GET = do_CONNECT = answer  # noqa: N815


@contextmanager
def recording():
    with HTTPServer(("127.0.0.1", 0), Recording) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def proxy(monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    monkeypatch.setitem(sys.modules, "socksio", None)
    with recording() as server:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        yield server


def ask(url):
    with Client(url, api_key="secret") as client:
        client.check_ready()


@pytest.mark.parametrize("host", ["127.0.0.1", "LOCALHOST", "127.1", "0.0.0.0"])
def test_loopback_never_uses_a_proxy(proxy, host):
    with recording() as service:
        ask(f"http://{host}:{service.server_port}")
    assert (service.seen, proxy.seen) == (["/readyz"], [])


def test_another_host_is_reached_through_the_proxy(proxy):
    ask(f"http://{REMOTE}")
    assert proxy.seen == [f"http://{REMOTE}/readyz"]


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("ALL_PROXY", "socks5://127.0.0.1:{port}", "socksio"),
        ("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:{port}", "http://host:3128"),
        ("HTTP_PROXY", "http://me:hunter2@127.0.0.1:port", "http://host:3128"),
        ("NO_PROXY", "localhost,[::1]", "no brackets"),
        ("NO_PROXY", "fd00::/8", "or range"),
    ],
)
def test_an_unusable_variable_is_named_and_spares_loopback(proxy, monkeypatch, name, value, advice):
    monkeypatch.setenv(name, value.format(port=proxy.server_port))
    with pytest.raises(TuttiError, match=f"{name}.*{advice}") as raised:
        Client(f"http://{REMOTE}")
    assert "hunter2" not in str(raised.value)
    with recording() as service:
        ask(f"http://127.0.0.1:{service.server_port}")
    assert service.seen == ["/readyz"]
    for host in ("[::1]", "[::ffff:127.0.0.1]", "localhost.", "app.localhost"):
        Client(f"http://{host}").close()


def test_a_proxy_that_refuses_or_is_down_is_named(monkeypatch):
    with pytest.raises(UnreachableError, match=r"403.*HTTPS_PROXY is set"):
        ask(f"https://{REMOTE}")
    with closed_port() as nowhere:
        monkeypatch.setenv("HTTP_PROXY", nowhere)
        with pytest.raises(UnreachableError, match="HTTP_PROXY is set"):
            ask(f"http://{REMOTE}")
