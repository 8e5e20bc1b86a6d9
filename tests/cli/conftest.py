import pytest

from tests.support.commands import Terminal, closed_port
from tests.support.service import customers


@pytest.fixture
def terminal(service, tmp_path):
    """In a folder that has customers.csv."""
    customers(120).write_csv(tmp_path / "customers.csv")
    return Terminal(tmp_path, service.url)


@pytest.fixture
def nowhere():
    with closed_port() as url:
        yield url
