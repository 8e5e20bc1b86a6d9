"""One service for the whole run. Tests share it, so they use names of their own and add no key."""

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.service import customers, serving  # noqa: E402
from tutti import Client  # noqa: E402

pytest_plugins = ["tests.support.servers"]


@pytest.hookimpl(tryfirst=True)  # xdist's own hook reads the groups.
def pytest_collection_modifyitems(items):
    """Keep each file in one process, and the dashboard's together, since they share a browser.

    Start with the slowest, or one process would be left to run them alone at the end.
    """
    for item in items:
        file = item.nodeid.partition("::")[0]
        group = "dashboard" if file.startswith("tests/dashboard/") else file
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/dashboard/", "tests/worker/")))


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service") / "home") as running:
        yield running


@pytest.fixture
def client(service):
    with Client(service.url, api_key="") as connected:
        yield connected


@pytest.fixture(scope="session")
def customer_dataset(service):
    return service.upload(customers())


@pytest.fixture(scope="session")
def churn(service, customer_dataset):
    """The name of a forest that reads `age`, `visits` and `plan`. Leave its aliases alone."""
    return service.train(customer_dataset, "churn", exclude=["spend"])["model"]


@pytest.fixture(scope="session")
def spend(service, customer_dataset):
    """The same for regression."""
    return service.train(customer_dataset, "spend", exclude=["churn"])["model"]


@pytest.fixture(scope="session")
def artifact(service, churn):
    """Lets a service that has no worker get a model."""
    return service.http.get(f"/v1/models/{churn}/versions/1/artifact").content
