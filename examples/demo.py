"""Start Tutti, train on the penguins, ask for a prediction, and stay up until Ctrl-C.

Each request is printed as the `curl` line that does the same.
"""

import argparse
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

HOST = "127.0.0.1"
PENGUINS = Path(os.path.relpath(Path(__file__).with_name("penguins.csv")))
JOB = {
    "dataset": "penguins",
    "model": "penguins",
    "target": "species",
    "time_limit": 20,
    "promote": True,
}
PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 47.5,
    "bill_depth_mm": 14.2,
    "flipper_length_mm": 215,
    "body_mass_g": 5200,
    "sex": None,
    "year": 2009,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    port = parser.parse_args().port
    refuse_a_busy_port(port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    print("Starting Tutti. The very first start compiles its kernels.", flush=True)
    service = subprocess.Popen(
        [sys.executable, "-m", "tutti", "serve", "--host", HOST, "--port", str(port)],
        env={"TUTTI_LOG_LEVEL": "warning", **os.environ},
    )
    key = os.environ.get("TUTTI_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        with httpx.Client(
            base_url=f"http://{HOST}:{port}", headers=headers, timeout=120, trust_env=False
        ) as http:
            wait_until_ready(http, service)
            tour(http)
            print(f"\nThe dashboard is at {http.base_url}, the API's reference at /docs.")
        print("Press Ctrl-C to stop.", flush=True)
        sys.exit(service.wait())
    except KeyboardInterrupt:
        pass
    finally:
        service.terminate()
        service.wait()


def refuse_a_busy_port(port: int) -> None:
    """Exit if the port is in use, since the demo's requests would reach another program."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        sys.exit(f"Cannot use port {port}: {os.strerror(error.errno)}. Try make demo PORT=8080.")


def wait_until_ready(http: httpx.Client, service: subprocess.Popen) -> None:
    """Wait until the service is ready, or exit if it stops first."""
    while service.poll() is None:
        with suppress(httpx.TransportError):
            if http.get("/readyz").is_success:
                return
        time.sleep(0.2)
    sys.exit("The service stopped before it was ready.")


def tour(http: httpx.Client) -> None:
    """Upload the penguins, train a model and print one prediction."""
    dataset = call(http, "Upload a table", "/v1/datasets?name=penguins", PENGUINS)
    print(f"{dataset['rows']} rows, {len(dataset['columns'])} columns")

    job = call(http, "Train an ensemble", "/v1/jobs", JOB)
    while job["status"] in ("queued", "running"):
        job = call(http, "Wait for it", f"/v1/jobs/{job['id']}?wait=60")
    if job["status"] != "succeeded":
        sys.exit(f"Training {job['status']}: {job['error']}")
    print(f"Version {job['version']} is live. Held-out accuracy: {job['metrics']['accuracy']:.3f}")

    answer = call(http, "Ask for a prediction", "/v1/models/penguins/predict", {"rows": [PENGUIN]})
    print(json.dumps(answer))


def call(http: httpx.Client, title: str, path: str, body: Path | dict | None = None) -> dict:
    """Print a request as a `curl` line, send it, and return its JSON response."""
    curl = ["curl", f"{http.base_url}{path}"]
    if isinstance(body, Path):
        curl, content = [*curl, "--data-binary", f"@{body}"], body.read_bytes()
    elif body is not None:
        curl, content = [*curl, "-d", json.dumps(body)], json.dumps(body).encode()
    key = ' -H "Authorization: Bearer $TUTTI_API_KEY"' if "Authorization" in http.headers else ""
    print(f"\n# {title}\n{shlex.join(curl)}{key}", flush=True)

    response = http.get(path) if body is None else http.post(path, content=content)
    if response.is_error:
        sys.exit(response.json()["detail"])
    return response.json()


if __name__ == "__main__":
    main()
