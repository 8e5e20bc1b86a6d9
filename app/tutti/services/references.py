"""Things that a request's body names, as opposed to its URL."""

from collections.abc import Iterator
from contextlib import contextmanager

from tutti.errors import Code, TuttiError


@contextmanager
def named_in_body(pointer: str | None = None) -> Iterator[None]:
    """What is not found in this block makes the request invalid: the URL itself does exist."""
    try:
        yield
    except TuttiError as error:
        if error.code is not Code.NOT_FOUND:
            raise
        raise TuttiError(Code.INVALID_REQUEST, error.detail, error.pointer or pointer) from None
