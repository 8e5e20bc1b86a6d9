import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.support.service import customers, ok, unique
from tutti import ApiError, JobError, TuttiError, load
from tutti.errors import Code
from tutti.schemas.training import Validation
from tutti.spec.ensembles import Voting
from tutti.spec.learners import Linear
from tutti.spec.trees import RandomForest, Tree

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}


def test_a_typed_spec_trains_and_reaches_the_service_unchanged(client, customer_dataset):
    spec = Voting(members=[RandomForest(n_estimators=7), Linear(name="line")], weights=[2, 1])
    job = client.train(
        customer_dataset["id"],
        model=unique("typed"),
        target="churn",
        ensemble=spec,
        validation=Validation(method="holdout"),
    )
    version = client.models.version(job.model)

    assert (job.status, job.version, job.live) == ("succeeded", 1, True)
    assert version.ensemble.members[0].n_estimators == 7
    assert version.members[1].name == "line"
    assert version.validation.method == "holdout"
    assert client.models.report(job.model).findings


def test_versions_are_promoted_rolled_back_exported_and_imported(
    client, customer_dataset, tmp_path
):
    model, copy = unique("rollout"), unique("copy")
    for depth in (1, 4):
        client.train(
            customer_dataset["id"],
            model=model,
            target="spend",
            exclude=["churn"],
            ensemble=Tree(max_depth=depth),
        )
    assert client.promote(model, 1, alias="trial", canary=(2, 0.25)).canary.share == 0.25
    client.models.delete_alias(model, "trial")
    assert [version.aliases for version in client.models.versions(model)] == [[], ["live"]]
    assert [job.version for job in client.jobs.list(model=model)] == [2, 1]
    client.promote(model, 2)
    second = client.predict(model, [ROW])
    assert (second.version, client.rollback(model).version) == (2, 1)
    assert client.predict(model, [ROW]).predictions != second.predictions

    client.import_model(copy, client.export_model(model, tmp_path / "m.tutti", version=2))
    assert client.predict(copy, [ROW]).predictions == second.predictions
    traffic = client.models.traffic(copy, hours=2)
    assert (traffic.hours, traffic.versions[0].rows) == (2, 1)
    client.models.delete(copy)
    assert copy not in [listed.name for listed in client.models.list()]


def test_files_named_in_another_script_train_models_of_their_own(client, tmp_path):
    jobs = []
    for name in ("продажи", "расходы"):
        customers(40).write_csv(file := tmp_path / f"{name}.csv")
        dataset = client.upload(file)
        assert dataset.name == name
        jobs.append(client.train(dataset, target="churn", ensemble="tree", progress=False))
    assert [job.version for job in jobs] == [1, 1]


def test_a_path_is_named_after_its_file_and_read_with_the_overrides(client, tmp_path):
    file = tmp_path / "Q1 sales.csv"
    file.write_text("zip|n\n10001|-200\n10002|3\n")
    dataset = client.upload(file, delimiter="|", missing=[-200], types={"zip": "category"})

    assert dataset.name == "Q1-sales"
    assert client.datasets.rows(dataset.id).rows == [
        {"zip": "10001", "n": None},
        {"zip": "10002", "n": 3},
    ]


def test_every_pandas_column_type_keeps_its_values_and_its_gaps(client):
    frame = pd.DataFrame(
        {
            "float": [1.5, np.nan, 2.5],
            "nullable": pd.array([10, None, 30], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "category": pd.Categorical(["a", None, "b"]),
            "text": ["01", None, "1"],
            "mixed": [7, None, "seven"],
            "day": pd.to_datetime(["2024-02-01", None, "2024-03-01"]),
            5: [2, 3, 4],
        },
        index=[9, 8, 7],
    )
    first, gaps, last = client.datasets.rows(client.upload(frame).id).rows

    assert list(first.values()) == [1.5, 10, True, "a", "01", "7", "2024-02-01", 2]
    assert list(gaps.values()) == [None] * 7 + [3]
    assert (last["text"], last["mixed"]) == ("1", "seven")


def test_cells_from_numpy_and_pandas_mean_what_python_s_do(client, churn):
    plain = client.predict(churn, [ROW, {**ROW, "age": None, "plan": None}])
    rows = [{**ROW, "age": np.int64(30)}, {**ROW, "age": np.nan, "plan": pd.NA, "on": date.max}]
    columns = {
        "age": np.array([30, np.nan]),
        "visits": pl.Series([2.5, 2.5]),
        "plan": pd.Series(["basic", None]),
    }
    assert client.predict(churn, rows) == client.predict(churn, columns) == plain


def test_an_infinity_is_refused_and_not_sent_as_missing(client, churn):
    with pytest.raises(ApiError, match=r"visits|[Ii]nfinit"):
        client.predict(churn, [{**ROW, "visits": float("inf")}])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.zeros((2, 3)), "not a table"),
        ([{"age": object()}], "cannot be sent"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "2 columns named 'a'"),
    ],
)
def test_what_is_not_a_table_is_named(client, churn, table, message):
    with pytest.raises(TuttiError, match=message):
        client.predict(churn, table)


