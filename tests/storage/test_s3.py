"""S3 over a slow link, and stores that differ from Amazon's, through a proxy in front of moto."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.storage.test_stores import DATA, DIGEST, put
from tests.support.homes import refused
from tests.support.servers import free_port
from tutti.errors import Code
from tutti.services import open_services
from tutti.settings import MIB, Settings
from tutti.storage.blobs.store import open_store


class Forward(BaseHTTPRequestHandler):
    """Passes a request on, unless the server's `intercept` gives a status and an error code."""

    def forward(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if refusal := self.server.intercept(self.command, self.path):
            answer = httpx.Response(refusal[0], text=f"<Error><Code>{refusal[1]}</Code></Error>")
        else:
            headers = dict(self.headers)
            answer = self.server.s3.request(self.command, self.path, headers=headers, content=body)
        self.send_response_only(answer.status_code)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # The client may have given up.
            self.end_headers()
            self.wfile.write(answer.content)

    do_GET = do_PUT = do_POST = do_DELETE = forward  # noqa: N815


@pytest.fixture
def proxy(bucket, s3_endpoint, monkeypatch):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server,
        httpx.Client(base_url=s3_endpoint, trust_env=False, timeout=60) as server.s3,
    ):
        server.intercept = lambda method, path: None
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def settings(bucket, proxy, tmp_path):
    return Settings(home=tmp_path, store_url=bucket)


def keys(proxy, settings):
    """The XML that lists the bucket."""
    return proxy.s3.get(settings.store_url.split("/")[2]).raise_for_status().text


@pytest.mark.parametrize("size", [MIB, 6 * MIB], ids=["whole", "in parts"])
def test_an_upload_may_take_longer_than_the_silence_allowed(proxy, settings, size, monkeypatch):
    monkeypatch.setattr("tutti.storage.blobs.s3.READ_TIMEOUT_SECONDS", 0.1)
    proxy.intercept = lambda method, path: time.sleep(0.4 if method == "PUT" else 0)
    assert put(open_store(settings), os.urandom(size)) in keys(proxy, settings)


def test_an_upload_to_a_silent_store_gives_up(proxy, settings, monkeypatch):
    monkeypatch.setattr("tutti.storage.blobs.s3.READ_TIMEOUT_SECONDS", 0.05)
    released = threading.Event()
    proxy.intercept = lambda method, path: released.wait(60) and (500, "InternalError")
    with refused(Code.UNAVAILABLE, "no answer"):
        put(open_store(settings), b"small")
    released.set()


def test_a_store_without_bulk_delete_deletes(proxy, settings):
    proxy.intercept = lambda method, path: "?delete" in path and (501, "NotImplemented")
    store = open_store(settings)
    store.delete(put(store, DATA))
    assert DIGEST not in keys(proxy, settings)


def test_deleting_an_absent_key_succeeds_where_the_store_says_404(proxy, settings):
    store = open_store(settings)
    cached = store.fetch(put(store, DATA))
    proxy.intercept = lambda method, path: (404, "NoSuchKey")
    store.delete(DIGEST)
    assert not cached.exists()


def test_a_blob_that_cannot_be_deleted_holds_up_no_other(proxy, settings, monkeypatch):
    monkeypatch.setattr("tutti.services.blobs.COLLECT_SECONDS", 60)
    with closing(open_services(settings)) as services:
        digests = [services.blobs.put_bytes(bytes([number])) for number in range(3)]
        proxy.intercept = lambda method, path: digests[0] in path and (403, "AccessDenied")
        with refused(Code.UNAVAILABLE, "AccessDenied"):
            services.blobs.collect_garbage(grace_seconds=-1)
        assert [digest in keys(proxy, settings) for digest in digests] == [True, False, False]
        proxy.intercept = lambda method, path: None
        services.blobs.collect_garbage(grace_seconds=-1)
        assert digests[0] not in keys(proxy, settings)


def test_a_missing_bucket_is_not_taken_for_a_missing_file(bucket, tmp_path):
    store = open_store(Settings(home=tmp_path, store_url="s3://no-such-bucket"))
    for use in (store.read, store.delete, lambda _: put(store, DATA)):
        with refused(Code.UNAVAILABLE, "NoSuchBucket"):
            use(hashlib.sha256(b"").hexdigest())


@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["worker"]])
def test_a_missing_bucket_stops_the_start(bucket, tmp_path, command):
    variables = {"TUTTI_HOME": str(tmp_path), "TUTTI_STORE_URL": "s3://no-such-bucket"}
    ended = subprocess.run(
        [sys.executable, "-m", "tutti", *command],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ended.returncode != 0
    assert "NoSuchBucket" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_refused_credentials_are_named(proxy, settings):
    proxy.intercept = lambda method, path: (403, "InvalidAccessKeyId")
    with refused(Code.INVALID_SETTING, "InvalidAccessKeyId"):
        open_store(settings).check()


@pytest.mark.parametrize(("scheme", "reason"), [("http://", "no answer"), ("", "must start with")])
def test_a_wrong_endpoint_is_named(settings, scheme, reason, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"{scheme}127.0.0.1:{free_port()}")
    with refused(Code.INVALID_SETTING, reason):
        open_store(settings).check()


def test_credentials_that_may_only_read_pass_the_check(proxy, settings):
    put(open_store(settings), DATA)
    proxy.intercept = lambda method, path: method != "GET" and (403, "AccessDenied")
    store = open_store(settings.model_copy(update={"home": settings.home / "replica"}))
    store.check()
    assert store.read(DIGEST) == DATA


def test_a_store_that_makes_its_bucket_at_the_first_write_passes_the_check(proxy, tmp_path):
    def make_bucket(method, path):
        if method == "PUT":
            proxy.s3.put("made-on-demand").raise_for_status()

    proxy.intercept = make_bucket
    settings = Settings(home=tmp_path, store_url="s3://made-on-demand/store")
    open_store(settings).check()
    assert "<Key>" not in keys(proxy, settings)
