"""The prediction log, outcomes and retraining, over HTTP."""

import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression

from tests.support.service import customers, ok, refused, unique
from tutti.client.estimators.document import estimator_document

NEW = customers(120, seed=5)
INPUTS = NEW.drop("spend", "churn")


class Logged:
    """A model whose log is on."""

    def __init__(self, service, name):
        self.http, self.name, self.path = service.http, name, f"/v1/models/{name}"
        ok(self.http.put(f"{self.path}/logging", json={"id_column": "id"}))

    def predict(self, frame, **query):
        return ok(self.http.post(f"{self.path}/predict", json=frame.to_dicts(), params=query))

    def outcomes(self, table):
        content = table.write_csv() if isinstance(table, pl.DataFrame) else table
        return self.http.post(f"{self.path}/outcomes", content=content)

    def accuracy(self):
        return ok(self.http.get(f"{self.path}/accuracy"))["versions"]

    def rows(self):
        return pl.read_parquet(io.BytesIO(self.http.get(f"{self.path}/logging/file").content))

    def retrain(self, **fields):
        return self.http.post(f"{self.path}/retrain", json=fields, params={"wait": 200})


@pytest.fixture
def logged(service, artifact):
    name = unique("logged")
    ok(service.http.post(f"/v1/models/{name}/versions", content=artifact), 201)
    return Logged(service, name)


def test_every_protocol_and_format_is_logged_with_its_answer(logged):
    http, name, part = logged.http, logged.name, INPUTS.head(14).iter_slices(2)
    logged.predict(next(part))
    ok(http.post(f"{logged.path}/predict", json={"columns": next(part).to_dict(as_series=False)}))
    ok(http.post(f"{logged.path}/predict", content=next(part).write_csv()))
    split = {"columns": INPUTS.columns, "data": next(part).rows()}
    ok(http.post(f"/mlflow/{name}/invocations", json={"dataframe_split": split}))
    csv = {"content-type": "text/csv"}
    ok(http.post(f"/mlflow/{name}/invocations", content=next(part).write_csv(), headers=csv))
    datatypes = {"id": "BYTES", "plan": "BYTES", "age": "INT64", "visits": "FP64"}
    tensors = [
        {"name": c.name, "datatype": datatypes[c.name], "shape": [2], "data": c.to_list()}
        for c in next(part)
    ]
    ok(http.post(f"/v2/models/{name}/infer", json={"inputs": tensors}))
    commas = next(part).write_csv(separator=";", decimal_comma=True)
    ok(http.post(f"{logged.path}/predict", content=commas, params={"decimal": ","}))

    rows = logged.rows()
    assert rows["id"].to_list() == NEW["id"].head(14).to_list()
    assert [float(json.loads(row)["visits"]) for row in rows["row"]] == list(NEW["visits"][:14])
    answers = logged.predict(INPUTS.head(14).drop("id"))
    assert rows["prediction"].to_list() == answers["predictions"]
    assert rows.select("probability_No", "probability_Yes").rows() == [
        tuple(each) for each in answers["probabilities"]
    ]
    state = ok(http.get(f"{logged.path}/logging"))
    assert (state["rows"], state["rows_without_id"], state["dropped_rows"]) == (28, 14, 0)


def test_outcomes_may_come_early_late_twice_or_corrected(logged):
    truth = NEW.select("id", "churn")
    assert ok(logged.outcomes(truth[100:])) == {"matched": 0, "unmatched": 20, "skipped": 0}
    logged.predict(INPUTS[:100].with_columns(age=99))
    answers = logged.predict(INPUTS)
    assert ok(logged.outcomes(truth[:100].with_columns(churn=pl.lit("no"))))["matched"] == 100
    corrected = [*truth[:100].reverse().to_dicts(), {"id": NEW["id"][0], "churn": None}]
    counts = ok(logged.outcomes(json.dumps(corrected)))
    assert counts == {"matched": 100, "unmatched": 0, "skipped": 1}

    (version,) = logged.accuracy()
    y, p = NEW["churn"] == "Yes", np.array(answers["probabilities"])[:, 1]
    expected = {
        "accuracy": metrics.accuracy_score(NEW["churn"], answers["predictions"]),
        "roc_auc": metrics.roc_auc_score(y, p),
        "log_loss": metrics.log_loss(y, p),
    }
    assert {name: version["metrics"][name] for name in expected} == pytest.approx(expected)
    assert version["rows"] == sum(day["rows"] for day in version["days"]) == 120
    assert (
        version["expected_metrics"] == ok(logged.http.get(f"{logged.path}/versions/1"))["metrics"]
    )
    gauge = f'tutti_live_error{{metric="log_loss",model="{logged.name}",version="1"}} '
    reported = logged.http.get("/metrics").text.split(gauge)[1].split()[0]
    assert float(reported) == pytest.approx(expected["log_loss"])


