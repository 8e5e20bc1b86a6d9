"""A model's pages: its versions, rollouts, traffic and live accuracy."""

import io

import polars as pl
import pytest

from tests.support.browser import PHONE
from tests.support.service import customers, ok, unique

MARKUP = "<img src=x>"


class Model:
    """A new model whose versions are copies of one artifact, as the API shows it."""

    def __init__(self, site, artifact, versions):
        self.http, self.name = site.http, unique("rolled")
        self.route = f"models/{self.name}"
        for _ in range(versions):
            self.add(artifact)

    def add(self, artifact):
        ok(self.http.post(f"/v1/{self.route}/versions", content=artifact), 201)

    def get(self, path=""):
        return ok(self.http.get(f"/v1/{self.route}{path}"))

    def point(self, version, alias="live", **route):
        request = {"version": version, **route}
        ok(self.http.put(f"/v1/{self.route}/aliases/{alias}", json=request))

    def alias(self, alias="live"):
        found = self.get(f"/aliases/{alias}")
        return found["version"], found["canary"], found["shadow"]

    def predict(self, table):
        ok(self.http.post(f"/v1/{self.route}/predict", content=table.write_csv()))


@pytest.fixture(scope="module")
def classifier(site, site_churn):
    return site.http.get(f"/v1/models/{site_churn}/versions/1/artifact").content


@pytest.fixture
def new_model(site, classifier):
    return lambda versions: Model(site, classifier, versions)


def row_of(visitor, version):
    link = visitor.page.get_by_role("link", name=f"Version {version}", exact=True)
    return visitor.page.get_by_role("row").filter(has=link)


def press_in(region, name):
    region.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize(
    ("role", "tabs", "buttons"),
    [
        ("predict", 2, set()),
        ("train", 4, {"Retrain", "Promote", "Score on a dataset"}),
    ],
)
def test_a_role_sees_only_what_it_may_do(visit, new_model, role, tabs, buttons):
    model = new_model(2)
    visitor = visit("models", role, viewport=PHONE)
    visitor.follow(model.name)
    visitor.sees("Compare versions")
    assert set(visitor.page.locator("main button").all_inner_texts()) == buttons
    assert visitor.page.locator(".tabs a").count() == tabs
    assert not visitor.overflows()
    visitor.follow("Rollouts")
    visitor.sees("100% of requests")
    assert visitor.button("Change").count() == (role == "train")


def test_a_rollback_names_its_result_and_acts_once_after_a_lost_reply(visit, new_model):
    model = new_model(3)
    model.point(2)
    visitor = visit(model.route, "train")
    press_in(row_of(visitor, 3), "Promote")
    visitor.field("Reason").fill(MARKUP)
    visitor.press("Promote")
    visitor.sees("Version 3 is live.")

    visitor.follow("Rollouts")
    visitor.sees(MARKUP)
    visitor.press("Roll back")
    visitor.lose_reply("POST .*/rollback")
    visitor.press("Roll back")
    visitor.sees("cannot be reached")
    visitor.skip(6)  # The page behind the dialog learns of the rollback.
    visitor.sees("Version 2 is live.")
    assert f"Roll {model.name} back to version 2?" in visitor.dialog.inner_text()
    visitor.press("Roll back")
    visitor.sees("Version 2 is now live.")
    assert model.alias() == (2, None, None)


def test_canaries_and_shadows_are_set_changed_and_ended(visit, new_model):
    model = new_model(3)
    visitor = visit(f"{model.route}/rollouts", "train")
    visitor.press("Add an alias")
    visitor.field("Alias").fill("live")
    visitor.field("Canary").select_option("2")
    visitor.field("Shadow").select_option("3")
    visitor.press("Save")
    visitor.sees("There is an alias live already")
    visitor.field("Alias").fill("beta")
    visitor.press("Save")
    beta = visitor.card("beta")
    press_in(beta, "Change")
    visitor.field("Share in percent").fill("25")
    visitor.press("Save")
    visitor.sees("25% of requests")
    assert model.alias("beta") == (1, {"version": 2, "share": 0.25}, 3)

    visitor.follow("Versions")
    visitor.sees("25% canary of beta")
    assert "shadow of beta" in row_of(visitor, 3).inner_text()
    visitor.follow("Rollouts")
    visitor.confirm("End the canary")
    visitor.sees_no("25% of requests")
    assert model.alias("beta") == (1, None, 3)

    visitor.press("End the shadow")
    model.point(2, "beta", shadow=3)  # Someone else moves it meanwhile.
    visitor.press("End the shadow")
    visitor.sees("is version 2, not 1")
    assert model.alias("beta") == (2, None, 3)
    visitor.press("Go back")
    visitor.confirm("Remove")
    visitor.sees("The alias beta is removed.")
    assert list(model.get()["aliases"]) == ["live"]


def test_compare_keeps_the_live_version_and_never_ranks_two_targets(
    visit, new_model, site, site_customers
):
    model = new_model(11)
    for target in ("spend", "visits"):
        site.train(site_customers, target, {"kind": "tree"}, model=model.name)
    visitor = visit(model.route, "train")
    compared = visitor.card("Compare versions").inner_text()  # Only one target has two versions.
    assert "v1 · Random forest (live)" in compared
    assert "Showing 10 of 11" in compared
    for title in ("spend · Regression", "visits · Regression"):
        assert visitor.card(title).locator("tbody tr").count() == 1
    assert visitor.page.locator(".best").count() == 0

    press_in(row_of(visitor, 12), "Promote")
    visitor.press("Promote")
    visitor.sees("has the task")
    visitor.page.get_by_label("Force").check()
    visitor.press("Promote")
    visitor.sees("Version 12 is live.")


