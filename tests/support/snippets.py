"""The code blocks of the README and the docs, run as written against a test's own service.

Blocks marked `sh` or `python` are run. Mark one that is only to be read as `console`. A `text`
block quotes what the block before it prints, and is checked against that.
"""

import io
import re
from contextlib import redirect_stdout

import pytest

from tests.support.commands import ROOT, Terminal

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DOCUMENTED_ADDRESS = re.compile(r"(127\.0\.0\.1|localhost):8000")
NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
TOLERANCE = 0.1
# curl ends well even when the service has refused, so it is made to tell.
STRICT_CURL = 'curl() { command curl --silent --show-error --fail-with-body "$@"; echo; }\n'


def blocks(page, *languages):
    """The (language, code) of a page's blocks, in order. `page` is relative to the checkout."""
    found = FENCE.findall((ROOT / page).read_text())
    return [(language, code) for language, code in found if language in languages]


def run_blocks(code_blocks, service, folder):
    """Run them in `folder`, which has `examples/`. Gives what each one printed.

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
            if language == "text":
                assert_quotes(code, printed[-1])
            elif language == "python":
                with redirect_stdout(io.StringIO()) as output:
                    exec(code, names)
                printed.append(output.getvalue())
            else:
                printed.append(terminal.shell(STRICT_CURL + code))
    return printed


def run_page(page, service, folder):
    return run_blocks(blocks(page, "sh", "python", "text"), service, folder)


def assert_quotes(quoted, printed):
    """Each quoted line but `...` starts a printed one, in order, with about the same numbers."""
    lines = iter(printed.splitlines())
    for line in quoted.splitlines():
        found = line == "..." or any(_starts(each, line) for each in lines)
        assert found, f"{line!r} is not in:\n{printed}"


def _starts(line, start):
    """Split at numbers, the even parts are words and the odd ones numbers."""
    parts, (*wanted, rest) = (NUMBER.split(" ".join(text.split())) for text in (line, start))
    return (
        len(parts) > len(wanted)
        and parts[: len(wanted) : 2] == wanted[::2]
        and parts[len(wanted)].startswith(rest)
        and list(map(float, parts[1 : len(wanted) : 2]))
        == pytest.approx(list(map(float, wanted[1::2])), rel=TOLERANCE)
    )
