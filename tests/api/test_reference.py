"""The OpenAPI file and the manual say what the service does."""

import re
from pathlib import Path

import pytest

from tests.support.service import ok, unique
from tutti.errors import Code
from tutti.settings import Settings
from tutti.spec.ensembles import SPEC_CLASSES

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def openapi(service):
    return ok(service.http.get("/openapi.json"))


def test_the_examples_work_one_after_another(service, openapi):
    name = unique("example")

    def example(path, media_type="application/json"):
        body = openapi["paths"][path]["post"]["requestBody"]["content"][media_type]
        given = body.get("example") or body["schema"]["examples"][0]
        if isinstance(given, str):
            return given
        return {field: name if value == "penguins" else value for field, value in given.items()}

    service.upload(example("/v1/datasets", "text/csv"), name)
    for path in ("/v1/jobs", "/v1/batches", "/v1/analyses"):
        service.run(path, example(path))
    rows = example("/v1/models/{name}/predict")["rows"]
    assert service.predict(name, rows)["predictions"] == ["Gentoo"]


def test_every_reference_resolves_and_every_operation_has_its_own_name(service, openapi):
    referred = set(
        re.findall(r"#/components/schemas/([^\"]+)", service.http.get("/openapi.json").text)
    )
    assert referred <= openapi["components"]["schemas"].keys()
    names = [each["operationId"] for path in openapi["paths"].values() for each in path.values()]
    assert len(names) == len(set(names))


def test_a_spec_s_schema_says_where_its_kind_can_be_used(openapi):
    schemas = openapi["components"]["schemas"]
    ensemble = schemas["TrainingRequest"]["properties"]["ensemble"]
    traits = {
        kind: schemas[reference.split("/")[-1]]["x-traits"]
        for kind, reference in ensemble["discriminator"]["mapping"].items()
    }
    assert traits.keys() == SPEC_CLASSES.keys()
    assert traits["knn"] == {"role": "learner", "tasks": ["classification", "regression"]}


def test_the_docs_page_loads_nothing_from_elsewhere(service):
    links = re.findall(r'(?:src|href)="([^"]+)"', service.http.get("/docs").text)
    assert len(links) == 3
    assert all(link[:2] == "./" and service.http.get(link).status_code == 200 for link in links)


def test_every_route_is_in_the_manual(openapi):
    own, foreign = ((DOCS / name).read_text() for name in ("api.md", "protocols.md"))
    for path, operations in openapi["paths"].items():
        if path.startswith(("/v2", "/mlflow")):
            # That page spells out each model's prefix once.
            assert re.sub(r"^/(v2/models|mlflow)/{name}(/versions/{version})?", "", path) in foreign
        else:
            assert all(f"`{method.upper()} {path}`" in own for method in operations), path


def test_every_error_code_is_in_the_manual_with_its_status():
    page = (DOCS / "api.md").read_text()
    assert [code for code in Code if f"| {code.status} | `{code.slug}` |" not in page] == []


def test_every_setting_is_in_the_manual():
    page = (DOCS / "operations.md").read_text()
    assert [
        name for name in Settings.model_fields if f"| `TUTTI_{name.upper()}` |" not in page
    ] == []


def test_an_event_s_data_is_described_as_a_job(openapi):
    stream = openapi["paths"]["/v1/jobs/{id}/events"]["get"]["responses"]["200"]["content"]
    data = stream["text/event-stream"]["schema"]["properties"]["data"]
    described = openapi["components"]["schemas"][data["contentSchema"]["$ref"].split("/")[-1]]
    assert {"status", "progress"} <= described["properties"].keys()
