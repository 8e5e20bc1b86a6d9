"""Ids, and the rules for the names that users choose.

Things that a request's body names, as opposed to its URL.
"""

import re
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from tutti.errors import Code, TuttiError, quoted

MAX_TITLE = 200


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def check_path_name(thing: str, name: str) -> None:
    """Models and aliases are named in URLs."""
    if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The {thing} name {quoted(name)} is not allowed. Use up to 100 letters, digits, "
            "dots, dashes and underscores, starting with a letter or digit.",
        )


def check_title(thing: str, name: str, pointer: str | None = None) -> None:
    """Datasets and keys may be called anything that can be shown on one line."""
    if not 0 < len(name) <= MAX_TITLE or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The {thing} name {quoted(name)} is not allowed. Use 1 to {MAX_TITLE} characters, "
            "none of them a control character.",
            pointer,
        )


@contextmanager
def named_in_body(pointer: str | None = None) -> Iterator[None]:
    """What is not found in this block makes the request invalid: the URL itself does exist."""
    try:
        yield
    except TuttiError as error:
        if error.code is not Code.NOT_FOUND:
            raise
        raise TuttiError(Code.INVALID_REQUEST, error.detail, error.pointer or pointer) from None
