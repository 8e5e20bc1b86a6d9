"""The one exception that users see, and the stable codes it carries."""

import errno
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from enum import Enum

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NEEDS_SERVICE = (
    "That needs the whole of Tutti, but only tutti-client is installed. "
    "In a clone, run: pip uninstall tutti-client && pip install ."
)


class Code(Enum):
    """What went wrong, as an HTTP status and a title. The lower-cased name is the wire code."""

    BAD_REQUEST = 400, "The request cannot be parsed"
    UNAUTHORIZED = 401, "A valid API key is needed"
    FORBIDDEN = 403, "The request is not allowed"
    NOT_FOUND = 404, "Not found"
    METHOD_NOT_ALLOWED = 405, "The route does not take this method"
    NOT_ACCEPTABLE = 406, "No acceptable response format"
    REQUEST_TIMEOUT = 408, "The request came too slowly"
    CONFLICT = 409, "The request conflicts with the current state"
    TOO_LARGE = 413, "The input is past a limit"
    UNSUPPORTED_FORMAT = 415, "The format is not supported"
    INVALID_REQUEST = 422, "The request is not valid"
    UNREADABLE_TABLE = 422, "The table cannot be read"
    AMBIGUOUS_TABLE = 422, "The table can be read in more than one way"
    UNKNOWN_COLUMN = 422, "No such column"
    MISSING_COLUMN = 422, "A column is missing"
    INVALID_VALUE = 422, "A cell cannot be read"
    INVALID_TARGET = 422, "The target cannot be learned"
    INVALID_SPEC = 422, "The spec does not fit the data"
    INVALID_ARTIFACT = 422, "The model file is damaged"
    UNSUPPORTED_MODEL = 422, "The model's predictions cannot be reproduced"
    IDEMPOTENCY_MISMATCH = 422, "The idempotency key was used for another request"
    TRAINING_FAILED = 422, "Training failed"
    TIME_LIMIT = 422, "The job passed its time limit"
    MEMORY_LIMIT = 422, "The job passed its memory limit"
    OVERLOADED = 429, "Too much work is waiting"
    INTERNAL = 500, "Internal error"
    INVALID_SETTING = 500, "The service is not set up correctly"
    UNAVAILABLE = 503, "The service cannot answer now"
    WORKER_LOST = 503, "The job's worker was lost too often"
    DAMAGED_BLOB = 503, "A stored file fails its checksum"
    DISK_FULL = 507, "The disk is full"

    def __init__(self, status: int, title: str) -> None:
        self.status = status
        self.title = title

    @property
    def slug(self) -> str:
        """The code as it appears in an error response, such as `not_found`."""
        return self.name.lower()


class TuttiError(Exception):
    """An error that its reader can act on.

    `detail` names the thing, what was expected, what was found and the fix. `pointer` is the JSON
    pointer to the offending part of the request, where there is one.
    """

    def __init__(self, code: Code, detail: str, pointer: str | None = None) -> None:
        super().__init__(code, detail, pointer)
        self.code = code
        self.detail = detail
        self.pointer = pointer

    def __str__(self) -> str:
        return self.detail


def quoted(value: object, limit: int = 60) -> str:
    """Return a user's value for use in a message: escaped, and cut to `limit` characters."""
    if isinstance(value, str):
        return repr(value if len(value) <= limit else value[:limit] + "…")
    text = repr(value)
    return text if len(text) <= limit else text[:limit] + "…"


def listed(values: Sequence[object], most: int = 8) -> str:
    """Return users' values for use in a message: the first `most`, and a count of the rest."""
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun: `1 row`, `2,000 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" if `name` nearly matches a known one, else ""."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    near = get_close_matches(name[:200].casefold(), by_folded, n=1)
    return f" Did you mean {quoted(by_folded[near[0]])}?" if near else ""


def json_pointer(*path: str | int) -> str:
    """Return the JSON pointer (RFC 6901) for a path of keys and indices."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
