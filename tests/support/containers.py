"""Containers of the built image, run by buildah as an engine would run them."""

import json
import os
import re
import subprocess
from contextlib import suppress

import psutil

from tests.support.commands import ROOT
from tests.support.service import PATIENCE, wait_until

USER = 10001
VARIABLES = {"TUTTI_API_KEY": "k" * 40, "POSTGRES_PASSWORD": "p@ss/w%41rd:#?"}
"""What the user has exported before `docker compose up`."""


def buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


def user_folder(path):
    path.mkdir(exist_ok=True)
    os.chown(path, USER, USER)
    return path


def kernels_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.nb[ci]")}


def environment_of(service):
    """A service's variables, with `${NAME:-default}` and bare names filled in as Compose does."""

    def filled(name, value):
        if value is None:
            return VARIABLES[name]
        return re.sub(r"\$\{(\w+):-(.*?)\}", lambda found: VARIABLES.get(*found.groups()), value)

    return {name: filled(name, value) for name, value in service.get("environment", {}).items()}


class Container:
    """One service's container. Its user can write only to the volume and its own /dev/shm."""

    def __init__(self, image, folder, service, volume, hosts):
        self.image, self.volume = image, volume
        self._shm, self._log = user_folder(folder / "shm"), folder / "log"
        self._command = [
            *service.get("entrypoint", image.config["Entrypoint"]),
            *service.get("command", image.config["Cmd"]),
        ]
        self._roots = []
        (folder / "tmp").mkdir()
        self._options = [
            *("--isolation=chroot", "--cap-drop=all", f"--volume={volume}:/data"),
            f"--volume={ROOT / 'examples'}:/examples:ro",
            *("--no-hosts", "--hostname=localhost", f"--volume={hosts}:/etc/hosts:ro"),
            *([f"--volume={folder / 'tmp'}:/tmp:ro"] if service.get("read_only") else []),
            *(f"--env={name}={value}" for name, value in environment_of(service).items()),
        ]

    def _inside(self, command):
        # Two runs in one root would remove each other's mount points.
        self._roots.append(root := buildah("from", "--pull-never", self.image.name))
        # Now and then buildah would mount the image's anonymous volume over the named one.
        buildah("config", "--volume=/data-", root)
        # A chroot shares the machine's /dev, so the private /dev/shm is mounted before it.
        private = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /dev/shm && exec "$@"']
        return [*private, self._shm, "buildah", "run", *self._options, root, "--", *command]

    def attempt(self, *command):
        """Run a command as `docker exec` does."""
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(self._inside(command), timeout=PATIENCE, **options)

    def run(self, *command):
        done = self.attempt(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def healthy(self):
        return self.attempt(*self.image.config["Healthcheck"]["Test"][1:]).returncode == 0

    def start(self):
        with self._log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._process = psutil.Popen(self._inside(self._command), **streams)

    def wait_for(self, condition):
        def met():
            assert self._process.poll() is None, "The container has ended."
            return condition()

        wait_until(met)

    def stop(self, seconds):
        """Send SIGTERM to the first process, as `docker stop` does, and give its exit code."""
        inside = self._process.children(recursive=True)
        next(each for each in inside if each.cmdline()[0].startswith("/opt/tutti/")).terminate()
        return self._process.wait(seconds)

    def compiled_afresh(self):
        """The files of Numba's cache that differ from the image's, wherever they were written."""
        cached, built = kernels_in(self._shm / "tutti-kernels"), self.image.kernels
        changed = [path for path in cached | built if cached.get(path) != built.get(path)]
        return changed + list(kernels_in(self.volume))

    def remove(self):
        if self._log.exists():
            print(self._command, self._log.read_text())
            with suppress(psutil.NoSuchProcess):
                for process in [*self._process.children(recursive=True), self._process]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            self._process.wait()
        for root in self._roots:
            buildah("rm", root)


class Image:
    def __init__(self, name, root):
        self.name, self.root = name, root
        self.config = json.loads(buildah("inspect", "--type=image", name))["Docker"]["config"]
        self.kernels = kernels_in(root / "opt/tutti/kernels")