def test_an_id_is_the_same_in_every_format_but_keeps_its_zeros(logged):
    row = INPUTS.row(0, named=True)
    rows = [row | {"id": each} for each in (7, 8.0, "009", 2**62 + 1, ["x"])]
    ok(logged.http.post(f"{logged.path}/predict", json=rows))
    table = f"id,churn\n7.0,Yes\n8,No\n009,No\n{2**62 + 1},No\n9,No\n{2**62},No"
    assert ok(logged.outcomes(table)) == {"matched": 4, "unmatched": 2, "skipped": 0}


def test_a_long_body_and_awkward_cells_are_logged_whole(logged):
    row, path = INPUTS.row(0, named=True), f"{logged.path}/predict"
    ok(logged.http.post(path, json={"rows": [row | {"note": "x" * 500}] * 3000}))
    awkward = [{"id": 10**30}, {"note": {"a": [1]}}, {"id": "\0"}, {"id": "\ud800"}]
    replies = [logged.http.post(path, content=json.dumps([row | each])) for each in awkward]
    assert logged.rows().height == 3000 + sum(reply.is_success for reply in replies) >= 3003


def test_a_canary_is_compared_on_its_own_share(service, logged, customer_dataset):
    stump = {"kind": "tree", "max_depth": 1}
    service.train(customer_dataset, "churn", stump, model=logged.name, features=["visits"])
    route = {"version": 1, "canary": {"version": 2, "share": 0.5}}
    ok(logged.http.put(f"{logged.path}/aliases/live", json=route))
    table = customers(600, seed=6)
    versions = [logged.predict(part)["version"] for part in table.iter_slices(10)]
    ok(logged.outcomes(table))
    live, canary = logged.accuracy()
    assert (live["rows"], canary["rows"]) == (10 * versions.count(1), 10 * versions.count(2))
    assert (live["comparison"], canary["comparison"]["paired"]) == (None, False)


def test_a_quantile_model_is_scored_by_its_own_loss(service, customer_dataset):
    spec = {"kind": "gradient_boosting", "n_estimators": 10}
    job = service.train(customer_dataset, "spend", spec, exclude=["churn"], quantiles=[0.1, 0.9])
    logged = Logged(service, job["model"])
    quantiles = logged.predict(INPUTS)["quantiles"]
    ok(logged.outcomes(NEW))
    losses = [
        metrics.mean_pinball_loss(NEW["spend"], q, alpha=float(a)) for a, q in quantiles.items()
    ]
    assert logged.accuracy()[0]["metrics"]["pinball"] == pytest.approx(np.mean(losses))


def test_mistakes_are_named_and_store_nothing(logged, churn):
    logged.predict(INPUTS)
    assert "'Maybe'" in refused(logged.outcomes("id,churn\na,Yes\nb,Maybe"), 422)["detail"]
    refused(logged.outcomes("key,churn\na,Yes"), 422, "unknown_column")
    assert ok(logged.http.get(f"{logged.path}/logging"))["outcomes"] == 0
    refused(logged.http.put(f"{logged.path}/logging", json={"id_column": "age"}), 409)
    assert "imported" in refused(logged.retrain(), 409)["detail"]
    assert "PUT" in refused(logged.http.get(f"/v1/models/{churn}/accuracy"), 404)["detail"]


