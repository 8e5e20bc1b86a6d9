import os

import psutil
import pytest

from tutti.cpus import available_cpus
from tutti.settings import MIB
from tutti.worker.limits import default_memory_limit

V2 = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = """\
31 30 0:27 {0} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
32 30 0:28 {0} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
33 30 0:29 {0} /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset
34 30 0:30 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw"""


def v2(group, quota, memory):
    return {f"{group}/cpu.max": f"{quota} 100000", f"{group}/memory.max": memory}


def v1(group, quota, memory):
    return {
        f"cpu,cpuacct/{group}/cpu.cfs_quota_us": quota,
        f"cpu,cpuacct/{group}/cpu.cfs_period_us": 100000,
        f"memory/{group}/memory.limit_in_bytes": memory,
    }


MACHINES = {
    "a container": ("0::/", V2, v2(".", 250000, 100 * MIB)),
    "a systemd service in a tighter slice": (
        "0::/ml.slice/tutti.service",
        V2,
        v2("ml.slice", 250000, "max")
        | v2("ml.slice/tutti.service", 800000, 100 * MIB)
        | v2("ml.slice/other.service", 100000, MIB),
    ),
    "a Slurm step": (
        "5:cpuset:/\n4:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm/job_7/step_0\n0::/",
        V1.format("/"),
        v1("slurm/job_7", 300000, 100 * MIB) | v1("slurm/job_7/step_0", -1, 2**63 - 4096),
    ),
    "a container that sees only its own group": (
        "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc",
        V1.format("/docker/abc"),
        v1(".", 250000, 100 * MIB),
    ),
}


@pytest.fixture(autouse=True)
def sixteen_cpus(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)


def lay_out(root, membership, mounts, limits):
    files = {"proc/self/cgroup": membership, "proc/self/mountinfo": mounts}
    for name, text in (files | {f"sys/fs/cgroup/{n}": text for n, text in limits.items()}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


@pytest.mark.parametrize("machine", MACHINES)
def test_threads_and_memory_follow_the_tightest_group(tmp_path, machine):
    lay_out(tmp_path, *MACHINES[machine])
    assert available_cpus(tmp_path) == 3
    assert default_memory_limit(tmp_path) == 80 * MIB


@pytest.mark.parametrize("limits", [None, v2(".", "max", "max"), v2(".", 6400000, 2**60)])
def test_the_machine_is_the_limit_where_no_group_is_tighter(tmp_path, limits):
    if limits:
        lay_out(tmp_path, "0::/", V2, limits)
    assert available_cpus(tmp_path) == 16
    assert default_memory_limit(tmp_path) == int(0.8 * psutil.virtual_memory().total)
