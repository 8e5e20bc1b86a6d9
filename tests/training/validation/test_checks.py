"""The default validation follows the table."""

import numpy as np
import polars as pl
import pytest

from tests.support.problems import mixed_frame, model_of, trained_on
from tutti.analysis.report.build import build_report

TREES = {"kind": "random_forest", "n_estimators": 10}


def dates(days):
    return pl.Series(np.datetime64("2021-01-01") + np.asarray(days))


def walks(shops=1, days=400):
    """Each shop's sales are a random walk. The rows are in the order of shop and date."""
    random = np.random.default_rng(0)
    steps = random.normal(size=(shops, days))
    return pl.DataFrame(
        {
            "shop": np.repeat([f"s{shop}" for shop in range(shops)], days),
            "date": dates(np.tile(np.arange(days), shops)),
            "x": random.normal(size=shops * days),
            "y": steps.cumsum(axis=1).ravel(),
        }
    )


def visits():
    """Three visits of each patient, in order, while the outcome drifts over the years."""
    random = np.random.default_rng(0)
    days = np.sort(random.integers(1000, size=(200, 3))).ravel()
    y = days / 100 + random.normal(size=600)
    return pl.DataFrame({"patient": np.arange(600) // 3, "date": dates(days), "y": y})


ORDERED = {
    "ascending": (walks(), "date"),
    "descending": (walks().reverse(), "date"),
    "by shop": (walks(12, 100), "date"),
    "three rows each": (visits(), "date"),
    "numbered": (walks().with_columns(week_no=pl.int_range(400)).drop("date"), "week_no"),
    "in parts": (
        walks(days=900).select(
            "x", "y", year=pl.col("date").dt.year(), month=pl.col("date").dt.month()
        ),
        ["year", "month"],
    ),
}


@pytest.mark.parametrize(("frame", "time"), ORDERED.values(), ids=ORDERED)
def test_rows_in_time_order_are_scored_as_if_the_time_had_been_named(frame, time):
    found, named = (model_of(frame, TREES, validation=v).card for v in ({}, {"time": time}))
    assert found.validation == named.validation
    assert found.metrics == named.metrics
    assert found.validation_checks[0].kind == "time"
    assert found.validation_checks[0].error_ratio > 1.1


def test_random_folds_can_be_asked_for_and_the_report_opens_with_their_cost():
    trained = trained_on(walks(), TREES, validation={"method": "kfold"})
    card = trained.model.card
    assert card.validation.time is None
    assert card.metrics["rmse"] < model_of(walks(), TREES).card.metrics["rmse"] / 2
    ratio = card.validation_checks[0].error_ratio
    assert f"'date', the error is about {ratio:.1f} times" in build_report(trained).findings[0]


@pytest.mark.parametrize("name", ["date_of_birth", "joined"])
def test_a_date_that_the_rows_do_not_follow_changes_nothing(name):
    frame = walks().rename({"date": name}).sample(fraction=1, shuffle=True, seed=0)
    trained = trained_on(frame, TREES)
    assert (trained.model.card.validation.time, trained.findings) == (None, ())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("classes", [0, 2])
def test_dates_and_customers_that_do_not_matter_raise_no_alarm(seed, classes):
    frame = mixed_frame(500, classes, seed, noise=1)
    trained = trained_on(
        frame.with_columns(date=dates(range(500)), customer=pl.int_range(500) // 5), TREES
    )
    card = trained.model.card
    assert [check.kind for check in card.validation_checks] == ["time", "group"]
    assert (card.validation.time, trained.findings) == (None, ())


def test_a_job_and_its_version_name_the_column_whose_new_values_are_harder(service):
    random = np.random.default_rng(0)
    person = random.permutation(600) // 6
    traits, level = random.normal(size=(100, 3)), random.normal(size=100)
    frame = pl.DataFrame(traits[person]).with_columns(
        patient=pl.Series([f"P{number}" for number in person]),
        y=level[person] + random.normal(0, 0.5, 600),
    )
    job = service.train(service.upload(frame), "y", TREES)
    path = f"/v1/models/{job['model']}/versions/{job['version']}"
    version, report = (service.http.get(path + part).json() for part in ("", "/report"))
    (check,) = job["validation_checks"]
    assert (check["kind"], check["column"]) == ("group", "patient")
    assert (version["validation_checks"], version["validation"]) == ([check], job["validation"])
    assert report["findings"][0].startswith("On new values of 'patient'")

    grouped = model_of(frame, TREES, validation={"group": "patient"}).card
    assert grouped.validation_checks == []
    ratio = grouped.metrics["rmse"] / job["metrics"]["rmse"]
    assert check["error_ratio"] == pytest.approx(ratio, rel=0.25)