@pytest.mark.parametrize("path", ["/logging", ""])
def test_deleting_the_log_or_the_model_erases_its_files_at_once(service, logged, path):
    def files_that_hold_it():
        files = [file for file in (service.home / "blobs").iterdir() if file.is_file()]
        tables = [pl.read_parquet(f) for f in files if f.read_bytes().startswith(b"PAR1")]
        return sum("at" in table and logged.name in table["id"] for table in tables)

    logged.predict(INPUTS.head(1).with_columns(id=pl.lit(logged.name)))
    ok(logged.outcomes(f"id,churn\n{logged.name},Yes"))
    assert files_that_hold_it() == 2
    logged.predict(INPUTS.head(1).with_columns(id=pl.lit(logged.name)))
    assert logged.http.delete(logged.path + path).status_code == 204
    refused(logged.http.get(f"{logged.path}/logging"), 404)
    assert files_that_hold_it() == 0


def test_retraining_takes_the_newest_upload_and_each_logged_row_once(service):
    table = customers().with_columns(region=pl.lit("north"), share=pl.col("age") / 10)
    first = ok(
        service.http.post("/v1/datasets", content=table[:200].drop("spend").write_csv()), 201
    )
    logged = Logged(service, service.train(first, "churn", weight="share", seed=3)["model"])
    refused(logged.retrain(include_outcomes=True), 409)
    content, query = table[200:].drop("spend").write_csv(), {"extends": first["id"]}
    second = ok(service.http.post("/v1/datasets", params=query, content=content), 201)
    job = ok(logged.retrain(promote=False), 202)
    assert (job["dataset"], job["rows_used"], job["live"]) == (second["id"], 300, False)
    assert ok(service.http.get(f"{logged.path}/versions/2"))["seed"] == 3

    logged.predict(pl.concat([INPUTS, INPUTS, table[:10].select(INPUTS.columns)]))
    ok(logged.outcomes(pl.concat([NEW[:100], table[:10].select(NEW.columns)])))
    for _ in range(2):
        job = ok(logged.retrain(include_outcomes=True, promote=True), 202)
        assert (job["rows_used"], job["features"]) == (400, ["age", "visits", "plan"])
    added = ok(service.http.get(f"/v1/datasets/{job['dataset']}/rows?offset=300"))["rows"]
    assert [row["visits"] for row in added] == NEW["visits"][:100].to_list()
    assert [row["churn"] for row in added] == (NEW["churn"][:100] == "Yes").to_list()


def test_the_date_order_that_a_file_settles_holds_in_its_log_and_in_a_batch(service):
    days = pl.DataFrame({"day": [f"2024-{n:02}-01" for n in range(1, 13)] * 3})
    dataset = service.upload(days.with_columns(y=pl.col("day").str.slice(5, 2).cast(pl.Int64)))
    logged = Logged(service, service.train(dataset, "y", {"kind": "tree"})["model"])
    sent = pl.DataFrame({"id": ["a", "b"], "day": ["01/09/2024", "13/09/2024"]})
    predictions = logged.predict(sent)["predictions"]
    assert json.loads(logged.rows()["row"][0])["day"].startswith("2024-09-01")
    as_text = service.upload(sent, types="day:category")["id"]
    result = service.run("/v1/batches", {"dataset": as_text, "model": logged.name})["result"]
    rows = ok(service.http.get(f"/v1/datasets/{result['dataset']}/rows"))["rows"]
    assert [row["prediction"] for row in rows] == predictions


def test_a_trial_does_not_replace_the_logged_answer(logged):
    logged.predict(INPUTS.head(1))
    logged.predict(INPUTS.head(1).with_columns(age=99), monitor="false")
    assert [json.loads(row)["age"] for row in logged.rows()["row"]] == [INPUTS["age"][0]]


def test_starting_a_log_again_keeps_its_retention(logged):
    def start(**fields):
        return ok(logged.http.put(f"{logged.path}/logging", json={"id_column": "id", **fields}))

    assert [start()["keep_days"], start(keep_days=365)["keep_days"]] == [30, 365]
    assert start()["keep_days"] == 365


def test_a_label_with_a_line_break_is_scored(service):
    table = customers().with_columns(pl.col("churn").replace({"Yes": "left\nearly"}))
    job = service.train(service.upload(table.drop("spend")), "churn")
    logged = Logged(service, job["model"])
    answers = logged.predict(table.select(INPUTS.columns))
    ok(logged.outcomes(table))
    expected = metrics.log_loss(table["churn"], answers["probabilities"])
    assert logged.accuracy()[0]["metrics"]["log_loss"] == pytest.approx(expected)


