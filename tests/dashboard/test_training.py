"""The training form, and the pages of jobs."""

import json
import re

import pytest

from tests.support.browser import PHONE
from tests.support.service import customers, ok, serving, unique
from tutti.spec.ensembles import SPEC_CLASSES


def choose(visitor, kind):
    visitor.page.get_by_role("radio", name=kind, exact=True).check()


def unfold(visitor, title):
    visitor.page.locator("summary", has_text=title).click()


def start(visitor):
    """Submit the form, and give the response."""
    with visitor.page.expect_response("**/v1/jobs") as answered:
        visitor.press("Start training")
    return answered.value


def test_the_form_offers_the_services_kinds_and_keeps_what_was_entered(visit, site, site_customers):
    visitor = visit(f"datasets/{site_customers['id']}/train", role="train", viewport=PHONE)
    choose(visitor, "Random forest")
    offered = [
        spec
        for spec in SPEC_CLASSES.values()
        if spec.traits.role != "external" and spec.traits.tasks != {"anomaly"}
    ]
    assert visitor.page.get_by_role("radio").count() == len(offered) + 1  # And a custom spec.
    visitor.field("Number of members").fill("7")
    choose(visitor, "Voting")
    choose(visitor, "Extra trees")
    visitor.follow("Datasets")
    visitor.page.go_back()
    assert visitor.field("Number of members").input_value() == "7"
    assert not visitor.overflows()

    unfold(visitor, "Task and seed")
    visitor.field("Seed").fill("-1")
    unfold(visitor, "Task and seed (1 set)")
    visitor.press("Start training")
    visitor.field("Seed").fill("3")  # It waits for the fold to open.

    unfold(visitor, "Extra trees settings")
    visitor.field("Max samples").fill("1.0")  # All the rows, where 1 would be one row.
    visitor.field("Positive class").fill("No")
    name = unique("entered")
    visitor.field("Model name").fill(name)
    visitor.lose_reply("POST jobs")
    visitor.press("Start training")
    visitor.sees("cannot be reached")
    visitor.press("Start training")
    visitor.sees(f"Version 1 of {name} is live")
    assert len(ok(site.http.get("/v1/jobs", params={"model": name}))["items"]) == 1
    version = ok(site.http.get(f"/v1/models/{name}/versions/1"))
    spec = version["ensemble"]
    assert (spec["kind"], spec["n_estimators"]) == ("extra_trees", 7)
    assert (repr(spec["max_samples"]), version["seed"], version["positive"]) == ("1.0", 3, "No")
    visitor.open(f"models/{name}/versions/1/details")
    visitor.sees('"max_samples": 1.0')


def test_a_forecast_takes_its_requirements_and_validation_from_the_form(visit, site):
    dataset = site.upload(customers(120).drop("id", "churn"))
    visitor = visit(f"datasets/{dataset['id']}/train", role="train")
    unfold(visitor, "Monotone, exposure and quantiles")
    visitor.page.get_by_role("group", name="only rises").get_by_label("age").check()
    visitor.field("Quantiles").fill("0.1, 0.9")
    unfold(visitor, "Held-out rows")
    visitor.field("Folds").fill("2")
    choose(visitor, "Random forest")
    visitor.field("Number of members").fill("5")
    assert start(visitor).status == 422
    visitor.sees("cannot keep “Monotone columns”")

    choose(visitor, "Recency weighted")
    visitor.field("Date or period").select_option("visits")
    assert start(visitor).request.post_data_json == {
        "dataset": dataset["id"],
        "model": dataset["name"],
        "target": "spend",
        "ensemble": {"kind": "recency_weighted", "time": "visits"},
        "monotone": {"age": 1},
        "quantiles": [0.1, 0.9],
        "validation": {"folds": 2},
    }
    visitor.follow("Try a row")
    visitor.press("Predict")
    visitor.sees("Quantile 0.9")
    visitor.sees("90% interval")
    visitor.follow("Report")
    visitor.card("Residuals").wait_for()
    visitor.follow("Details")
    assert "Only rises" in visitor.card("Input columns").inner_text()
    assert "2 folds" in visitor.card("Training").inner_text()


