import pytest

from tutti import Client


@pytest.fixture
def client(service):
    with Client(service.url, api_key="") as connected:
        yield connected