@pytest.fixture
def rival():
    """Another library's model of `churn`. It names no target, and refuses a missing value."""
    table = customers().to_pandas()
    return estimator_document(LogisticRegression().fit(table[["age", "visits"]], table["churn"]))


def test_an_import_without_a_target_is_scored_as_a_shadow_and_once_live(logged, rival):
    ok(logged.http.post(f"{logged.path}/versions", content=rival), 201)
    ok(logged.http.put(f"{logged.path}/aliases/live", json={"version": 1, "shadow": 2}))
    logged.predict(INPUTS[:50])
    logged.predict(INPUTS[50:51].with_columns(age=None))
    logged.predict(INPUTS[51:])
    ok(logged.outcomes(NEW[:100]))
    live, shadow = logged.accuracy()
    assert (live["rows"], shadow["rows"], shadow["comparison"]["paired"]) == (100, 99, True)

    ok(logged.http.put(f"{logged.path}/aliases/live", json={"version": 2}))
    assert ok(logged.outcomes(NEW[100:]))["matched"] == 20
    assert logged.accuracy()[0]["comparison"]["live_version"] == 2


def test_outcomes_for_a_model_that_never_names_its_target_are_refused(service, rival):
    name = unique("unnamed")
    ok(service.http.post(f"/v1/models/{name}/versions", content=rival), 201)
    assert "'target'" in refused(Logged(service, name).outcomes(NEW), 422)["detail"]


def test_an_imported_regression_is_scored_in_the_unit_of_its_dataset(service):
    def weights(unit, size):
        return pl.DataFrame({"id": x, "x": x, "y": [f"{n * size:g} {unit}" for n in x]})

    def evaluated(version):
        request = {"kind": "evaluation", "dataset": in_kilograms, "model": name}
        posted = service.http.post("/v1/analyses", json=request | {"versions": [version]})
        return service.wait(ok(posted, 202))

    x, name = np.arange(1, 30), unique("weights")
    in_grams, in_kilograms = (service.upload(weights(*u))["id"] for u in (("g", 500), ("kg", 0.5)))
    model = estimator_document(LinearRegression().fit(pl.DataFrame({"x": x}), 500.0 * x))
    for query in ({"dataset": in_grams}, {}):
        path = f"/v1/models/{name}/versions"
        ok(service.http.post(path, content=model, params={"target": "y", **query}), 201)
    assert "knows no unit" in evaluated(2)["error"]["detail"]
    # As in the first release: the version names its dataset, and stores no unit.
    with closing(sqlite3.connect(next(service.home.glob("*.db")), timeout=60)) as database:
        database.execute("UPDATE versions SET dataset = ? WHERE model = ?", [in_grams, name])
        database.commit()
    assert evaluated(2)["status"] == "succeeded"

    assert service.http.delete(f"/v1/datasets/{in_grams}").status_code == 204
    logged = Logged(service, name)
    logged.predict(weights("g", 500))
    ok(logged.outcomes(weights("kg", 0.5)))
    assert logged.accuracy()[0]["metrics"]["rmse"] == pytest.approx(0, abs=1e-3)


def test_retraining_replaces_the_default_tree_size_of_the_first_release(service):
    x = np.random.default_rng(0).random(4000)
    dataset = service.upload(pl.DataFrame({"x": x, "y": (12 * x).astype(int)}))
    booster = {"kind": "gradient_boosting", "n_estimators": 1, "max_leaf_nodes": 31}
    job = service.train(dataset, "y", booster, task="classification", validation={"method": "none"})
    logged = Logged(service, job["model"])

    def leaves_after_retraining():
        version = ok(logged.retrain(promote=False), 202)["version"]
        return ok(service.http.get(f"{logged.path}/versions/{version}"))["ensemble"][
            "max_leaf_nodes"
        ]

    assert leaves_after_retraining() == 31
    with (
        closing(sqlite3.connect(next(service.home.glob("*.db")), timeout=60)) as database,
        database,
    ):
        database.execute(
            "UPDATE versions SET card = json_set(card, '$.libraries.lightgbm', '4.6.0') "
            "WHERE model = ?",
            [logged.name],
        )
    assert leaves_after_retraining() > 31
