import os
import subprocess
import sys

SAMPLE = """
from pathlib import Path

from tutti.jit import helper, kernel

@helper
def _doubled(value):
    return 2 * value

@kernel
def first(value):
    return _doubled(value)

@kernel
def second(value):
    return _doubled(value) + 1

def call(function):
    answer = function(20)
    with Path("calls").open("a") as calls:
        print(answer, "cached" if function.stats.cache_hits else "compiled", file=calls)

def call_first():
    call(first)

def call_second():
    call(second)
"""
START = """
import time
from pathlib import Path

from sample import call_first, call_second
from tutti.processes.compiling import compile_all, compiling_child, load_cached

assert not load_cached(call_first)
with compiling_child([call_second, call_first]) as child:
    # From here on, both want the kernel that is left.
    while not Path("calls").exists():
        time.sleep(0.01)
    compile_all([call_first, call_second])
    while child.exit_status() is None:
        time.sleep(0.01)
"""


def test_processes_that_need_the_same_kernels_compile_each_once(tmp_path):
    (tmp_path / "sample.py").write_text(SAMPLE)
    private = dict.fromkeys(("PYTHONPATH", "NUMBA_CACHE_DIR", "TMPDIR"), str(tmp_path))
    subprocess.run(
        [sys.executable, "-c", START], cwd=tmp_path, env=os.environ | private, check=True
    )
    calls = sorted((tmp_path / "calls").read_text().splitlines())
    assert calls == ["40 cached", "40 compiled", "41 cached", "41 compiled"]
