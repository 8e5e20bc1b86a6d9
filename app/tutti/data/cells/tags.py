"""Sets of tags, in a list or in one text: `garden|lift`, `garden, lift`, `['garden', 'lift']`."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from tutti.data.cells.text import CellError

SEPARATORS = "|;,"

_BRACKETS = ("[]", "{}")
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))""")


def list_text(items: Iterable[object]) -> str:
    """Return a list of tags as JSON text, which is how a table holds it. Raises `CellError`."""
    tags = [item for item in items if item is not None]
    if any(type(tag) not in (str, int) for tag in tags):
        raise CellError("Send a list of words or whole numbers.")
    return json.dumps(tags, ensure_ascii=False)


def is_list(text: str) -> bool:
    """Return whether text is a list as JSON, Python or PostgreSQL writes one."""
    return (
        text[:1] + text[-1:] in _BRACKETS
        and not text.startswith(("[{", "[["))
        and (text[0] == "[" or ":" not in text)
    )


def parse_tags(text: str, separator: str | None = None) -> list[str]:
    """Return the tags in a text. With no `separator`, the first of `SEPARATORS` in it is used."""
    if is_list(text):
        items = _list_items(text)
    else:
        items = text.split(separator or next((s for s in SEPARATORS if s in text), "|"))
    return [tag for tag in map(str.strip, items) if tag]


def _list_items(text: str) -> list[str]:
    if "\\" in text:
        with suppress(ValueError, RecursionError):
            return list(map(str, json.loads(text)))
    return ["".join(groups) for groups in _ITEM.findall(text[1:-1])]
