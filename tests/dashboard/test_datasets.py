"""Uploading, browsing, correcting and deleting datasets."""

import io
import os

import polars as pl

from tests.support.browser import PHONE
from tests.support.service import customers, ok, unique

MARKUP = "<img src=x>"
AMBIGUOUS = "day,sales\n01/02/2024,1\n03/04/2024,2\n05/06/2024,4\n02/01/2023,3\n"


def stored(site, name):
    datasets = ok(site.http.get("/v1/datasets", params={"limit": 1000}))["items"]
    return [each for each in datasets if each["name"] == name]


def first_cells(visitor):
    return visitor.card("Rows").locator("tbody td:first-child").all_inner_texts()


def test_rows_are_shown_as_written_and_can_be_browsed_and_saved(visit):
    name = unique("люди")
    table = customers(120).with_columns(year=1996).rename({"plan": MARKUP})
    visitor = visit(role="train", viewport=PHONE)
    visitor.drop({f"{name}.csv": table.write_csv()})
    visitor.sees("120 rows · 7 columns")
    assert MARKUP in visitor.card("Columns").inner_text()
    first = visitor.card("Preview").locator("tbody tr").first
    first.wait_for()
    assert first.locator("td").all_inner_texts()[-2:] == [table["churn"][0], "1996"]
    assert not visitor.overflows()

    visitor.follow("Rows")
    visitor.sees(table["id"][49])
    with visitor.delayed("offset=50") as held:
        visitor.press("Next")
        held()
        visitor.press("Next")
        visitor.sees(table["id"][119])
    assert first_cells(visitor) == [str(row) for row in range(100, 120)]
    filename, content = visitor.download("Download CSV")
    assert filename == f"{name}.csv"
    assert pl.read_csv(io.BytesIO(content)).equals(table)

    visitor.open(visitor.route.replace("offset=100", "rows=77,3"))
    visitor.sees(table["id"][77])
    assert first_cells(visitor) == ["77", "3"]


def test_each_of_several_files_is_stored_or_can_be_read_again(site, visit):
    good, lost, unclear = (unique(stem) for stem in ("good", "lost", "unclear"))
    rows = customers(20).write_csv()
    visitor = visit(role="train")
    visitor.lose_reply(f"POST datasets.*{lost}")
    visitor.drop({f"{lost}.csv": rows, f"{unclear}.csv": AMBIGUOUS, f"{good}.csv": rows})
    visitor.sees(f"Stored {good}.")
    no_reply, refusal = visitor.page.get_by_role("alert").all()
    no_reply.get_by_role("button", name="Read it again").click()
    visitor.sees(f"Stored {lost}.")
    assert len(stored(site, lost)) == 1

    visitor.sees("Set “Date order” to “Day first”")
    visitor.field("Date order").select_option(label="Day first")
    visitor.press("Read it again")
    visitor.sees("2024-02-01")
    assert refusal.count() == 0


def test_a_file_that_was_mended_is_asked_for_again(visit, tmp_path):
    file = tmp_path / f"{unique('mended')}.csv"
    file.write_text(AMBIGUOUS)
    visitor = visit()
    chooser = visitor.page.get_by_label("Drop tables here")
    chooser.set_input_files(file)
    visitor.sees("Date order")
    visitor.button("Read it again").wait_for()
    file.write_text(customers(20).write_csv())
    os.utime(file, (0, 0))
    visitor.press("Read it again")
    visitor.sees("Choose it again")
    chooser.set_input_files(file)
    visitor.sees("20 rows")


def test_an_upload_ends_without_moving_a_user_who_has_left(visit):
    name = unique("late")
    visitor = visit()
    for content, message in [(customers(20).write_csv(), f"Stored {name}."), ("", "not stored")]:
        visitor.follow("Datasets")
        with visitor.delayed("POST datasets") as held:
            visitor.drop({f"{name}.csv": content})
            held()
            visitor.follow("Audit")
            visitor.sees("Who changed what")
        visitor.sees(message)
        assert visitor.route == "audit"
    visitor.follow("Datasets")
    visitor.button("Read it again").wait_for()


def test_a_type_is_corrected_once_from_entries_that_outlive_the_page(site, visit):
    dataset = site.upload(customers(30))
    visitor = visit(f"datasets/{dataset['id']}/correct", role="train")
    visitor.field("age").select_option("category")
    visitor.follow("Rows")
    visitor.button("Next").wait_for()
    visitor.page.go_back()
    visitor.lose_reply("POST .*derive")
    visitor.press("Store a corrected copy")
    visitor.sees("cannot be reached")
    visitor.press("Store a corrected copy")
    visitor.sees("Derived from")
    corrected, _ = stored(site, dataset["name"])
    assert corrected["columns"][1]["type"] == "category"


def test_a_file_is_read_again_extended_and_deleted(site, visit):
    name = unique("readings")
    visitor = visit(role="train")
    visitor.drop({f"{name}.csv": "1,2\n3,4\n5,7\n"})
    visitor.sees("set “Header row” to “Present”")
    visitor.follow("Read it differently")
    visitor.field("Header row").select_option(label="Present")
    visitor.press("Read it again")
    visitor.sees("2 rows · 2 columns")

    visitor.press("Add rows")
    visitor.drop({"more.csv": "1,2\n8,9\n"})
    visitor.press("Add rows")
    visitor.sees("3 rows · 2 columns")

    visitor.press("Delete")
    visitor.field("Reason").fill(f"{name} is wrong")
    visitor.press("Delete")
    visitor.sees(f"Deleted {name}.")
    assert [each["rows"] for each in stored(site, name)] == [2, 3]
    visitor.follow("Audit")
    record = visitor.page.get_by_role("row").filter(has_text=f"{name} is wrong")
    assert record.inner_text().split()[:3] == ["Deleted", "a", "dataset"]
    assert "train" in record.inner_text()
