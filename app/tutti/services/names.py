"""Ids, the rules for the names that users choose, and the error for an unknown name in a body."""

import re
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from tutti.errors import Code, TuttiError, quoted

MAX_TITLE = 200


def new_id(prefix: str) -> str:
    """Return a random id such as `ds_3f9a...`."""
    return f"{prefix}_{secrets.token_hex(10)}"


def check_path_name(noun: str, name: str) -> None:
    """Raise unless `name` is safe in a URL's path, as the names of models and aliases must be."""
    if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The {noun} name {quoted(name)} is not allowed. Use up to 100 letters, digits, "
            "dots, dashes and underscores, starting with a letter or digit.",
        )


def check_title(noun: str, name: str, pointer: str | None = None) -> None:
    """Raise unless `name` can be shown on one line, as the names of datasets and keys must."""
    if not 0 < len(name) <= MAX_TITLE or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The {noun} name {quoted(name)} is not allowed. Use 1 to {MAX_TITLE} characters, "
            "none of them a control character.",
            pointer,
        )


@contextmanager
def named_in_body(pointer: str | None = None) -> Iterator[None]:
    """Turn `NOT_FOUND` into `INVALID_REQUEST` for what a body names: the URL itself exists."""
    try:
        yield
    except TuttiError as error:
        if error.code is not Code.NOT_FOUND:
            raise
        raise TuttiError(Code.INVALID_REQUEST, error.detail, error.pointer or pointer) from None
