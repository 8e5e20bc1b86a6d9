"""The code blocks of the README and the docs, run as written against a test's own service.

Blocks marked `sh` or `python` are run. Mark one that is only to be read as `console` or `text`.
"""

import re

import pytest

from tests.support.commands import ROOT, Terminal

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DOCUMENTED_ADDRESS = re.compile(r"(127\.0\.0\.1|localhost):8000")
# curl ends well even when the service has refused, so it is made to tell.
STRICT_CURL = 'curl() { command curl --silent --show-error --fail-with-body "$@"; echo; }\n'


def blocks(page, *languages):
    """The (language, code) of a page's blocks, in order. `page` is relative to the checkout."""
    found = FENCE.findall((ROOT / page).read_text())
    return [(language, code) for language, code in found if language in languages]


def run_blocks(code_blocks, service, folder):
    """Run them in `folder`, which has `examples/`. Gives what each shell block printed.

    Python blocks share their names, as the cells of a notebook do.
    """
    assert code_blocks, "there is nothing to run"
    (folder / "examples").symlink_to(ROOT / "examples")
    terminal = Terminal(folder, service.url, api_key=service.key or "")
    names, printed = {}, []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("TUTTI_URL", service.url)
        patch.setenv("TUTTI_API_KEY", service.key or "")
        for language, written in code_blocks:
            code = DOCUMENTED_ADDRESS.sub(f"127.0.0.1:{service.port}", written)
            if language == "python":
                exec(code, names)
            else:
                printed.append(terminal.shell(STRICT_CURL + code))
    return printed


def run_page(page, service, folder):
    return run_blocks(blocks(page, "sh", "python"), service, folder)
