"""Real PostgreSQL, S3 and Dask servers on loopback, as fixtures.

Where one is not installed its tests are skipped, unless `CI` is set: there a skip would hide them.
"""

import importlib.util
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from tests.support.service import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def require(found, name):
    if not found:
        give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        give_up(f"{name} is not installed")
    return found


@contextmanager
def process(*command, stop=signal.SIGKILL, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([str(word) for word in command], **quiet | options) as running:
        try:
            yield running
        finally:
            running.send_signal(stop)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class PostgreSQL:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._port = free_port()
        self._running = ExitStack()
        # It refuses to run as root.
        self._account = {"cwd": folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})
        if "user" in self._account:
            shutil.chown(folder, "nobody")
        subprocess.run(
            [programs / "initdb", "-D", folder, "-U", "tutti", "-A", "trust", "-E", "UTF8", "-N"],
            check=True,
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
            **self._account,
        )

    def start(self):
        command = [self._programs / "postgres", "-D", self._folder, "-p", self._port]
        options = ["-h", "127.0.0.1", "-k", "", "-F", "-N", "200"]
        self._running.enter_context(
            process(*command, *options, stop=signal.SIGINT, **self._account)
        )
        ready = [self._programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self._port)]
        wait_until(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        self._running.close()

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def new_database(self):
        """The URL of an empty schema, which is far cheaper to make and remove than a database."""
        import psycopg

        url = f"postgresql://tutti@127.0.0.1:{self._port}/postgres"
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}?options=-csearch_path%3D{name}"


@pytest.fixture(scope="session")
def postgresql():
    require(importlib.util.find_spec("psycopg"), "psycopg")
    # Debian keeps the server's programs off the path.
    folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    initdb = require(shutil.which("initdb", path=os.pathsep.join(folders)), "PostgreSQL")
    with tempfile.TemporaryDirectory(prefix="tutti-postgresql-") as folder:
        server = PostgreSQL(Path(initdb).resolve().parent, Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture(scope="session")
def s3_endpoint():
    require(importlib.util.find_spec("obstore"), "obstore")
    require(importlib.util.find_spec("moto"), "moto's S3 server")
    port = free_port()
    with process(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port):
        wait_until(lambda: listens(port))
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def bucket(s3_endpoint, monkeypatch):
    """The URL of a new bucket. The environment names its endpoint, and no other credentials."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    name = f"test-{secrets.token_hex(6)}"
    httpx.put(f"{s3_endpoint}/{name}", timeout=60, trust_env=False).raise_for_status()
    return f"s3://{name}/tutti"


class Cluster:
    """A Dask scheduler, and workers of one thread each."""

    def __init__(self, folder, running):
        self._folder, self._running = folder, running
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self._start("dask_scheduler", "--port", port, "--no-dashboard")
        wait_until(lambda: listens(port))

    def add_worker(self):
        options = ["--nthreads", 1, "--no-nanny", "--no-dashboard"]
        return self._start("dask_worker", self.address, *options, "--local-directory", self._folder)

    def _start(self, program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *arguments]
        loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        return self._running.enter_context(process(*command, *loopback))


@contextmanager
def dask_cluster(folder):
    with ExitStack() as running:
        yield Cluster(folder, running)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require(importlib.util.find_spec("distributed"), "Dask")
    with dask_cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started
