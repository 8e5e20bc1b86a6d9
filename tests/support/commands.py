"""The `tutti` command, run as a user's shell runs it."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.service import PATIENCE, environment

ROOT = Path(__file__).parents[2]


def shell_environment(url, home="", **settings):
    """It finds this interpreter's `tutti`, and has no setting but those given."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return environment(home, url=url, **settings) | {"PATH": path, "NO_PROXY": "127.0.0.1"}


@contextmanager
def closed_port():
    """The URL of a port that is held, so that nothing else can take it, but not listened on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class Terminal:
    def __init__(self, folder, url, **settings):
        self.folder = folder
        self.environment = shell_environment(url, **settings)

    def run(self, *arguments, status=0, stdin=""):
        done = subprocess.run(
            [sys.executable, "-m", "tutti", *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def shell(self, script):
        """The standard output of a script that has to succeed, line by line."""
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout
