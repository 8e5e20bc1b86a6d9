import os
import subprocess
import sys

import pytest

SOURCES = {
    "kernels.py": """
from sample.constants import SCALE
from sample.helpers import shifted
from sample.lanes import bonus
from sample.records import Pair
from sample.unrelated import describe
from tutti.jit import kernel

@kernel
def answer(pair):
    return shifted(pair.first) * SCALE + bonus()

def report():
    print(answer(Pair(first=1, second=2)), "compiled" if answer.stats.cache_misses else "cached")
""",
    "helpers.py": """
from sample import deep
from tutti.jit import inlined

@inlined
def shifted(value):
    return value + deep.offset()
""",
    "deep.py": "from tutti.jit import kernel\n@kernel\ndef offset(): return 10",
    "lanes.py": """
from numba import types
from numba.extending import intrinsic

@intrinsic
def bonus(_):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, 1000)
""",
    "constants.py": "SCALE = 2",
    "records.py": "from collections import namedtuple\nPair = namedtuple('Pair', 'first second')",
    "unrelated.py": "def describe(): return 'old'",
}


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "sample"
    folder.mkdir()
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    return folder


def run(package, **variables):
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    return subprocess.check_output(
        [sys.executable, "-B", "-c", "from sample.kernels import report; report()"],
        cwd=package.parent,
        env=environment | variables,
        text=True,
    ).strip()


def test_a_kernel_is_compiled_again_only_when_what_it_is_built_from_changes(package):
    assert run(package) == "1022 compiled"
    for name, old, new, expected in [
        ("unrelated.py", "old", "new", "1022 cached"),
        ("lanes.py", "1000", "2000", "2022 compiled"),
        ("deep.py", "10", "20", "2042 compiled"),
        ("constants.py", "2", "3", "2063 compiled"),
        ("records.py", "first second", "second first", "2063 compiled"),
    ]:
        (package / name).write_text(SOURCES[name].replace(old, new))
        assert run(package) == expected, name


@pytest.fixture
def read_only(package, tmp_path):
    """A file stands where each cache folder would go, which stops root too."""
    (package / "__pycache__").touch()
    (tmp_path / ".cache").touch()
    return {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / ".cache"),
        "TMPDIR": str(tmp_path),
    }


def test_a_read_only_install_compiles_once_though_the_users_cache_is_not_writable(
    package, read_only
):
    assert run(package, **read_only) == "1022 compiled"
    assert run(package, **read_only) == "1022 cached"


def test_kernels_are_not_kept_in_a_folder_that_others_can_write(package, read_only, tmp_path):
    shared = tmp_path / f"tutti-kernels-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert run(package, **read_only) == "1022 compiled"
    assert not list(shared.iterdir())
