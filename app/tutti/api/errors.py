"""Turn any exception into a `TuttiError`, and that into a problem response (RFC 9457)."""

import asyncio
import logging
from collections.abc import Sequence

from starlette.exceptions import HTTPException

from tutti.api.messages import Header, RawResponse
from tutti.errors import DISK_FULL_ERRNOS, Code, TuttiError
from tutti.spec.base import FieldError, ProblemDetails

PROBLEM_JSON = "application/problem+json"
RETRY_SOON: Header = (b"retry-after", b"1")

log = logging.getLogger(__name__)


class HttpError(TuttiError):
    """An error with more to say over HTTP: a list of invalid fields, or headers."""

    def __init__(
        self,
        code: Code,
        detail: str,
        errors: Sequence[FieldError] = (),
        headers: Sequence[Header] = (),
    ) -> None:
        super().__init__(code, detail)
        self.errors = list(errors)
        self.headers = headers


def problem_response(error: TuttiError) -> RawResponse:
    """Return the error as `application/problem+json`."""
    details = ProblemDetails.of(error)
    if isinstance(error, HttpError):
        details = details.model_copy(update={"errors": error.errors})
    return RawResponse(details.model_dump_json().encode(), PROBLEM_JSON.encode(), details.status)


def headers_for(error: TuttiError) -> Sequence[Header]:
    """Return the headers that the error's response carries in any protocol."""
    if isinstance(error, HttpError):
        return error.headers
    return [RETRY_SOON] if error.code.status in (429, 503) else []


def as_tutti_error(error: BaseException, request_id: str) -> TuttiError:
    """Return what the client is told of an exception. An unexpected one is logged."""
    if isinstance(error, TuttiError):
        return error
    if isinstance(error, HTTPException):
        code = next((code for code in Code if code.status == error.status_code), Code.BAD_REQUEST)
        return TuttiError(code, f"{error.detail.rstrip('.')}.")
    if isinstance(error, OSError) and error.errno in DISK_FULL_ERRNOS:
        return TuttiError(Code.DISK_FULL, "There is no room to store this. Free some disk space.")
    if isinstance(error, asyncio.CancelledError):
        return TuttiError(
            Code.UNAVAILABLE, "The service shut down before the request was done. Try again."
        )
    if isinstance(error, MemoryError):
        return TuttiError(Code.UNAVAILABLE, "Memory ran out. Send less at a time, or try again.")
    log.error("request failed", exc_info=error, extra={"request_id": request_id})
    return TuttiError(
        Code.INTERNAL, f"Something broke in the service. Its log has request id {request_id}."
    )
