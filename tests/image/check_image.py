"""The built image and the Compose file. `.ci/container` runs this, in a network of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from tests.support.commands import ROOT
from tests.support.containers import (
    USER,
    VARIABLES,
    Container,
    Image,
    buildah,
    environment_of,
    user_folder,
)
from tests.support.servers import listens, process
from tests.support.service import wait_until
from tutti.settings import Settings

PENGUINS = "/examples/penguins.csv"
DOCKER_STOP_SECONDS = 10


@pytest.fixture(scope="session")
def image():
    name = os.environ["IMAGE"]
    container = buildah("from", "--pull-never", name)
    yield Image(name, Path(buildah("mount", container)))
    buildah("rm", container)


@pytest.fixture(scope="session")
def services():
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.fixture
def create(image, services, tmp_path):
    """Make the container of a service. Those that name one volume share it."""
    hosts = tmp_path / "hosts"
    hosts.write_text(f"127.0.0.1 localhost {' '.join(services)}\n")
    with ExitStack() as made:

        def container(service):
            folder = Path(tempfile.mkdtemp(dir=tmp_path))
            named = [
                tmp_path / mount.removesuffix(":/data") for mount in service.get("volumes", [])
            ]
            volume = user_folder(named[0] if named else folder / "data")
            created = Container(image, folder, service, volume, hosts)
            made.callback(created.remove)
            return created

        yield container


def train_and_predict(container, *options):
    container.run("tutti", "train", PENGUINS, "--target", "species", *options)
    answers = container.run("tutti", "predict", "penguins", PENGUINS).splitlines()[1:]
    rows = (ROOT / "examples/penguins.csv").read_text().splitlines()[1:]
    right = sum(a.split(",")[0] == b.split(",")[0] for a, b in zip(answers, rows, strict=True))
    assert right > 0.95 * len(rows)


def test_the_image_keeps_nothing_of_how_it_fetched_packages(image):
    mirror = urlsplit(os.environ["MIRROR"]).hostname
    folders = [image.root / folder for folder in ("etc/apt", "var/lib/apt", "var/log")]
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        assert mirror not in path.name + path.read_text(errors="replace"), path
    settings = image.root / "etc/pip.conf"
    assert not settings.exists() or not settings.read_text()


def test_every_variable_is_a_setting(image, services):
    names = {variable.partition("=")[0] for variable in image.config["Env"]}
    names.update(*map(environment_of, services.values()))
    settings = {f"TUTTI_{name.upper()}" for name in Settings.model_fields}
    assert (
        {"TUTTI_HOME", "TUTTI_STORE_URL"}
        <= {n for n in names if n.startswith("TUTTI_")}
        <= settings
    )


def test_one_container_runs_the_default_job_and_stops_before_it_is_killed(create):
    container = create({"environment": {"TUTTI_API_KEY": None}, "read_only": True})
    assert container.run("id", "-u") == f"{USER}\n"
    assert not container.healthy()
    container.start()
    container.wait_for(container.healthy)
    train_and_predict(container, "--time-limit", "15")
    assert container.image.kernels
    assert not container.compiled_afresh()

    # An upload that never ends holds the drain up for as long as it may last.
    with socket.create_connection(("127.0.0.1", 8000)) as upload:
        upload.sendall(
            b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\n"
            b"Content-Length: 1000\r\nExpect: 100-continue\r\n"
            + f"Authorization: Bearer {VARIABLES['TUTTI_API_KEY']}\r\n\r\n".encode()
        )
        assert upload.recv(100).startswith(b"HTTP/1.1 100")
        assert container.stop(DOCKER_STOP_SECONDS) == 0


def test_compose_runs_an_api_and_a_worker_on_one_volume(create, services):
    api, worker = create(services["api"]), create(services["worker"])
    api.start()
    worker.start()
    api.wait_for(api.healthy)
    train_and_predict(api, "--ensemble", "gradient_boosting")
    api.run("tutti", "backup", "tutti.tar")
    for name, container in ("api", api), ("worker", worker):
        assert not container.compiled_afresh()
        grace = int(services[name]["stop_grace_period"].removesuffix("s"))
        assert grace > int(environment_of(services[name])["TUTTI_SHUTDOWN_SECONDS"])
        assert container.stop(grace) == 0


@contextmanager
def postgres(variables):
    """Debian's PostgreSQL, with the user, password and database that its image would make."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user, password = variables["POSTGRES_USER"], variables["POSTGRES_PASSWORD"]
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        Path(folder, "password").write_text(password)
        account = {"cwd": folder, "user": "nobody", "env": {"LC_ALL": "C", "PGPASSWORD": password}}
        setup = [
            "-D",
            "data",
            "-U",
            user,
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-EUTF8",
            "-N",
        ]
        subprocess.run([programs / "initdb", *setup], check=True, **account)
        server = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-k", "", "-F"]
        with process(*server, stop=signal.SIGINT, **account):
            createdb = [programs / "createdb", "-h", "127.0.0.1", "-U", user, user]
            wait_until(lambda: subprocess.run(createdb, **account).returncode == 0)
            yield


@contextmanager
def s3(variables):
    """moto's server, at the address and with the bucket that the variables name."""
    port = urlsplit(variables["AWS_ENDPOINT_URL"]).port
    bucket = urlsplit(variables["TUTTI_STORE_URL"]).hostname
    with process(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port):
        wait_until(lambda: listens(port))
        httpx.put(f"http://127.0.0.1:{port}/{bucket}", trust_env=False).raise_for_status()
        yield


def test_the_scale_profile_trains_on_dask_with_any_password(create, services):
    names = "dask-scheduler", "dask-worker", "scale-worker", "scale-api"
    *_, api = containers = [create(services[name]) for name in names]
    with postgres(environment_of(services["postgres"])), s3(environment_of(services["scale-api"])):
        for container in containers:
            container.start()
        api.wait_for(api.healthy)
        train_and_predict(api, "--ensemble", "bagging", "--set", "base=linear")
        assert not [path for container in containers for path in container.compiled_afresh()]
        assert not list(api.volume.glob("*.db"))
