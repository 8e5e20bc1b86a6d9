import pytest
from pydantic import TypeAdapter

from tests.support.homes import add_versions, training, upload
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.names import model_name
from tutti.spec.base import ModelName


def default_name(services, dataset, target):
    return services.default_names.choose(dataset.id, target).name


def test_a_name_is_shared_only_with_a_model_of_the_same_target_and_columns(services):
    dataset = upload(services)
    assert default_name(services, dataset, "left") == "churn"
    add_versions(services, 1)
    assert default_name(services, upload(services, seed=1), "left") == "churn"
    assert default_name(services, dataset, "plan") == "churn-plan"
    assert default_name(services, dataset, None) == "churn-anomalies"

    unrelated = services.datasets.upload(b"a,b,left\n1,2,yes\n3,4,no\n", "churn", ReadOptions())
    assert default_name(services, unrelated, "left") == "churn-left"
    add_versions(services, 1, "churn-left")
    assert default_name(services, unrelated, "left") == "churn-left-2"


def test_a_job_that_has_not_ended_holds_its_name(services):
    dataset = upload(services)
    job = services.jobs.train(training())
    assert default_name(services, dataset, "left") == "churn"
    assert default_name(services, dataset, "plan") == "churn-plan"
    services.jobs.cancel(job.id)
    assert default_name(services, dataset, "plan") == "churn"


@pytest.mark.parametrize(
    ("text", "name"),
    [("Q1 sales", "Q1-sales"), ("_a.b (2)", "a.b-2"), ("Café, été", "Cafe-ete"), ("?", "table")],
)
def test_a_latin_name_stays_readable(text, name):
    assert model_name(text) == name


def test_names_in_other_scripts_stay_distinct_and_valid():
    texts = ["продажи", "расходы", "销售", "Q1 销售", "Q1 成本", "काम", "कीम", "x" * 99 + "ж"]
    names = {TypeAdapter(ModelName).validate_python(model_name(text, "-price")) for text in texts}
    assert len(names) == len(texts)
    assert model_name("Q1 销售") == model_name("Q1-销售")  # Two clients, one file.
