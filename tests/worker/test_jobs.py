"""Each kind of job, run as a worker's child runs it."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.support.homes import (
    add_versions,
    churn_csv,
    finish,
    refused,
    run_claim,
    training,
    upload,
)
from tutti.errors import Code
from tutti.inference import PredictOptions, predict
from tutti.processes.child import ExceptionReport
from tutti.schemas.analyses import EvaluationRequest
from tutti.schemas.card import Progress
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.jobs import BatchRequest
from tutti.schemas.models import AliasRoute

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def test_training_publishes_a_scored_version_with_a_report(services, queue):
    dataset = upload(services)
    job = finish(services, queue, services.jobs.train(training()))
    assert (job.status, job.progress, job.version, job.live) == ("succeeded", 1.0, 1, True)
    assert job.created_at <= job.started_at <= job.finished_at
    version = services.models.version("churn", 1)
    assert (version.job, version.dataset, version.metrics) == (job.id, dataset.id, job.metrics)
    assert job.metrics["roc_auc"] > 0.8
    assert services.models.report("churn", 1).findings


@on_sqlite
def test_what_was_inferred_at_submission_stays_in_the_notes(services, queue):
    data = "x,grade\n" + "".join(f"{row / 7},{row % 4}\n" for row in range(80))
    services.datasets.upload(data.encode(), "churn", ReadOptions())
    queued = services.jobs.train(training(target="grade"))
    assert any("task" in note for note in queued.notes)
    assert set(queued.notes) <= set(finish(services, queue, queued).notes)


@on_sqlite
def test_a_report_that_fails_does_not_lose_the_model(services, queue, monkeypatch):
    monkeypatch.setattr("tutti.worker.jobs.training.build_report", lambda _: 1 / 0)
    upload(services)
    job = finish(services, queue, services.jobs.train(training()))
    assert job.version == 1
    assert "no report" in job.notes[-1]
    with refused(Code.NOT_FOUND, "no report"):
        services.models.report("churn", 1)


@on_sqlite
def test_a_crash_is_reported_without_the_cell_that_it_quotes(services, queue, monkeypatch):
    def train(plan, table, **_):
        raise ValueError(table.frame["customer"][7])

    monkeypatch.setattr("tutti.worker.jobs.training.train", train)
    upload(services)
    services.jobs.train(training())
    messages = []
    error = run_claim(services, queue.claim(), messages.append)
    assert error.code is Code.INTERNAL
    assert [type(message) for message in messages] == [ExceptionReport]
    assert "c0-7" not in f"{error} {messages}"


@on_sqlite
def test_a_damaged_dataset_fails_its_job(services, queue):
    upload(services)
    job = services.jobs.train(training())
    services.datasets.file("churn").write_bytes(b"rot")
    assert finish(services, queue, job).error.code == "damaged_blob"


def test_if_better_promotes_a_better_version_and_not_a_worse_one(services, queue):
    def attempt(seed, features):
        upload(services, rows=400, seed=seed)
        request = training(features=features, promote="if_better", ensemble={"kind": "linear"})
        return finish(services, queue, services.jobs.train(request))

    first, better, worse = attempt(1, ["noise"]), attempt(2, ["x"]), attempt(3, ["noise"])
    assert (first.live, first.comparison) == (True, None)
    assert (better.live, better.comparison.live_version) == (True, 1)
    assert (worse.live, worse.comparison.live_version) == (False, 2)
    assert services.aliases.get("churn", "live").version == 2


@on_sqlite
def test_if_better_compares_again_when_live_moves_meanwhile(services, queue, monkeypatch):
    from tutti.training.comparison import compare

    def overtaken(*arguments):
        services.aliases.set("churn", "live", AliasRoute(version=2))
        return compare(*arguments)

    monkeypatch.setattr("tutti.worker.jobs.training.compare", overtaken)
    add_versions(services, 2)
    upload(services, seed=1)
    job = finish(services, queue, services.jobs.train(training(promote="if_better")))
    assert job.comparison.live_version == 2


def test_a_batch_gives_a_row_for_each_row_in_order(services, queue, monkeypatch):
    monkeypatch.setattr("tutti.services.dataset_file.CHUNK_CELLS", 200)
    add_versions(services, 2)
    data = churn_csv(seed=1).replace(b"plus", b"gold")
    services.datasets.upload(data, "new", ReadOptions())
    job = services.jobs.batch(BatchRequest(dataset="new", model="churn", keep=["plan", "customer"]))
    services.aliases.set("churn", "live", AliasRoute(version=2))
    shares = []
    assert run_claim(services, queue.claim(), shares.append) is None
    job = services.jobs.get(job.id)

    result = services.datasets.open(job.result["dataset"])
    scored, source = result.table().frame, pl.read_csv(data)
    _, model = services.models.resolve("churn", 1)
    expected = model.decide(model.encoder.encode_frame(source).x)
    assert scored.columns == ["plan", "customer", "prediction", "probability_no", "probability_yes"]
    assert [column.name for column in result.dataset.columns] == scored.columns
    assert scored["customer"].equals(source["customer"])
    assert scored["prediction"].to_list() == [["no", "yes"][at] for at in expected.labels]
    np.testing.assert_array_equal(scored["probability_yes"], expected.outputs[:, 1])
    page = json.loads(services.datasets.rows(result.dataset.id, 0, 1))
    assert page["rows"] == scored.head(1).to_dicts()
    assert job.version == 1
    assert f"'plan' has {data.count(b'gold')} cells" in job.notes[0]
    assert sum(isinstance(message, Progress) for message in shares) > 3


@on_sqlite
def test_a_batch_that_cannot_work_is_refused_at_once(services):
    add_versions(services, 1)
    upload(services)
    services.datasets.upload(b"x,noise\n1,2\n3,4\n", "narrow", ReadOptions())
    for fields, code, pointer in [
        ({"keep": ["x", "custmer"]}, Code.UNKNOWN_COLUMN, "/keep/1"),
        ({"model": "other"}, Code.INVALID_REQUEST, "/model"),
        ({"version": "staging"}, Code.INVALID_REQUEST, "/version"),
        ({"interval": 0.99999}, Code.INVALID_REQUEST, "/interval"),
    ]:
        with refused(code) as raised:
            services.jobs.batch(BatchRequest(**{"dataset": "churn", "model": "churn"} | fields))
        assert raised.value.pointer == pointer
    with refused(Code.MISSING_COLUMN, "plan"):
        services.jobs.batch(BatchRequest(dataset="narrow", model="churn"))


@on_sqlite
def test_a_batch_explains_more_rows_than_a_request_may(services, queue, monkeypatch):
    upload(services)
    finish(services, queue, services.jobs.train(training()))
    data = b"x,noise,plan\n" + b"".join(b"%d,2,plus\n" % n for n in range(-3, 4)) + b"z,2,plus\n"
    services.datasets.upload(data, "new", ReadOptions(types="x:category"))
    _, model = services.models.resolve("churn", 1)
    encoded = model.encoder.encode_frame(pl.read_csv(data).head(7))
    expected = predict(model, encoded, PredictOptions(interval=0.9, explain=True)).to_frame()
    monkeypatch.setattr("tutti.inference.explain.MAX_ROWS", 3)
    request = BatchRequest(dataset="new", model="churn", interval=0.9, explain=True)
    job = finish(services, queue, services.jobs.batch(request))
    scored = services.datasets.open(job.result["dataset"]).table().frame.drop("error")
    assert {"in_set_yes", "base", "contribution_plan"} < set(scored.columns)
    assert scored.head(7).equals(expected)
    assert set(scored.row(7)) == {None}


@on_sqlite
def test_a_batch_is_refused_explanations_from_a_version_without_rows(services, monkeypatch):
    add_versions(services, 1)
    upload(services)
    _, model = services.models.resolve("churn", 1)
    bare = replace(model, background=model.background[:0])
    monkeypatch.setattr("tutti.model.artifact.load", lambda _: bare)
    with refused(Code.INVALID_REQUEST, "needs rows to compare with") as raised:
        services.jobs.batch(BatchRequest(dataset="churn", model="churn", explain=True))
    assert raised.value.pointer == "/explain"


@on_sqlite
def test_a_batch_marks_a_bad_row_and_fails_only_if_all_are_bad(
    services, settings, queue, monkeypatch
):
    monkeypatch.setattr("tutti.services.dataset_file.CHUNK_CELLS", 200)
    add_versions(services, 1)
    data = b"x,noise,plan\n" + b"1,2,plus\n" * 99 + b"forty,2,plus\n"
    services.datasets.upload(data, "new", ReadOptions(types="x:category"))
    job = finish(services, queue, services.jobs.batch(BatchRequest(dataset="new", model="churn")))
    scored = services.datasets.open(job.result["dataset"]).table().frame
    assert scored["prediction"].is_null().to_list() == [False] * 99 + [True]
    assert (scored["error"].count(), "'forty'" in scored["error"][-1]) == (1, True)
    assert "No prediction for 1 row" in job.notes[0]

    services.datasets.upload(b"x,noise,plan\nforty,2,plus\n", "bad", ReadOptions())
    job = finish(services, queue, services.jobs.batch(BatchRequest(dataset="bad", model="churn")))
    assert "'forty'" in job.error.detail
    assert len(services.datasets.page(9, None).items) == 3
    assert list((settings.home / "blobs/scratch").iterdir()) == []


def test_an_analysis_leaves_its_answer_in_the_job(services, queue):
    add_versions(services, 1)
    upload(services, seed=1)
    job = services.jobs.analyse(EvaluationRequest(dataset="churn", model="churn"))
    with refused(Code.CONFLICT, job.id):
        services.models.delete("churn")
    [evaluated] = finish(services, queue, job).result["versions"]
    assert evaluated["metrics"]["roc_auc"] > 0.8
