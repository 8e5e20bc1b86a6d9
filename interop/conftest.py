"""Two models with string labels, and rows with text columns and missing values to ask them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import httpx
import pandas as pd
import pytest

PENGUINS = Path(__file__).parents[1] / "examples/penguins.csv"


@dataclass(frozen=True)
class Case:
    """`labels` and `probabilities` are what Tutti's own route answers for `rows`."""

    model: str
    rows: pd.DataFrame
    labels: list[str]
    probabilities: list[list[float]]


@pytest.fixture(scope="session")
def http():
    with httpx.Client(base_url=os.environ["TUTTI_URL"], timeout=240) as client:
        yield client


@pytest.fixture(scope="session")
def mixed(http):
    return case(http, "mixed", pd.read_csv(PENGUINS).drop(columns="species"))


@pytest.fixture(scope="session")
def numeric(http):
    return case(http, "numeric", pd.read_csv(PENGUINS).select_dtypes("number"))


def case(http, model, features):
    def post(path, **request):
        return http.post(path, **request).raise_for_status().json()

    job = {
        "dataset": post("/v1/datasets", content=PENGUINS.read_bytes())["id"],
        "model": model,
        "target": "species",
        "features": list(features),
        "ensemble": {"kind": "random_forest"},
    }
    assert http.get(f"/v1/jobs/{post('/v1/jobs', json=job)['id']}?wait=200").json()["version"]
    rows = pd.concat([features[::20], features[features.isna().any(axis=1)]], ignore_index=True)
    body = {"rows": json.loads(rows.to_json(orient="records"))}
    answer = post(f"/v1/models/{model}/predict", json=body)
    assert len(set(answer["predictions"])) == 3
    return Case(model, rows, answer["predictions"], answer["probabilities"])
