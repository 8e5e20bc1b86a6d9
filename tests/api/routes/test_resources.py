"""Datasets, jobs and models, each through its whole life."""

import io
import json

import polars as pl
import pytest

from tests.support.service import customers, ok, refused, unique

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}
ENDLESS = {"kind": "bagging", "base": {"kind": "linear"}, "n_estimators": 200_000}


def test_a_dataset_is_stored_shown_downloaded_and_deleted(service):
    frame, http = customers(30), service.http
    typed = frame.with_columns(pl.col("churn") == "Yes")
    created = http.post("/v1/datasets", params={"name": 'a "b"/é'}, content=frame.write_csv())
    dataset, path = ok(created, 201), created.headers["location"]
    assert ok(http.get(path)) == dataset
    assert ok(http.get(f"{path}/rows?offset=28&limit=5"))["rows"] == typed[28:].to_dicts()
    assert ok(http.get(f"{path}/rows?row=29&row=0"))["rows"] == typed[[29, 0]].to_dicts()
    assert "no row 30" in refused(http.get(f"{path}/rows?row=30"), 422)["detail"]
    for page in ("offset=1", "limit=100"):
        assert "do not apply" in refused(http.get(f"{path}/rows?row=3&{page}"), 422)["detail"]
    csv = http.get(f"{path}/file")
    assert pl.read_csv(csv.content).equals(frame)
    assert csv.headers["content-disposition"].endswith("''a%20%22b%22%2F%C3%A9.csv")
    parquet = http.get(f"{path}/file", headers={"accept": "application/vnd.apache.parquet"})
    assert pl.read_parquet(parquet.content).equals(typed)
    assert http.get(f"{path}/file?format=parquet").content == parquet.content
    assert http.delete(path).status_code == 204
    refused(http.get(path), 404, "not_found")


def test_a_large_multipart_upload_is_whole_and_named_after_its_file(service):
    frame = pl.concat([customers(1000)] * 40)
    files = {"file": ("C:\\data\\many.csv", io.BytesIO(frame.write_csv().encode()))}
    dataset = ok(service.http.post("/v1/datasets?missing=18&missing=19", files=files), 201)
    assert (dataset["name"], dataset["rows"]) == ("many", 40_000)
    assert dataset["columns"][1]["missing"] == (frame["age"] < 20).sum()


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('--b\r\nContent-Disposition: form-data; name="file"\r\n\r\na,b\n1,2\n', 400),
        ('--b\r\nContent-Disposition: form-data; name="data"\r\n\r\na\n1\r\n--b--\r\n', 422),
        ("--b--\r\n", 400),
        ("a,b\n1,2\n", 400),
    ],
)
def test_a_broken_form_stores_nothing(service, body, status):
    name, headers = unique("broken"), {"content-type": "multipart/form-data; boundary=b"}
    refused(service.http.post(f"/v1/datasets?name={name}", content=body, headers=headers), status)
    refused(service.http.get(f"/v1/datasets/{name}"), 404)


def test_pages_reach_every_item_once(service):
    wanted = {service.upload("a,b\n1,2\n3,4\n")["id"] for _ in range(3)}
    seen, query = [], {"limit": 2}
    while query.get("cursor", True):
        page = ok(service.http.get("/v1/datasets", params=query))
        seen += [item["id"] for item in page["items"]]
        query["cursor"] = page["next"]
    assert len(seen) == len(set(seen))
    assert wanted <= set(seen)


def test_the_events_of_an_unknown_job_are_a_404(service):
    refused(service.http.get("/v1/jobs/job_0/events"), 404, "not_found")


def test_events_follow_a_job_to_a_version_that_answers_at_once(service, customer_dataset):
    request = {"dataset": customer_dataset["id"], "model": unique("m"), "target": "churn"}
    request |= {"ensemble": {"kind": "tree"}, "exclude": ["spend"], "promote": True}
    for version in (1, 2):
        accepted = service.http.post("/v1/jobs", json=request)
        with service.http.stream("GET", accepted.headers["location"] + "/events") as stream:
            assert stream.headers["content-type"].startswith("text/event-stream")
            events = [json.loads(line[5:]) for line in stream.iter_lines() if line[:5] == "data:"]
        assert (events[-1]["status"], events[-1]["version"]) == ("succeeded", version)
        assert service.predict(request["model"], [ROW])["version"] == version
    listed = ok(service.http.get("/v1/jobs", params={"model": request["model"]}))
    assert [job["version"] for job in listed["items"]] == [2, 1]


def test_a_job_is_submitted_once_waited_for_and_cancelled(service):
    dataset, http = service.upload(customers()), service.http
    request = {"dataset": dataset["id"], "model": unique("m"), "target": "churn"}
    request["ensemble"] = ENDLESS
    once = {"idempotency-key": request["model"]}
    job = ok(http.post("/v1/jobs", json=request, headers=once), 202)
    try:
        quoted = {"idempotency-key": f'"{request["model"]}"'}
        assert ok(http.post("/v1/jobs", json=request, headers=quoted), 202)["id"] == job["id"]
        other = http.post("/v1/jobs", json=request | {"seed": 1}, headers=once)
        refused(other, 422, "idempotency_mismatch")
        assert ok(http.get(f"/v1/jobs/{job['id']}?wait=0.05"))["status"] in ("queued", "running")
        refused(http.delete(f"/v1/datasets/{dataset['id']}"), 409, "conflict")
    finally:
        ok(http.post(f"/v1/jobs/{job['id']}/cancel"))
    assert service.wait(job)["status"] == "cancelled"


def test_a_batch_has_the_table_that_a_prediction_gives(service, customer_dataset, churn):
    request = {"dataset": customer_dataset["id"], "model": churn, "keep": ["id", "churn"]}
    job = ok(service.http.post("/v1/batches?wait=200", json=request), 202)
    result = job["result"]["dataset"]
    direct = service.http.post(
        f"/v1/models/{churn}/predict?keep=id,churn",
        content=customers().write_csv(),
        headers={"accept": "text/csv"},
    )
    assert service.http.get(f"/v1/datasets/{result}/file").text == direct.text


def test_a_version_is_described_exported_imported_and_deleted(service, churn, artifact):
    http, path = service.http, f"/v1/models/{unique('copy')}"
    first = ok(http.post(f"{path}/versions", content=artifact), 201)
    second = ok(http.post(f"{path}/versions", files={"file": artifact}), 201)
    assert (first["aliases"], second["aliases"]) == (["live"], [])
    assert ok(http.get(f"{path}/versions/2")) == second
    assert (
        len(ok(http.get(f"{path}/versions"))["items"]) == len(ok(http.get(path))["versions"]) == 2
    )
    assert ok(http.get(f"{path}/versions/2/report"))["findings"]
    assert ok(http.get("/v1/models?limit=1"))["next"]
    copied = service.predict(first["model"], [ROW], version=2)
    assert copied["probabilities"] == service.predict(churn, [ROW])["probabilities"]

    refused(http.post(f"{path}/versions", content=artifact[:-9]), 422, "invalid_artifact")
    refused(http.delete(f"{path}/versions/1"), 409, "conflict")
    assert http.delete(f"{path}/versions/2").status_code == 204
    refused(http.post(f"{path}/predict?version=2", json={"rows": [ROW]}), 404)
    assert service.predict(first["model"], [ROW])["version"] == 1
    assert http.delete(path).status_code == 204
    refused(http.post(f"{path}/predict", json={"rows": [ROW]}), 404)