def test_a_refusal_carries_the_problem_body(client, service, customer_dataset):
    request = {"dataset": customer_dataset["id"], "model": "typo", "target": "chrun"}
    with pytest.raises(ApiError, match="Did you mean 'churn'") as refusal:
        client.train(**request)

    error = pickle.loads(pickle.dumps(refusal.value))
    assert error.problem.model_dump() == ok(service.http.post("/v1/jobs", json=request), 422)
    assert (error.status, error.code, error.pointer) == (422, Code.UNKNOWN_COLUMN, "/target")


def test_a_name_cannot_reach_another_resource(client, churn):
    with pytest.raises(TuttiError, match="not a name"):
        client.models.delete(f"{churn}/aliases/live")
    assert client.models.version(churn).version == 1


def test_waiting_ends_at_the_timeout_and_raises_for_a_cancelled_job(client, customer_dataset):
    endless = {"kind": "adaboost", "n_estimators": 1_000_000, "learning_rate": 1e-6}
    job = client.train(
        customer_dataset["id"], model=unique("slow"), target="churn", ensemble=endless, wait=False
    )
    try:
        with pytest.raises(TimeoutError):
            client.jobs.wait(job.id, timeout=0.05)
    finally:
        client.jobs.cancel(job.id)
    with pytest.raises(JobError, match="cancelled") as ended:
        client.jobs.wait(job.id)
    assert ended.value.job.status == "cancelled"


def test_a_batch_and_an_analysis_run_to_their_results(client, churn, tmp_path):
    fresh = customers(40, seed=5)
    dataset = client.upload(fresh)
    batch = client.batch(dataset, model=churn, keep=["id"], interval=0.8, explain=True)
    scored = pl.read_parquet(
        client.datasets.download(batch.result["dataset"], tmp_path / "scores.parquet")
    )
    evaluation = client.analyse("evaluation", dataset, model=churn).result

    assert scored["id"].equals(fresh["id"])
    assert {"in_set", "contribution"} <= {name.rpartition("_")[0] for name in scored.columns}
    accuracy = (scored["prediction"] == fresh["churn"]).mean()
    assert evaluation["versions"][0]["metrics"]["accuracy"] == pytest.approx(accuracy)


def test_the_client_loads_no_server_or_array_library(service, churn):
    script = f"""
import sys
from tutti import Client
Client({service.url!r}, api_key="").predict({churn!r}, [{ROW!r}])
heavy = "fastapi lightgbm numba numpy pandas polars sklearn sqlalchemy starlette uvicorn".split()
print([name for name in heavy if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_tags_and_a_description_stay_with_the_job_and_its_version(client, customer_dataset):
    labels = {"description": "Before the price rise.", "tags": {"team": "risk"}}
    name = unique("tagged")
    job = client.train(
        customer_dataset["id"], model=name, target="churn", ensemble="tree", **labels
    )
    for each in (job, client.models.version(name)):
        assert each.model_dump(include=set(labels)) == labels
    assert list(client.audit(name))[-1].reason == labels["description"]


def test_an_export_is_only_ever_in_tutti_s_format(client, churn, tmp_path):
    with pytest.raises(TuttiError, match=r"cannot export to .\.onnx"):
        client.export_model(churn, tmp_path / "churn.onnx")
    assert list(tmp_path.iterdir()) == []

    exported = load(client.export_model(churn, tmp_path / "churn.tutti"))
    served = client.predict(churn, [ROW]).probabilities
    assert exported.predict_proba([ROW]).tolist() == served
