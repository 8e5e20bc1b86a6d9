"""The limits that Linux control groups put on this process, in version 1 or 2.

A container's limit is on the root of what it sees. systemd and Slurm put theirs on the process's
own group or on any group above it, and the tightest of them holds.
"""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path("/")


def cpu_limit(root: Path = ROOT) -> float:
    """Return how many processors' worth of time the process may use, or infinity."""
    limits = [math.inf]
    for group in _groups("cpu", root):
        match _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota.isdecimal():
                limits.append(int(quota) / int(period))
    return min(limits)


def memory_limit(root: Path = ROOT) -> float:
    """Return the bytes past which the kernel kills the process, or infinity."""
    limits = (
        int(word)
        for group in _groups("memory", root)
        for word in _words(group, "memory.max", "memory.limit_in_bytes")
        if word.isdecimal()
    )
    return min(limits, default=math.inf)


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """Yield the folder of the process's group, and those of the groups above it."""
    paths = {}
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _read(root / "proc/self/mountinfo").splitlines():
        # id, parent, device, mounted group, mount point, ..., file system, source, options
        _, _, _, top, point, *_, system, _, options = line.split(" ")
        if system in paths and (system == "cgroup2" or controller in options.split(",")):
            own = paths[system]
            inside = own.relative_to(top) if own.is_relative_to(top) else PurePosixPath()
            yield from (root / point.lstrip("/") / group for group in (inside, *inside.parents))


def _words(group: Path, *names: str) -> list[str]:
    return [word for name in names for word in _read(group / name).split()]


def _read(path: Path) -> str:
    """Each version has its own files, and other systems have none."""
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
