"""One request and its reply, as the front door and the prediction routes see them."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from fastapi import APIRouter
from starlette.types import Receive

from tutti.errors import Code, TuttiError

Header = tuple[bytes, bytes]
JSON = b"application/json"
SMALL_BODY_BYTES = 2**14
"""A JSON body up to this size is read faster than it could be handed to a thread."""
UPLOADS_READ = 4
"""How many uploads are read into memory at once. The others wait on disk."""


class Reply(NamedTuple):
    body: bytes
    media_type: bytes = JSON
    status: int = 200
    headers: Sequence[Header] = ()


def dump_json(document: Any) -> bytes:
    """Strict JSON: what is not finite becomes null. C-contiguous arrays may stand for lists."""
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass
class Allowance:
    """What the requests in flight may hold in memory, all together."""

    left: int
    """How many more bytes of large bodies."""
    uploads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(UPLOADS_READ))


@dataclass(slots=True)
class Call:
    """One request. Header names are lower-case."""

    query: bytes
    headers: dict[bytes, bytes]
    receive: Receive
    allowance: Allowance
    body: bytes | None = None
    """Set where it came along with the head, so that there is nothing to receive."""
    held: int = 0
    """What this request has taken of the allowance. The front door gives it back."""

    async def read(self, limit: int, setting: str = "TUTTI_MAX_REQUEST_BYTES") -> bytes:
        """The whole body, refused as soon as it is known to pass `limit`."""
        if (body := self.body) is not None:
            if len(body) > limit:
                raise _too_large(f"{len(body):,}", limit, setting)
            return body
        chunks = []
        async for chunk in self.stream(limit, setting):
            chunks.append(chunk)
            self.hold(len(chunk))
        # Joining releases the GIL for large bodies, so other requests go on meanwhile.
        return await asyncio.to_thread(b"".join, chunks) if len(chunks) > 16 else b"".join(chunks)

    def hold(self, size: int) -> None:
        """Count `size` more bytes against the allowance until the request is answered."""
        self.held += size
        self.allowance.left -= size
        if self.allowance.left < 0 and self.held > SMALL_BODY_BYTES:
            raise TuttiError(Code.OVERLOADED, "Too many large bodies are waiting. Try again.")

    async def stream(self, limit: int, setting: str) -> AsyncIterator[bytes]:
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


class Shortcut(NamedTuple):
    """A POST route that is answered in front of FastAPI's router."""

    route: str
    """The path as OpenAPI writes it, which is also its label in metrics and logs."""
    pattern: re.Pattern[str]
    """Matched against the whole path. Its groups are the endpoint's arguments after the call."""
    endpoint: Callable[..., Awaitable[Reply]]
    """Until it first waits it may run outside any task, so it cannot use `asyncio.timeout`."""


@dataclass(frozen=True)
class Dialect:
    """Another protocol under its own prefix. Any valid key may use all of it."""

    prefix: str
    refuse: Callable[[TuttiError], Reply]
    """Words every error under the prefix, those of the guards and the router included."""
    shortcuts: Sequence[Shortcut] = ()
    router: APIRouter = field(default_factory=APIRouter)
    health: re.Pattern[str] | None = None
    """The paths that need no key."""
