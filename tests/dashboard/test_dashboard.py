import shutil

import pytest

from tests.support.servers import require
from tests.support.service import PATIENCE, customers, ok, serving, unique

MARKUP = "<script>"
# Chromium would otherwise call its makers' services in the background.
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
CARRY_FILE = """([name, content]) => {
    const carried = new DataTransfer();
    carried.items.add(new File([content], name));
    return carried;
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=OFFLINE)


class Visitor:
    """A page, used as a person would: by the names of its controls."""

    def __init__(self, page):
        self.page = page
        self.errors = []
        page.set_default_timeout(PATIENCE * 250)
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).last.click()

    def confirm(self, name):
        self.press(name)
        self.page.get_by_role("dialog").get_by_role("button", name=name).click()

    def sees(self, text):
        self.page.get_by_role("main").get_by_text(text).first.wait_for()

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.page.locator("section").filter(has=heading)

    def drop(self, name, content):
        carried = self.page.evaluate_handle(CARRY_FILE, [name, content])
        self.page.get_by_text("Drop a table here").dispatch_event("drop", {"dataTransfer": carried})

    def train(self, ensemble):
        self.follow("Train a model")
        self.page.get_by_label("Target", exact=True).select_option("churn")
        self.page.get_by_text(ensemble, exact=True).first.click()
        self.press("Start training")


@pytest.fixture
def visitor(browser):
    with browser.new_context() as context:
        yield Visitor(context.new_page())


def test_from_upload_to_promotion_with_no_console_error(service, visitor):
    name = unique("customers")

    def live():
        return ok(service.http.get(f"/v1/models/{name}"))["aliases"]["live"]["version"]

    visitor.page.goto(service.url)
    visitor.drop(f"{name}.csv", customers().rename({"age": MARKUP}).write_csv())
    assert MARKUP in visitor.card("Columns").inner_text()
    assert MARKUP in visitor.card("Preview").inner_text()
    dataset_page = visitor.page.url

    visitor.train("Random forest")
    visitor.sees("is live")
    visitor.follow("Read the report")
    assert "constant guess" in visitor.card("Findings").inner_text()
    assert MARKUP in visitor.card("Columns that matter").inner_text()
    assert visitor.card(f"Dependence on {MARKUP}").locator("canvas").count() == 1
    report = ok(service.http.get(f"/v1/models/{name}/versions/1/report"))
    curves = sum(each["numeric"] for each in report["partial_dependence"])
    assert visitor.page.locator("canvas").count() == 4 + curves

    visitor.follow("Try a row")
    visitor.page.locator("input").and_(visitor.page.get_by_label(MARKUP)).fill("19")
    visitor.press("Predict")
    assert f"{MARKUP} = 19" in visitor.card("Why").inner_text()
    assert "100 members" in visitor.card("The members' votes").inner_text()
    assert visitor.page.locator("main script").count() == 0

    visitor.page.goto(dataset_page)
    visitor.train("Blending")
    visitor.sees("waits to be promoted")
    visitor.follow(f"Version 2 of {name}")
    assert "v2 · Blending" in visitor.card("Compare versions").inner_text()
    visitor.confirm("Promote")
    visitor.sees("Version 2 is live.")
    assert live() == 2
    visitor.press("Roll back")
    dialog = visitor.page.get_by_role("dialog", name=f"Roll {name} back to version 1?")
    with visitor.page.expect_request("**/rollback") as sent:
        dialog.get_by_role("button", name="Roll back").click()
    assert sent.value.post_data_json == {"from_version": 2}
    assert sent.value.headers["idempotency-key"]
    visitor.sees("Version 1 is live.")
    assert live() == 1

    rows = customers(5).rename({"age": MARKUP}).write_csv()  # A tried row is not traffic.
    ok(service.http.post(f"/v1/models/{name}/predict", content=rows))
    visitor.follow("Traffic and drift")
    assert MARKUP in visitor.card("Drift").inner_text()
    assert visitor.errors == []


def test_an_analysis_is_started_from_a_form_and_shows_its_result(
    service, customer_dataset, visitor
):
    visitor.page.goto(f"{service.url}/#/datasets/{customer_dataset['id']}/analyse")
    visitor.page.get_by_label("Question").select_option("outliers")
    visitor.press("Start the analysis")
    assert "Nearest rows" in visitor.card("Outliers").inner_text()
    assert visitor.errors == []


def test_a_refusal_is_shown_in_the_services_words(service, visitor):
    visitor.page.goto(service.url)
    empty = {"name": "empty.csv", "mimeType": "text/csv", "buffer": b""}
    visitor.page.get_by_label("Drop a table here").set_input_files(empty)
    detail = service.http.post("/v1/datasets", content=b"").json()["detail"]
    assert detail in visitor.page.get_by_role("alert").inner_text()


def test_a_guarded_service_asks_for_a_key(tmp_path, visitor):
    key = "a-key-that-is-long-enough"
    with serving(tmp_path / "home", "--workers", 0, api_key=key) as guarded:
        visitor.page.goto(guarded.url)
        for attempt, answer in [("wrong", "not accepted"), (key, "No datasets yet")]:
            visitor.page.get_by_label("API key").fill(attempt)
            visitor.page.keyboard.press("Enter")
            visitor.sees(answer)
        visitor.press("Sign out")
        visitor.sees("needs an API key")


def test_a_waiting_job_shows_its_place_in_the_queue(tmp_path, visitor):
    with serving(tmp_path / "home", "--workers", 0) as idle:
        request = {"dataset": idle.upload(customers())["id"], "model": "churn", "target": "churn"}
        first, second = (ok(idle.http.post("/v1/jobs", json=request), 202) for _ in range(2))
        assert (first["queue_position"], second["queue_position"]) == (1, 2)
        visitor.page.goto(f"{idle.url}/#/jobs/{second['id']}")
        visitor.sees("number 2 in the queue")
        ok(idle.http.post(f"/v1/jobs/{first['id']}/cancel"))
        visitor.sees("number 1 in the queue")


@pytest.mark.parametrize("path", ["/", "/assets/main.js"])
def test_pages_may_load_nothing_inline_or_foreign(service, path):
    response = service.http.get(path)
    assert response.status_code == 200
    directives = [each.split() for each in response.headers["content-security-policy"].split(";")]
    assert ["default-src", "'none'"] in directives
    assert {source for _, source in directives} == {"'none'", "'self'", "'script'"}


def test_a_kind_that_follows_time_is_given_its_column(service, customer_dataset, visitor):
    visitor.page.goto(f"{service.url}/#/datasets/{customer_dataset['id']}/train")
    visitor.page.get_by_label("Target", exact=True).select_option("churn")
    visitor.page.get_by_text("Recency weighted", exact=True).click()
    visitor.page.get_by_label("Date or period").select_option("visits")
    with visitor.page.expect_response("**/v1/jobs") as answered:
        visitor.press("Start training")
    assert answered.value.status == 202
    spec = answered.value.request.post_data_json["ensemble"]
    assert spec == {"kind": "recency_weighted", "time": "visits"}
    service.wait(answered.value.json())
