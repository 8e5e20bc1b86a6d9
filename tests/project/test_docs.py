import json

import pytest

from tests.support.service import serving
from tests.support.snippets import blocks, run_blocks, run_page


def test_the_readme_s_curl_calls_end_in_a_prediction(tmp_path):
    calls = next(block for block in blocks("README.md", "sh") if "curl" in block[1])
    with serving(tmp_path / "home") as service:
        (printed,) = run_blocks([calls], service, tmp_path)
    assert json.loads(printed.strip().splitlines()[-1])["predictions"]


@pytest.mark.parametrize("page", ["cli", "clients", "protocols"])
def test_a_page_s_snippets_run(page, service, tmp_path):
    run_page(f"docs/{page}.md", service, tmp_path)
