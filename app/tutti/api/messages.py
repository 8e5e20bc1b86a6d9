"""Light requests, responses and routes, for predictions, which bypass FastAPI for speed."""

import io
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from fastapi import APIRouter
from starlette.types import Receive

from tutti.errors import Code, TuttiError
from tutti.serving.request import RequestContext

Header = tuple[bytes, bytes]
JSON = b"application/json"
PATH_PARAMETER = re.compile(r"{(\w+)}")


class RawResponse(NamedTuple):
    """A complete HTTP response."""

    body: bytes
    media_type: bytes = JSON
    status: int = 200
    headers: Sequence[Header] = ()


def dump_json(document: Any) -> bytes:
    """Serialise to strict JSON: NaN and infinity become null. C-contiguous arrays become lists."""
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass(slots=True)
class RawRequest(RequestContext):
    """An HTTP request without Starlette's wrappers. Header names are lower-case."""

    query: bytes
    headers: dict[bytes, bytes]
    receive: Receive
    body: bytes | None = None
    """Set where it arrived with the headers, so that there is nothing to receive."""

    async def read(self, limit: int, setting: str = "TUTTI_MAX_REQUEST_BYTES") -> bytes:
        """Return the whole body, or raise a 413 that names `setting` once it passes `limit`."""
        if (body := self.body) is not None:
            if len(body) > limit:
                raise _too_large(f"{len(body):,}", limit, setting)
            return body
        reservation = self._reserved()
        reservation.arriving = io.BytesIO()
        async for chunk in self.stream(limit, setting):
            if reservation.arriving is None:
                break
            reservation.append(chunk)
            self.hold(len(chunk))
        return reservation.finish()

    async def stream(self, limit: int, setting: str) -> AsyncIterator[bytes]:
        """Yield the body's chunks, limited as in `read` but without reserving memory."""
        if (declared := int(self.headers.get(b"content-length", 0))) > limit:
            raise _too_large(f"{declared:,}", limit, setting)
        size = 0
        while (message := await self.receive())["type"] == "http.request":
            size += len(message["body"])
            if size > limit:
                raise _too_large(f"more than {limit:,}", limit, setting)
            yield message["body"]
            if not message["more_body"]:
                return
        raise TuttiError(Code.BAD_REQUEST, "The connection closed before the body was complete.")


def _too_large(size: str, limit: int, setting: str) -> TuttiError:
    return TuttiError(
        Code.TOO_LARGE,
        f"The body has {size} bytes, but this route takes at most {limit:,}. "
        f"Send less at a time, or raise {setting}.",
    )


class FastRoute(NamedTuple):
    """A POST route that the middleware answers without FastAPI's router."""

    template: str
    """The path as OpenAPI writes it, which is also its label in metrics and logs."""
    pattern: re.Pattern[str]
    """Matched against the whole path. Its groups are the endpoint's arguments after the request."""
    endpoint: Callable[..., Awaitable[RawResponse]]
    """It may run outside any task, so it cannot use `asyncio.timeout`. Once it has waited for a
    micro-batch it must not wait again."""

    @classmethod
    def at(cls, template: str, endpoint: Callable[..., Awaitable[RawResponse]]) -> "FastRoute":
        """Return the route for a path such as `/models/{name}`."""
        return cls(template, re.compile(PATH_PARAMETER.sub("([^/]+)", template)), endpoint)


@dataclass(frozen=True)
class ApiProtocol:
    """The routes under one path prefix, and the format of their errors."""

    prefix: str
    error_response: Callable[[TuttiError], RawResponse]
    """Formats every error under the prefix, those of authentication and routing included."""
    fast_routes: Sequence[FastRoute] = ()
    router: APIRouter = field(default_factory=APIRouter)
    health: re.Pattern[str] | None = None
    """The paths that need no key."""
