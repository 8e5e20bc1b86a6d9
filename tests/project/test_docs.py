import pytest

from tests.support.snippets import run_page


@pytest.mark.parametrize("page", ["after-deployment", "cli", "clients", "importing", "protocols"])
def test_a_page_s_snippets_run(page, service, tmp_path):
    run_page(f"docs/{page}.md", service, tmp_path)
