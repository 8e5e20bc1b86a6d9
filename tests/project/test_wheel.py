import json
import shutil
import subprocess
import sys

import pytest

from tests.support.commands import ROOT
from tests.support.service import serving
from tests.support.snippets import blocks, run_blocks


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *arguments], text=True, **options)


@pytest.fixture
def installed(tmp_path, monkeypatch, churn):
    """The wheel, in a folder outside the checkout that comes first on the path."""
    site = tmp_path / "site"
    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    # Numba knows a kernel by its source's hash, so those that `churn` compiled can be lent.
    for kernel in (ROOT / "app").rglob("*.nb[ic]"):
        if (lent := site / kernel.relative_to(ROOT / "app")).parent.is_dir():
            shutil.copy(kernel, lent)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.chdir(tmp_path)
    return site


def test_the_readme_s_curl_calls_run_on_the_installed_wheel(installed, tmp_path):
    assert python("-c", "import tutti; print(tutti.__file__)").startswith(str(installed))
    assert python(installed / "bin/tutti", "--version").startswith("tutti ")

    calls = next(block for block in blocks("README.md", "sh") if "curl" in block[1])
    with serving(tmp_path / "home") as service:
        (printed,) = run_blocks([calls], service, tmp_path)
        assert service.http.get("/").status_code == 200
    assert json.loads(printed.strip().splitlines()[-1])["predictions"]
