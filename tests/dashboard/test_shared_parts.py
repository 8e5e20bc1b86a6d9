"""What every page has: sign-in, roles, time-outs, refreshing, dialogs, wording and the policy."""

import polars as pl
import pytest

from tests.support.browser import PHONE
from tests.support.service import customers, ok, unique

CALL = "async ([module, name, values]) => (await import(module))[name](...values)"


def test_a_key_is_asked_for_until_one_is_accepted_and_again_once_it_is_revoked(site, visit):
    made = ok(site.http.post("/v1/keys", json={"name": "analyst", "role": "train"}), 201)
    visitor = visit("audit", role=None)
    for attempt, answer in [("wrong", "not accepted"), (made["key"], "analyst · train")]:
        visitor.field("API key").fill(attempt)
        visitor.page.keyboard.press("Enter")
        visitor.sees(answer)
    visitor.sees("Who changed what")

    site.http.delete(f"/v1/keys/{made['id']}")
    visitor.follow("Datasets")
    visitor.sees("not accepted")
    visitor.field("API key").fill(site.keys["admin"])
    visitor.press("Sign in")
    visitor.press("Sign out")
    visitor.sees("needs an API key")
    assert visitor.page.evaluate("sessionStorage.length") == 0


@pytest.mark.parametrize(
    ("role", "sections"),
    [("predict", ["Models"]), ("train", ["Datasets", "Jobs", "Models", "Audit"])],
)
def test_a_role_starts_on_a_page_that_it_may_see(visit, role, sections):
    visitor = visit(role=role)
    visitor.page.get_by_role("heading", name=sections[0], exact=True).wait_for()
    links = visitor.page.get_by_role("navigation", name="Sections").get_by_role("link")
    assert links.all_inner_texts() == sections
    visitor.open("audit")
    visitor.sees("Who changed what" if "Audit" in sections else "needs a key with the role “train”")


def test_a_page_times_out_can_be_retried_and_refreshes(site, visit):
    visitor = visit("nowhere")
    visitor.sees("There is no such page")
    with visitor.delayed("GET audit") as held:
        visitor.follow("Audit")
        held()
        visitor.skip(21)
        visitor.sees("The service does not answer")
    visitor.press("Retry")
    visitor.sees("Made a key")

    dataset = site.upload(customers(20))
    visitor.lose_reply("GET audit")
    visitor.skip(6)
    visitor.sees("may be out of date")
    visitor.sees("Made a key")
    visitor.skip(6)
    visitor.page.get_by_role("link", name=dataset["name"], exact=True).wait_for()
    visitor.sees_no("may be out of date")


def test_a_dialog_returns_the_focus_and_does_not_outlive_its_page(site_customers, visit):
    visitor = visit("datasets")
    visitor.follow(site_customers["name"])
    for close in (lambda: visitor.page.keyboard.press("Escape"), lambda: visitor.press("Go back")):
        visitor.press("Delete")
        visitor.dialog.wait_for()
        close()
        visitor.page.locator("dialog").wait_for(state="detached")
        assert visitor.page.locator(":focus").inner_text() == "Delete"
    visitor.press("Delete")
    visitor.dialog.wait_for()
    visitor.page.go_back()
    visitor.sees("Drop tables here")
    assert visitor.page.locator("dialog").count() == 0


def test_long_names_and_wide_tables_can_be_read_whole_on_a_phone(site, visit):
    long = "a_name_that_goes_on_" * 8
    table = customers(5).select(*(pl.col("age").alias(f"{long}{n}") for n in range(103)))
    dataset = site.upload(table, name=unique(long))
    visitor = visit(f"datasets/{dataset['id']}", viewport=PHONE)
    visitor.sees("Showing 100 of 103 columns")
    visitor.sees("Showing 50 of 103")
    visitor.card("Columns").get_by_role("button", name="Show all").click()
    last = visitor.card("Columns").get_by_text(f"{long}102")
    assert last.evaluate("(cell) => cell.scrollWidth <= cell.clientWidth")
    assert last.bounding_box()["width"] < PHONE["width"] / 2
    assert not visitor.overflows()


def test_figures_and_advice_are_written_for_people(visit):
    cases = [
        ("format", "number", [3.9e-16], "0"),
        ("format", "number", [-3.9e-16], "0"),
        ("format", "number", [0.0000123], "0.000012"),
        ("format", "number", [40.7234], "40.72"),
        ("format", "percent", [-1e-9], "0%"),
        ("format", "percent", [0.0001], "<0.1%"),
        ("format", "percent", [0.9999], ">99.9%"),
        ("format", "range", [40.7211, 40.7238], "40.721 to 40.724"),
        ("format", "cellText", [1996], "1996"),
        ("format", "cellText", [True, {"spellings": ["No", "Yes"]}], "Yes"),
        *(
            ("advice", "inFormWords", [text], expected or text)
            for text, expected in {
                "If so, send missing=-200.": "If so, set “Also counts as missing” to “-200”.",
                "If not so, send decimal=,": "If not so, set “Decimal mark” to “Comma”",
                "If letters look wrong, send encoding=.": "If letters look wrong, set “Encoding”.",
                "Or send types=zip code:category.": "Or set “Column types” to “zip code:category”.",
                "Set 'task' to 'regression'.": "Set “Task” to “Regression”.",
                "Or set validation.method to 'kfold'.": "Or set “Validation” to “K-fold”.",
                "Send header=true or header=false.": "Set “Header row” to “Present” or “Absent”.",
                "Name some in 'features'.": "Name some in “Columns to use”.",
                "Raise time_limit.": "Raise “Time limit in seconds”.",
                "'positive' needs two classes.": "“Positive class” needs two classes.",
                "Lower its 'max_samples'.": "Lower its “Max samples”.",
                "Use 'hard_rows' or an 'adaboost'.": "Use “Hard rows” or an “AdaBoost”.",
                "'dataset' needs 'target'.": "“Dataset” needs “Target”.",
                "'ensemble.folds' is 1. Input should": "“Folds” is 1. Input should",
                "'fraction' belongs to one.": "“Held-out share” belongs to one.",
                "So. sheet= chooses another.": "So. “Sheet” chooses another.",
                "No job 'x'. GET /v1/jobs lists those there are.": "No job 'x'.",
                "'weight' is the column that matters most.": None,
                "The positive class is 'positive'.": None,
                "3 cells in 'weight' hold 'header=1'.": None,
            }.items()
        ),
    ]
    page = visit("nowhere").page
    for module, name, values, expected in cases:
        assert page.evaluate(CALL, [f"/assets/core/{module}.js", name, values]) == expected


@pytest.mark.parametrize("path", ["/", "/assets/main.js"])
def test_pages_may_load_nothing_inline_or_foreign(site, path):
    response = site.http.get(path)
    assert response.status_code == 200
    directives = [each.split() for each in response.headers["content-security-policy"].split(";")]
    assert ["default-src", "'none'"] in directives
    assert {source for _, source in directives} == {"'none'", "'self'", "'script'"}
