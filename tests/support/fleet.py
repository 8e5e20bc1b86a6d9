"""Run Tutti's processes on loopback, and restart those that exit, as a container runtime does."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import httpx
import psutil

T = TypeVar("T")

TIMEOUT_SECONDS = 300.0


def wait_for(condition: Callable[[], T | None], what: str) -> T:
    """Poll `condition` until it returns a true value, and return that value."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {TIMEOUT_SECONDS:.0f} s for {what}.")
        time.sleep(0.02)
    return value


def free_port() -> int:
    """Return a loopback port that is not in use."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Program:
    """One command in a process group of its own."""

    def __init__(self, arguments: list[str], environment: Mapping[str, str], log: Path) -> None:
        self._command = [sys.executable, "-m", *arguments]
        self._environment = environment
        self._log = log
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log, process_group=0
            )

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def descendants(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []


class Fleet:
    """Replicas of `tutti serve`, each with `own_workers`, and `workers` of `tutti worker`."""

    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, object],
        *,
        replicas: int = 1,
        own_workers: int = 1,
        workers: int = 0,
    ) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TUTTI_")}
        named = {f"TUTTI_{name.upper()}": str(value) for name, value in settings.items()}
        self.log = folder / "log"
        self.ports = [free_port() for _ in range(replicas)]
        serve = ["serve", "--workers", str(own_workers), "--port"]
        commands = [[*serve, str(port)] for port in self.ports] + [["worker"]] * workers
        self.programs = []
        for number, command in enumerate(commands):
            # With a bucket they share no folder, as on separate machines.
            home = folder / (f"home-{number}" if "store_url" in settings else "home")
            environment = inherited | named | {"TUTTI_HOME": str(home)}
            self.programs.append(Program(["tutti", *command], environment, self.log))
        self.clients = [
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}", timeout=TIMEOUT_SECONDS, trust_env=False
            )
            for port in self.ports
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for client in self.clients:
            client.close()
        for program in self.programs:
            program.kill()

    def revive(self) -> None:
        """Restart every program that has exited."""
        for program in self.programs:
            if program.process.poll() is not None:
                program.start()

    def ready(self) -> bool:
        try:
            return all(client.get("/readyz").is_success for client in self.clients)
        except httpx.TransportError:
            return False

    def training_children(self) -> list[psutil.Process]:
        """Return the workers' child processes, which run jobs."""
        return self._where(lambda process: "tutti.worker.runner" in process.cmdline())

    def readers(self) -> list[psutil.Process]:
        """Return the API's children, which read uploads and check jobs against their data."""
        return self._where(lambda process: "tutti.processes.runner" in process.cmdline())

    def workers(self) -> list[psutil.Process]:
        parents = []
        for child in self.training_children():
            with suppress(psutil.Error):
                parents.append(child.parent())
        # An orphan's parent is no longer one of ours.
        ours = {program.process.pid for program in self.programs}
        ours |= {process.pid for process in self._where(lambda _: True)}
        return [parent for parent in parents if parent is not None and parent.pid in ours]

    def api_processes(self) -> list[psutil.Process]:
        return self._where(
            lambda process: any(c.laddr.port in self.ports for c in process.net_connections("tcp"))
        )

    def _where(self, test: Callable[[psutil.Process], bool]) -> list[psutil.Process]:
        found = []
        for process in (each for program in self.programs for each in program.descendants()):
            with suppress(psutil.Error):
                if test(process):
                    found.append(process)
        return found
