"""A server that answers from a script, and a client of it, as fixtures."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tutti import Client

NOW = "2026-01-01T00:00:00Z"
JOB = {"id": "job_1", "kind": "training", "status": "queued", "dataset": "d", "created_at": NOW}
DATASET = {"id": "ds_1", "name": "d", "rows": 1, "columns": [], "notes": [], "created_at": NOW}
KEY = {"id": "key_1", "name": "k", "role": "predict", "created_at": NOW, "key": "secret"}
HANG_UP, STALL = "hang up", "stall"


class Scripted(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.path, self.headers, body))
        step = self.server.script.pop(0)
        if step == STALL:
            self.server.ended.wait()
        if step in (STALL, HANG_UP):
            return
        status, document = (step, "<h1>Sorry</h1>") if isinstance(step, int) else (200, step)
        content = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as running:
        running.seen, running.ended = [], threading.Event()
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.ended.set()
        running.shutdown()


@pytest.fixture
def client(server):
    with Client(server.url, api_key="secret", retries=2) as connected:
        yield connected