def test_a_version_is_exported_imported_once_and_deleted(visit, new_model, classifier, site):
    visitor = visit(f"{new_model(1).route}/versions/1/details")
    filename, content = visitor.download("Export")
    assert content == classifier

    name = unique("imported")
    visitor.follow("Models")
    visitor.press("Import a model")
    file = {"name": filename, "mimeType": "application/octet-stream", "buffer": content}
    visitor.dialog.locator("[type=file]").set_input_files(file)
    visitor.field("Model name").fill(name)
    visitor.lose_reply("POST .*/versions")
    visitor.press("Import")
    visitor.sees("cannot be reached")
    visitor.press("Import")
    visitor.sees(f"Version 1 of {name} is imported, and live.")

    visitor.press("Import a version")
    visitor.dialog.locator("[type=file]").set_input_files(file)
    visitor.press("Import")
    visitor.sees(f"Version 2 of {name} is imported, but not live.")
    visitor.follow("Version 2")
    visitor.confirm("Delete")
    visitor.sees("Deleted version 2.")
    assert [each["version"] for each in ok(site.http.get(f"/v1/models/{name}"))["versions"]] == [1]
    visitor.confirm("Delete model")
    visitor.sees(f"Deleted {name}.")
    visitor.page.wait_for_url("**/#/models")
    assert site.http.get(f"/v1/models/{name}").status_code == 404


def test_traffic_refreshes_and_belongs_to_the_chosen_window(visit, new_model):
    model = new_model(1)
    visitor = visit(f"{model.route}/traffic", "train")
    visitor.sees("No predictions in the last 24 hours")
    with visitor.delayed("GET .*hours=168") as held:
        visitor.field("Window").select_option("168")
        held()
        visitor.field("Window").select_option("6")
        visitor.sees("No predictions in the last 6 hours")
    assert "168" not in visitor.page.get_by_role("heading", name="No predictions").inner_text()
    assert visitor.route.endswith("?hours=6")

    model.predict(customers(200, seed=1).with_columns(pl.col("visits") + 20))
    visitor.skip(6)
    drifted = visitor.card("Drift").get_by_role("row").filter(has_text="visits")
    assert "Drifted" in drifted.inner_text()


def test_from_starting_a_log_to_retraining_on_its_outcomes(visit, site, site_customers):
    model = Model(site, None, versions=0)
    for _ in range(2):
        site.train(site_customers, "churn", {"kind": "tree"}, model=model.name, exclude=["spend"])
    model.point(1, shadow=2)
    visit(f"{model.route}/accuracy", "train").sees("An admin can start it.")
    admin = visit(f"{model.route}/accuracy")
    admin.press("Start logging")
    admin.field("Id column").fill("id")
    admin.press("Save")
    admin.sees("No scores yet")

    later = customers(60, seed=2)
    model.predict(later)
    trainer = visit(f"{model.route}/accuracy", "train")
    trainer.press("Add outcomes")
    trainer.drop({"outcomes.csv": later.select("id", "churn").write_csv()})
    trainer.press("Add")
    trainer.sees("60 outcomes matched")
    trainer.sees("Undecided against version 1")
    scores = next(v for v in model.get("/accuracy")["versions"] if v["version"] == 1)["metrics"]
    assert f"{scores['accuracy']:.3f}" in trainer.card("Scores").first.inner_text()
    assert trainer.button("Stop and erase").count() == 0
    assert pl.read_parquet(io.BytesIO(trainer.download("Download")[1])).height == 120

    # All that was logged is of today, so the reply is given an earlier day.
    reply = model.get("/accuracy")
    for version in reply["versions"]:
        version["days"].insert(0, {"day": "2020-02-29", "rows": 7, "metrics": {"accuracy": 0.25}})
    trainer.page.route("**/accuracy", lambda route: route.fulfill(json=reply))
    trainer.skip(61)
    by_day = trainer.card("By day").first
    by_day.get_by_label("Metric").select_option("accuracy")
    by_day.get_by_role("img", name="Accuracy against Day").wait_for()
    press_in(by_day, "Show as a table")
    earlier, *since = (row.split() for row in by_day.locator("tbody tr").all_inner_texts())
    assert earlier == ["Feb", "29", "0.250", "7"]
    assert sum(int(day[-1]) for day in since) == 60

    trainer.press("Retrain")
    trainer.page.get_by_label("Also learn from outcomes").check()
    trainer.lose_reply("POST .*/retrain")
    trainer.press("Retrain")
    trainer.sees("cannot be reached")
    trainer.press("Retrain")
    trainer.page.wait_for_url("**/jobs/*")
    jobs = ok(site.http.get("/v1/jobs", params={"model": model.name}))["items"]
    assert (len(jobs), trainer.route) == (3, f"jobs/{jobs[0]['id']}")
    assert ok(site.http.get(f"/v1/datasets/{site.wait(jobs[0])['dataset']}"))["rows"] == 360

    admin = visit(f"{model.route}/accuracy")
    admin.confirm("Stop and erase")
    admin.sees("The prediction log is off")


def test_versions_are_scored_on_one_dataset(visit, new_model, site, site_customers):
    visitor = visit(new_model(2).route, "train")
    visitor.press("Score on a dataset")
    visitor.field("Dataset").select_option(site_customers["id"])
    visitor.press("Evaluate")
    visitor.page.wait_for_url("**/jobs/*")
    result = site.wait({"id": visitor.route.removeprefix("jobs/")})["result"]
    assert {each["version"] for each in result["versions"]} == {1, 2}
