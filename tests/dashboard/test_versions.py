"""A version's pages: its report, trying a row, and scoring many."""

import polars as pl
import pytest

from tests.support.browser import PHONE
from tests.support.service import customers, ok

NOTE = "late again\nasked for a refund"


@pytest.fixture(scope="module")
def wary(site):
    """A model with a low threshold, which reads a text and a yes/no column too."""
    frame = customers(150).with_columns(
        note=pl.format("{} after {}", pl.lit(NOTE), "id"),
        member=pl.when(pl.col("age") % 2 == 0).then(pl.lit("Yes")).otherwise(pl.lit("No")),
    )
    dataset = site.upload(frame.drop("id", "spend"), types="note:text")
    features = ["age", "visits", "plan", "note", "member"]
    return site.train(dataset, "churn", features=features, costs={"false_negative": 9})


def test_the_answer_always_belongs_to_the_form(visit, site, wary):
    visitor = visit(f"models/{wary['model']}/versions/1/try", role="train")
    visitor.page.evaluate("(draws) => { Math.random = () => draws.shift() }", [0.1, 0.2])
    with visitor.delayed("offset=15") as held:
        visitor.press("Random row")
        held()
        with visitor.page.expect_request("**/predict?*") as sent:
            visitor.press("Random row")
    expected = customers(150).row(30, named=True)
    visitor.sees(f"visits = {expected['visits']}")
    assert float(visitor.field("visits").input_value()) == expected["visits"]
    [row] = sent.value.post_data_json["rows"]
    assert row["note"] == visitor.field("note").input_value() == f"{NOTE} after {expected['id']}"
    visitor.sees(f"member = {'No' if expected['age'] % 2 else 'Yes'}")
    threshold = f"{100 * wary['threshold']:.1f}".removesuffix(".0")
    visitor.sees(f"The threshold for “Yes” is a probability of {threshold}%")

    with visitor.delayed("POST .*predict") as held:
        visitor.field("age").fill("30")
        visitor.sees("No prediction for this row yet")
        visitor.press("Predict")
        held()
        visitor.field("age").fill("-4000")
    assert visitor.card("Prediction").count() == 0
    visitor.press("Predict")
    assert "age" in visitor.card("Warnings").inner_text()

    visitor.field("age").fill("31")
    visitor.lose_reply("POST .*predict")
    visitor.press("Predict")
    visitor.sees("cannot be reached")
    assert visitor.card("Prediction").count() == 0
    visitor.press("Retry")
    visitor.sees("age = 31")
    traffic = ok(site.http.get(f"/v1/models/{wary['model']}/traffic"))
    assert not any(each["rows"] for each in traffic["versions"])


def test_a_predict_key_reads_a_version_tries_a_row_and_scores_a_file(visit, site, site_churn):
    visitor = visit(f"models/{site_churn}/versions/1", role="predict", viewport=PHONE)
    assert "churn" in visitor.card("Training").inner_text()
    tabs = visitor.page.get_by_role("navigation", name="Views").get_by_role("link")
    assert tabs.all_inner_texts() == ["Details", "Try a row", "Score a file"]
    assert not visitor.overflows()

    visitor.follow("Try a row")
    visitor.field("age").fill("20")
    visitor.press("Predict")
    visitor.sees("visits = missing")

    visitor.follow("Score a file")
    rows = customers(20, seed=2).with_columns(pl.col("plan").replace("pro", "gold"))
    visitor.drop({"march.csv": rows.write_csv()})
    assert visitor.card("A stored dataset").count() == 0
    visitor.field("Columns to keep").fill("id")
    name, content = visitor.download("Score and download")
    scored = pl.read_csv(content)
    assert (name, scored["id"].to_list()) == ("march-predictions.csv", rows["id"].to_list())
    expected = site.predict(site_churn, rows.to_dicts(), monitor=False)["predictions"]
    assert scored["prediction"].to_list() == expected
    assert "plan" in visitor.card("Warnings for march-predictions.csv").inner_text()

    visitor.drop({"short.csv": rows.drop("age").write_csv()})
    visitor.press("Score and download")
    assert "age" in visitor.page.get_by_role("alert").inner_text()
    visitor.sees_no("Warnings for")


def test_a_stored_dataset_is_scored_by_a_batch(visit, site_customers, site_churn):
    visitor = visit(f"models/{site_churn}/versions/1/score", role="train")
    visitor.field("Dataset").select_option(site_customers["id"])
    visitor.card("A stored dataset").get_by_label("id", exact=True).check()
    visitor.press("Start a batch")
    visitor.sees("Predicted 300 of 300 rows")
    _, content = visitor.download("Download CSV")
    assert pl.read_csv(content)["id"].to_list() == customers()["id"].to_list()


@pytest.mark.parametrize("classes", [26, 60])
def test_any_class_of_a_report_can_be_chosen_and_a_cut_is_stated(visit, site, classes):
    position = pl.int_range(classes * 8, eager=True)
    frame = pl.DataFrame({"year": 1900 + position // 2, "other": position % 7})
    frame = frame.with_columns(y=pl.format("c{}", (pl.col("year") - 1900) // 4))
    dataset = site.upload(frame, types="year:number")
    model = site.train(dataset, "y", validation={"method": "kfold"})["model"]
    visitor = visit(f"models/{model}/versions/1", viewport=PHONE)
    chooser = visitor.field("Class of the curves below")
    chooser.select_option("c25")
    assert "The class c25 against the rest" in visitor.card("ROC curve").inner_text()
    held = min(classes, 50)
    assert chooser.locator("option").count() == held
    assert visitor.card("Confusion").locator("tbody tr").count() == held
    cuts = visitor.page.get_by_text(f"The report holds {held} of {classes} classes")
    assert cuts.count() == (2 if held < classes else 0)
    assert not visitor.overflows()

    dependence = visitor.card("Dependence on year")
    dependence.get_by_role("button", name="Show as a table").click()
    assert "probability of c25" in dependence.inner_text()
    years = dependence.locator("tbody td:first-child").all_inner_texts()
    assert min(map(int, years)) >= 1900  # With no comma.
