"""The light client, alone in the environment CLIENT_VENV. `.ci/client` makes that and runs this."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import ROOT
from tests.support.service import unique

VENV = Path(os.environ["CLIENT_VENV"])
PENGUINS = str(ROOT / "examples/penguins.csv")
# Windows has none of these, so importing one must fail here too.
AS_ON_WINDOWS = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
"""


@pytest.fixture
def run(service, tmp_path):
    def run(program, *arguments, status=0):
        environment = {"TUTTI_URL": service.url, "COLUMNS": "200"}
        command = [VENV / "bin" / program, *arguments]
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, text=True, capture_output=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def test_it_is_under_40_mb_with_its_libraries():
    assert sum(file.lstat().st_size for file in VENV.rglob("*")) < 40e6


def test_it_trains_predicts_and_rolls_out(run):
    script = f"""{AS_ON_WINDOWS}
from tutti import Client
from tutti.spec.trees import RandomForest

client, name = Client(), {unique("light")!r}
dataset = client.upload({PENGUINS!r})
for trees in (5, 6):
    client.train(dataset, model=name, target="species", ensemble=RandomForest(n_estimators=trees))
client.promote(name, 2)
rows = client.datasets.rows(dataset.id, limit=2).rows
print(client.rollback(name).version, client.predict(name, rows).predictions)
print(client.models.version(name).ensemble.n_estimators, next(client.audit(name)).action)
"""
    assert run("python", "-c", script) == "1 ['Adelie', 'Adelie']\n5 alias.rollback\n"


def test_its_commands_work(run):
    name = unique("light")
    assert "accuracy" in run(
        "tutti", "train", PENGUINS, "-t", "species", "--name", name, "-e", "tree"
    )
    assert run("tutti", "predict", name, PENGUINS).splitlines()[1].startswith("Adelie,")
    assert name in run("tutti", "models")
    assert "importance" in run("tutti", "report", name)
    assert "344 rows" in run("tutti", "traffic", name)
    assert "roc_auc" in run("tutti", "analyse", "evaluation", PENGUINS, "--model", name, "--table")
    assert "Wrote" in run("tutti", "export", name)
    assert "--target" in run("tutti", "train", "--help")


def test_what_needs_the_service_says_so(run):
    assert "only tutti-client" in run("tutti", "serve", status=1)
    assert "only tutti-client" in run("tutti", "predict", "a.tutti", PENGUINS, status=1)
    assert "only tutti-client" in run("python", "-c", "from tutti import load", status=1)


def test_a_pandas_frame_is_sent_without_polars(service):
    script = f"""
import sys
sys.modules["polars"] = None
import pandas as pd
from tutti import Client

frame = pd.read_csv({PENGUINS!r}).assign(day=pd.date_range("2024-01-01", periods=344))
client = Client({service.url!r})
sent, saved = (client.upload(each) for each in (frame, frame.to_csv(index=False).encode()))
assert client.datasets.rows(sent.id).rows == client.datasets.rows(saved.id).rows
"""
    subprocess.run([sys.executable, "-c", script], check=True)
