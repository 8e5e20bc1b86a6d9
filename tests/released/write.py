"""Store a backup, an artifact and their answers for this release: `python -m tests.released.write`.

Run it once, for a release with a new artifact format or database revision.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

import tutti
from tests.support.service import customers, environment, ok, serving, wait_until

ROWS = 300
FOREST = {"kind": "random_forest", "n_estimators": 3, "max_depth": 3}
BOOSTING = {"kind": "gradient_boosting", "n_estimators": 6, "max_leaf_nodes": 4}
LINEAR = {"kind": "linear"}
OTHERS = [
    LINEAR,
    {"kind": "svm"},
    {"kind": "knn"},
    {"kind": "naive_bayes"},
    {"kind": "mlp", "hidden_layer_sizes": [4], "max_iter": 5},
    {"kind": "adaboost", "n_estimators": 3},
    BOOSTING | {"symmetric": True},
]
BLEND = {"kind": "blending", "members": [BOOSTING, LINEAR], "pooling": "product"}
NUMBERS = {"features": ["age", "visits"]}
TYPED = {"features": ["age", "plan", "store", "called_at", "waited", "discount", "topics"]}
IMPORTED = {"kind": "version", "model": "imported", "version": 1}

JOBS = [
    ("churn", "churn", FOREST | {"balance": True}, NUMBERS),
    ("churn", "churn", {"kind": "stacking", "members": [BOOSTING, LINEAR]}, TYPED),
    ("text", "churn", BLEND, {"features": ["age", "remark"]}),
    ("store", "churn", BOOSTING, {"features": ["age", "store"]}),
    ("ratio", "spend", BOOSTING | {"combinations": 2}, NUMBERS),
    ("plan", "plan", {"kind": "voting", "members": OTHERS}, {"features": ["visits", "spend"]}),
    ("monotone", "churn", BOOSTING, NUMBERS | {"monotone": {"age": -1}}),
    ("rate", "age", BOOSTING | {"loss": "gamma"}, {"features": ["plan"], "exposure": "years"}),
    ("range", "spend", BOOSTING, NUMBERS | {"quantiles": [0.1, 0.9]}),
    (
        "trend",
        "spend",
        {"kind": "detrended", "base": BOOSTING, "time": "called_at"},
        {"features": ["visits", "called_at"], "validation": {"time": "called_at"}},
    ),
    ("vote", "spend", {"kind": "voting", "members": [IMPORTED, LINEAR]}, NUMBERS),
]


def calls():
    """Customers with a column of each type that has reading rules of its own."""
    random, table = np.random.default_rng(0), customers(ROWS)
    times = (datetime.fromisoformat("2025-03-01T09:30+02:00") + timedelta(n) for n in range(ROWS))
    moods = np.where(table["churn"] == "Yes", "angry", "pleased")
    stores = random.integers(50, 72, ROWS) * 2 + (table["churn"] == "Yes").to_numpy()
    return table.with_columns(
        years=random.uniform(0.5, 2, ROWS).round(2),
        store=stores,
        called_at=pl.Series([time.isoformat() for time in times]),
        waited=pl.Series([f"{n // 60}h {n % 60}m" for n in random.integers(61, 300, ROWS)]),
        discount=pl.Series([f"{n}%" for n in random.integers(0, 40, ROWS)]),
        topics=pl.Series(
            ["|".join(random.permutation(["bill", "speed", "move", "tv"])[:2]) for _ in moods]
        ),
        remark=pl.Series([f"caller {n} was {m} about the bill" for n, m in enumerate(moods)]),
    )


def fill(service, folder):
    """Train every job, log some predictions with their outcomes, and return what to expect."""
    table, http = calls(), service.http
    dataset = service.upload(table, "calls")
    rows = ok(http.get("/v1/datasets/calls/rows?limit=4"))["rows"]
    known = lightgbm.Dataset(
        table.select(NUMBERS["features"]).to_pandas(), table["spend"].to_numpy()
    )
    booster = lightgbm.train({"verbose": -1, "num_leaves": 4}, known, 5)
    ok(http.post("/v1/models/imported/versions", content=booster.model_to_string()), 201)
    answers = []
    for model, target, spec, fields in JOBS:
        job = service.train(dataset, target, spec, model=model, promote=True, **fields)
        answers.append(service.predict(model, rows, version=job["version"]))
    (folder / "churn.tutti").write_bytes(http.get("/v1/models/churn/versions/2/artifact").content)

    ok(http.put("/v1/models/plan/logging", json={"id_column": "id", "keep_days": 3650}))
    service.predict("plan", table.head(40).to_dicts())
    ok(http.post("/v1/models/plan/outcomes", content=table.head(40).write_csv()))
    (scored,) = wait_until(lambda: ok(http.get("/v1/models/plan/accuracy"))["versions"])
    key = ok(http.post("/v1/keys", json={"name": "tests", "role": "admin"}), 201)["key"]
    return {
        "key": key,
        "dataset": "calls",
        "rows": rows,
        "answers": answers,
        "live_metrics": {"plan": scored["metrics"]},
    }


def main():
    (folder := Path(__file__).with_name(tutti.__version__)).mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        home, backup = Path(scratch, "home"), Path(scratch, "backup.tar")
        with serving(home) as service:
            expected = fill(service, folder)
        command = [sys.executable, "-m", "tutti", "backup", backup]
        subprocess.run(command, env=environment(home), check=True)
        (folder / "home.tar.gz").write_bytes(gzip.compress(backup.read_bytes()))
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
