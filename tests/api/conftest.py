import pytest


@pytest.fixture(scope="session")
def artifact(service, churn):
    """Lets a service that has no worker get a model."""
    return service.http.get(f"/v1/models/{churn}/versions/1/artifact").content
