"""The manual's snippets run, what it quotes is what they print, and its claims and links hold."""

import re
from itertools import pairwise

import polars as pl
import pytest
from typer.main import get_command

from tests.support.commands import ROOT
from tests.support.snippets import FENCE, TOLERANCE, assert_quotes, run_page
from tutti.cli.app import app

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "examples/README.md"]


def scores(client, model, metric):
    return {each.version: each.metrics[metric] for each in client.models.get(model).versions}


@pytest.mark.parametrize(
    "page",
    ["cli", "clients", "importing", "protocols", "how-to/risk-model", "how-to/watch-and-retrain"],
)
def test_a_page_s_snippets_run(page, service, tmp_path):
    run_page(f"docs/{page}.md", service, tmp_path)


def test_the_tutorial_s_methods_compare_as_it_says(service, client, tmp_path):
    run_page("docs/tutorial.md", service, tmp_path)
    rmse = scores(client, "concrete", "rmse")
    table = re.findall(
        r"^\| (\d) \|.*?\| ([\d.]+) \|", (ROOT / "docs/tutorial.md").read_text(), re.M
    )
    stated = {int(number): float(error) for number, error in table}
    # What auto fits in its time limit depends on the machine.
    assert rmse.pop(6) == pytest.approx(stated.pop(6), 2 * TOLERANCE)
    assert rmse == pytest.approx(stated, TOLERANCE)

    tree, bagging, boosting, voting, stacking = (rmse[number] for number in range(1, 6))
    assert tree > bagging > boosting
    assert voting > 1.02 * boosting > stacking
    bagged = client.models.report("concrete", 2).gain
    assert bagged.ensemble["rmse"] / (1 - bagged.over_average_member) > tree
    boosted = client.models.report("concrete", 3)
    assert [each.column for each in boosted.importances[:2]] == ["age", "cement"]
    assert all(a.training["rmse"] > b.training["rmse"] for a, b in pairwise(boosted.growth))
    booster, *others = (each.contribution for each in client.models.report("concrete", 5).members)
    assert booster > 5 * max(others)
    assert min(others) > -0.02 * stacking


def test_the_forecast_follows_the_trend_within_its_range(service, client, tmp_path):
    run_page("docs/how-to/forecast.md", service, tmp_path)
    assert scores(client, "sales-trend", "mae")[1] < scores(client, "sales-trees", "mae")[1] / 2
    sales = pl.read_csv(tmp_path / "next-month.csv")["sales"]
    forecast = pl.read_csv(tmp_path / "forecast.csv")
    assert 0.65 < sales.is_between(forecast["quantile_0.1"], forecast["quantile_0.9"]).mean() < 0.95


def test_a_booster_moves_over_and_gets_a_shadow(service, client, tmp_path):
    run_page("docs/how-to/from-xgboost-and-mlflow.md", service, tmp_path)
    live = client.models.alias("lending")
    assert (live.version, live.shadow) == (1, 2)


@pytest.mark.parametrize("quoted", ["rmse 5.0", "mae 4.0", "r2\nrmse", "rmse 4.0 3.0 2.0"])
def test_a_wrong_quotation_is_caught(quoted):
    printed = "rmse   4.1  3.0\nr2 0.9\n"
    assert_quotes("rmse 4.0\n...\nr2", printed)
    with pytest.raises(AssertionError):
        assert_quotes(quoted, printed)


def test_every_command_is_in_the_manual():
    page = (ROOT / "docs/cli.md").read_text()
    assert [
        name for name in get_command(app).commands if not re.search(rf"`(tutti )?{name}\b", page)
    ] == []


def test_every_link_leads_to_a_file_and_a_heading():
    def prose(page):
        return FENCE.sub("", page.read_text())

    def anchors(page):
        titles = re.findall(r"^#+ (.*)", prose(page), re.M)
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
