"""The main path in a second browser."""

import shutil

import polars as pl

from tests.support.firefox import running_firefox
from tests.support.servers import require
from tests.support.service import customers, unique


def test_from_an_upload_to_a_scored_file(site, tmp_path):
    executable = require(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    model, new_rows = unique("firefox"), customers(20, seed=1).drop("churn")
    customers().write_csv(tmp_path / "customers.csv")
    new_rows.write_csv(tmp_path / "new.csv")

    with running_firefox(executable, tmp_path) as firefox:
        firefox.open(site.url)
        firefox.fill("API key", site.keys["train"])
        firefox.click("Sign in")
        firefox.choose(tmp_path / "customers.csv")
        firefox.sees("visits", card="Columns")

        firefox.click("Train a model")
        firefox.fill("Model name", model)
        firefox.click("Random forest")
        firefox.fill("Number of members", "10")
        firefox.click("Start training")
        firefox.click("Read the report")
        firefox.sees("constant guess", card="Findings")
        firefox.find("//section[header//h2='ROC curve']//canvas[@width]")  # Drawing sets it.

        firefox.click("Try a row")
        firefox.fill("age", "19")
        firefox.click("Predict")
        firefox.sees("age = 19", card="Why")

        firefox.click("Score a file")
        firefox.choose(tmp_path / "new.csv")
        firefox.click("Score and download")
        saved = firefox.downloaded()

    assert saved.name == "new-predictions.csv"
    expected = site.predict(model, new_rows.to_dicts())["predictions"]
    assert pl.read_csv(saved)["prediction"].to_list() == expected
