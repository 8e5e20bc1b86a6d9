"""Starting analyses, and reading their results."""

import re

import pytest

from tests.support.service import customers, ok


def test_the_rows_that_an_analysis_names_can_be_opened(visit, site, site_customers):
    visitor = visit(f"datasets/{site_customers['id']}/analyse", role="train")
    visitor.page.get_by_role("radio", name="Outliers").check()
    visitor.field("Number of members").fill("20")
    visitor.field("Target").select_option("spend")
    visitor.press("Start the analysis")
    visitor.sees("Set “Task” to “Classification”")
    visitor.field("Target").select_option("churn")
    visitor.press("Start the analysis")
    visitor.sees("Showing 20 of 50")
    about = visitor.card("About this job")
    about.get_by_role("link", name=site_customers["name"]).wait_for()
    assert re.search(r"Target\s+churn", about.inner_text())

    oddest = ok(site.http.get(f"/v1/{visitor.route}"))["result"]["outliers"][0]
    visitor.follow(f"Row {oddest['row']}")
    for each in (oddest, *oddest["nearest"]):
        visitor.sees(customers()["id"][each["row"]])


@pytest.mark.parametrize(
    ("kind", "field", "result"),
    [
        ("feature_selection", "Rounds", "Columns that help"),
        ("hard_rows", "Rows to list", "The hardest rows"),
        ("bias_variance", "Rounds", "Parts of the error"),
    ],
)
def test_each_study_runs_from_its_form(visit, site_customers, kind, field, result):
    visitor = visit(f"datasets/{site_customers['id']}/analyse?kind={kind}", role="train")
    visitor.field(field).fill("2")
    visitor.press("Start the analysis")
    visitor.card(result).wait_for()
    assert visitor.card(result).locator("tbody tr").count() >= 2


def test_a_version_is_evaluated_by_segment(visit, site, site_churn):
    fresh = site.upload(customers(90, seed=1))
    visitor = visit(f"models/{site_churn}/versions/1/score", role="train")
    visitor.field("Dataset").select_option(fresh["id"])
    visitor.follow("Evaluate against its target")
    visitor.field("Segment by").select_option("plan")
    visitor.page.get_by_label("Importance of every column").check()
    visitor.press("Start the analysis")
    assert "churn" in visitor.card("On unseen rows").inner_text()
    segments = visitor.card(f"{site_churn} v1 by plan").locator("tbody tr").all_inner_texts()
    counted = {name: int(rows) for name, rows, *_ in map(str.split, segments)}
    assert counted == dict(customers(90, seed=1)["plan"].value_counts().rows())
    assert visitor.page.locator(".best").count() == 0  # Segments do not compete.
    assert "visits" in visitor.card(f"Columns that matter to {site_churn} v1").inner_text()
