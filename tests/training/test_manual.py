import json

import polars as pl
import pytest

from tests.support.commands import ROOT
from tests.support.problems import model_of
from tests.support.snippets import blocks

SPECS = [json.loads(code) for _, code in blocks("docs/ensembles.md", "json")]


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec["kind"])
def test_each_spec_in_the_manual_learns_the_example(spec):
    penguins = pl.read_csv(ROOT / "examples/penguins.csv", null_values="NA")
    model = model_of(penguins, spec, threads=2, target="species", time_limit=3)
    assert model.card.metrics["accuracy"] > 0.93