def test_without_a_target_the_form_finds_anomalies(visit, site_customers):
    visitor = visit(f"datasets/{site_customers['id']}/train", role="train")
    visitor.field("Target").select_option(label="None: find anomalies")
    choose(visitor, "Isolation forest")
    visitor.field("Contamination").fill("0.3")
    visitor.press("Start training")
    visitor.follow("Read the report")
    visitor.sees("set “Contamination” to the share")
    visitor.follow("Try a row")
    visitor.press("Predict")
    visitor.sees("Anomaly score")
    assert "threshold" not in visitor.page.inner_text("main").lower()
    visitor.sees("moves the anomaly score")


def test_an_old_job_shows_how_its_version_stands_now(visit, site):
    dataset = site.upload(customers(60))
    first = site.train(dataset, "churn", validation={"folds": 3, "group": "age"})
    name = first["model"]
    site.train(dataset, "churn", model=name, promote=True)
    visitor = visit(f"jobs/{first['id']}", role="train")
    visitor.sees(f"Version 1 of {name} is no longer live")
    about = visitor.card("About this job")
    about.get_by_role("link", name=dataset["name"]).wait_for()
    assert re.search(r"Target\s+churn.*3 folds, grouped by age", about.inner_text(), re.DOTALL)
    assert site.http.delete(f"/v1/models/{name}/versions/1").status_code == 204
    visitor.skip(6)
    visitor.sees(f"Version 1 of {name} has been deleted")


@pytest.mark.parametrize(
    ("ensemble", "chosen"),
    [
        ({"kind": "bagging", "base": {"kind": "linear"}, "n_estimators": 2}, "Bagging"),
        ({"kind": "extra_trees", "n_estimators": 2, "max_features": 1.0}, "Extra trees"),
        ({"kind": "voting", "members": [{"kind": "tree", "max_depth": 2}] * 2}, "Custom"),
    ],
)
def test_train_again_repeats_the_request(visit, site, site_customers, ensemble, chosen):
    fields = {"exclude": ["spend"], "costs": {"false_negative": 3}, "tags": {"team": "a, b"}}
    job = site.train(site_customers, "churn", ensemble, seed=4, validation={"folds": 2}, **fields)
    visitor = visit(f"jobs/{job['id']}", role="train")
    visitor.follow("Train again")
    assert visitor.page.get_by_role("radio", name=chosen, exact=True).is_checked()
    again = site.wait(start(visitor).json())
    first, second = (ok(site.http.get(f"/v1/jobs/{each['id']}/request")) for each in (job, again))
    assert json.dumps(second) == json.dumps(first)  # As text, 1 and 1.0 differ.


def test_without_keys_waiting_jobs_are_listed_and_can_be_cancelled(visit, tmp_path):
    with serving(tmp_path / "home", "--workers", 0) as idle:
        request = {"dataset": idle.upload(customers())["id"], "model": "churn", "target": "churn"}
        visitor = visit(role=None, service=idle)
        visitor.sees("Drop tables here")
        assert visitor.button("Sign out").count() == 0
        visitor.follow("Jobs")
        visitor.sees("No jobs yet")
        first, _ = (ok(idle.http.post("/v1/jobs", json=request), 202) for _ in range(2))
        visitor.skip(6)
        visitor.page.get_by_role("link", name="Training of churn").nth(1).wait_for()
        visitor.page.get_by_role("link", name="Training of churn").first.click()
        visitor.sees("number 2 in the queue")
        ok(idle.http.post(f"/v1/jobs/{first['id']}/cancel"))
        visitor.sees("number 1 in the queue")
        visitor.confirm("Cancel the job")
        visitor.sees("This job was cancelled")
        visit("nowhere")  # Leave before this service stops.
