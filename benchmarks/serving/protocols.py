"""Compare /v2 with MLServer and the Python client with bare httpx, and time a command's start.

Needs Linux, two cores, wrk, and MLServer in .venv-mlserver, which `make bench` makes. Each server
has one core, a forest of 100 full-depth trees fitted on the same table, and gets the same bodies.
"""

import json
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import joblib
import numpy as np
import orjson
from sklearn.ensemble import RandomForestClassifier

from benchmarks.serving.stage import SPECS, Stage, route, stage_arguments
from benchmarks.support.harness import Result, best_of, print_results
from benchmarks.support.load import CLIENT_CORES, SERVER_CORES, hammer, on_cores
from tests.support.commands import ROOT, Terminal
from tests.support.service import Service, ok, serving, wait_until
from tutti import Client

INFER = "/v2/models/forest/infer"
TURNS = 2


def beside_mlserver(stage: Stage, service: Service) -> Iterator[Result]:
    """Compare the throughput of /v2 with MLServer's."""
    forest = RandomForestClassifier(100, random_state=0, n_jobs=-1)
    forest.fit(stage.train.x, stage.train.y.astype(int)).set_params(n_jobs=1)
    (folder := stage.home.with_name("mlserver")).mkdir()
    joblib.dump(forest, folder / "model.joblib")
    with mlserver("forest", "mlserver_sklearn.SKLearnModel", folder) as peer:
        urls = [service.url + INFER, peer + INFER]
        ours, theirs = (first_output(url, tensor_body(stage.test.x[:1_000])) for url in urls)
        assert np.mean(ours == theirs) > 0.95, "the two forests should differ only by chance"
        for work, rows, target in (("One row", 1, 30), ("1,000 rows", 1_000, 5)):
            load = partial(hammer, body=tensor_body(stage.test.x[:rows]), seconds=stage.seconds)
            turns = [[load(url).rate for url in urls] for _ in range(TURNS)]
            ours, theirs = map(max, zip(*turns, strict=True))
            work = f"{work} a request under /v2"
            yield Result(work, "requests a second", ours, "MLServer", theirs, target, "higher")


def beside_httpx(stage: Stage, service: Service) -> Iterator[Result]:
    """Compare the Python client's latency with that of bare httpx."""
    with on_cores(CLIENT_CORES), Client(service.url, api_key="") as client, httpx.Client() as bare:

        def with_httpx(rows: list[dict[str, float]]) -> object:
            return bare.post(route(service), json={"rows": rows}).raise_for_status().json()

        for work, count, calls in (("one row", 1, 200), ("1,000 rows", 1_000, 5)):
            rows = stage.frame(count).to_dicts()
            works = partial(client.predict, "forest", rows), partial(with_httpx, rows)
            ours, theirs = best_of(*works, repeats=7, calls=calls)
            yield Result(f"Python client, {work}", "ms", 1e3 * ours, "httpx", 1e3 * theirs, 1 / 1.2)


def command_start(stage: Stage, service: Service) -> Iterator[Result]:
    """Time a client command from start to exit."""
    terminal = Terminal(stage.home.parent, service.url)
    for command in ("--help", "models"):
        (seconds,) = best_of(partial(terminal.run, command))
        yield Result(f"tutti {command}, start to exit", "s", seconds, "budget", 0.4, 1)


@contextmanager
def mlserver(name: str, runtime: str, folder: Path) -> Iterator[str]:
    """Serve the model in `folder` on one core with no workers, log or metrics; yield the URL."""
    model = {"name": name, "implementation": runtime}
    (folder / "model-settings.json").write_text(json.dumps(model))
    http_port, grpc_port = _free_ports(2)
    settings = {
        "host": "127.0.0.1",
        "http_port": http_port,
        "grpc_port": grpc_port,
        "parallel_workers": 0,
        "debug": False,
        "metrics_endpoint": None,
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    start = [ROOT / ".venv-mlserver/bin/python", "-c", "from mlserver.cli import main; main()"]
    with on_cores(SERVER_CORES), (folder / "log").open("w") as log:
        process = subprocess.Popen([*start, "start", "."], cwd=folder, stdout=log, stderr=log)
    url = f"http://127.0.0.1:{http_port}"

    def ready() -> bool:
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/v2/models/{name}/ready").is_success
        return False

    try:
        wait_until(ready)
        yield url
    finally:
        process.kill()
        process.wait()


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def tensor_body(x: np.ndarray) -> bytes:
    """Return a /v2 request with the rows as one tensor."""
    tensor = {"name": "input-0", "datatype": "FP64", "shape": x.shape, "data": x.ravel().tolist()}
    return orjson.dumps({"inputs": [tensor]})


def first_output(url: str, body: bytes) -> np.ndarray:
    """Return the first output tensor of a /v2 response, which holds the labels."""
    reply = httpx.post(url, content=body, headers={"content-type": "application/json"}, timeout=120)
    return np.array(ok(reply)["outputs"][0]["data"])


PARTS = {"mlserver": beside_mlserver, "client": beside_httpx, "command": command_start}


def main() -> None:
    arguments = stage_arguments(__doc__, PARTS)
    with tempfile.TemporaryDirectory() as folder:
        stage = Stage.at(Path(folder, "home"), arguments.seconds)
        with serving(stage.home) as service:
            unscored = {"method": "none"}
            dataset = stage.upload(service)
            service.train(dataset, "y", SPECS["forest"], model="forest", validation=unscored)
        with ExitStack() as stack:
            with on_cores(SERVER_CORES):
                service = stack.enter_context(serving(stage.home, "--workers", 0))
            parts = [PARTS[part] for part in arguments.only or PARTS]
            print_results(result for part in parts for result in part(stage, service))


if __name__ == "__main__":
    main()
