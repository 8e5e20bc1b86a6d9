"""The pool, with real children. Tasks are Python source, since a child cannot import a test."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import psutil
import pytest

from tests.support.homes import refused
from tests.support.service import wait_until
from tutti.errors import Code
from tutti.processes.pool import ProcessPool, stop_when
from tutti.settings import MIB


@pytest.fixture
def pool():
    with closing(ProcessPool(["json"], 1000 * MIB)) as opened:
        yield opened


def script(source):
    return partial(exec, f"import os, pathlib, sys, time\n{source}", {})


def holding(mebibytes, seconds):
    return script(f"held = b'x' * {mebibytes * MIB}; time.sleep({seconds}); del held")


def test_one_child_of_lower_priority_runs_task_after_task(pool):
    child = pool.run(os.getpid)
    assert child != os.getpid()
    assert pool.run(os.getpid) == child
    assert pool.run(partial(os.nice, 0)) == min(19, os.nice(0) + 10)


def test_errors_come_back_and_the_child_stays(pool):
    child = pool.run(os.getpid)
    with refused(Code.CONFLICT, "Mine"):
        pool.run(script("from tutti.errors import *; raise TuttiError(Code.CONFLICT, 'Mine')"))
    with pytest.raises(RuntimeError, match="division"):
        pool.run(script("1 / 0"))
    assert pool.run(os.getpid) == child


def test_a_low_limit_does_not_cost_a_child_for_each_small_task():
    with closing(ProcessPool([], 100 * MIB)) as pool:
        child = pool.run(os.getpid)
        pool.run(script(f"sys.kept = b'x' * {30 * MIB}"))
        assert pool.run(os.getpid) == child


def test_a_task_past_its_memory_is_stopped(pool):
    child = pool.run(os.getpid)
    with refused(Code.TOO_LARGE, "50 MiB"):
        pool.run(holding(80, 60), memory=50 * MIB)
    assert not psutil.pid_exists(child)
    assert pool.run(partial(abs, -1)) == 1


def test_tasks_that_do_not_fit_together_take_turns(tmp_path):
    log = tmp_path / "ends"
    task = script(
        f"held = b'x' * {70 * MIB}; began = time.time(); time.sleep(1.5); del held\n"
        f"print(began, time.time(), file=open({str(log)!r}, 'a'), flush=True)"
    )
    with closing(ProcessPool([], 100 * MIB)) as pool, ThreadPoolExecutor() as threads:
        list(threads.map(pool.run, [task, task]))
    first, second = ([*map(float, line.split())] for line in log.read_text().splitlines())
    assert first[1] < second[0]


def test_a_death_fails_the_running_task_alone(pool):
    with refused(Code.UNAVAILABLE, "died"):
        pool.run(script("os.kill(os.getpid(), 9)"))
    idle = psutil.Process(pool.run(os.getpid))
    idle.kill()
    wait_until(lambda: idle.status() == psutil.STATUS_ZOMBIE and idle.num_threads() == 1)
    assert pool.run(os.getpid) != idle.pid


def test_abandoned_work_is_stopped(pool, tmp_path):
    child, begun = pool.run(os.getpid), tmp_path / "begun"
    with stop_when(begun.exists), refused(Code.UNAVAILABLE, "stopped"):
        pool.run(script(f"pathlib.Path({str(begun)!r}).touch(); time.sleep(60)"))
    assert not psutil.pid_exists(child)


def test_a_child_that_has_grown_is_replaced(pool):
    pool.warm()
    child = pool.run(os.getpid)
    pool.run(script(f"sys.kept = b'x' * {110 * MIB}"))
    wait_until(lambda: not psutil.pid_exists(child))
    assert pool.run(os.getpid) != child


def test_a_busy_child_ends_with_its_parent():
    source = (
        "import functools; from tutti.processes.pool import ProcessPool\n"
        "task = 'import os, time; print(os.getpid(), flush=True); time.sleep(60)'\n"
        "ProcessPool([], 2**30).run(functools.partial(exec, task))"
    )
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.send_signal(signal.SIGKILL)
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
