"""One request and its reply, as the front door and the prediction routes see them."""

import io
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from fastapi import APIRouter
from starlette.types import Receive

from tutti.errors import Code, TuttiError
from tutti.serving.memory import MemoryPool, Reservation

Header = tuple[bytes, bytes]
JSON = b"application/json"


class RawResponse(NamedTuple):
    body: bytes
    media_type: bytes = JSON
    status: int = 200
    headers: Sequence[Header] = ()


def dump_json(document: Any) -> bytes:
    """Strict JSON: what is not finite becomes null. C-contiguous arrays may stand for lists."""
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass(slots=True)
class Peer:
    """The other end of one connection."""

    address: str = ""
    gone: bool = False


@dataclass(slots=True)
class RawRequest:
    """One request. Header names are lower-case."""

    query: bytes
    headers: dict[bytes, bytes]
    receive: Receive
    memory: MemoryPool
    peer: Peer = field(default_factory=Peer)
    body: bytes | None = None
    """Set where it came along with the head, so that there is nothing to receive."""
    key: str | None = None
    """The id of the key that it came with. None where the service has no keys."""
    reservation: Reservation | None = None
    """What it has taken of the allowance. The front door gives that back."""

    @property
    def client(self) -> str:
        """Whose share of memory and threads it uses."""
        return self.key or self.peer.address

    async def read(self, limit: int, setting: str = "TUTTI_MAX_REQUEST_BYTES") -> bytes:
        """The whole body, refused as soon as it is known to pass `limit`."""
        if (body := self.body) is not None:
            if len(body) > limit:
                raise _too_large(f"{len(body):,}", limit, setting)
            return body
        holding = self._holding()
        holding.arriving = io.BytesIO()
        async for chunk in self.stream(limit, setting):
            if holding.arriving is None:
                break
            holding.append(chunk)
            self.hold(len(chunk))
        return holding.finish()

    def hold(self, size: int) -> None:
        """Count `size` more bytes against the allowance, or refuse the request."""
        self.memory.reserve(self._holding(), size)

    def release(self) -> None:
        """Give back all that the request holds."""
        if self.reservation is not None:
            self.memory.release(self.reservation)

    def check(self) -> None:
        """Raise if the client has gone, so that no more work is done for it."""
        if self.peer.gone:
            raise TuttiError(Code.BAD_REQUEST, "The connection closed before the reply was ready.")

    def _holding(self) -> Reservation:
        self.reservation = self.reservation or Reservation(self.client)
        return self.reservation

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


class FastRoute(NamedTuple):
    """A POST route that is answered in front of FastAPI's router."""

    template: str
    """The path as OpenAPI writes it, which is also its label in metrics and logs."""
    pattern: re.Pattern[str]
    """Matched against the whole path. Its groups are the endpoint's arguments after the call."""
    endpoint: Callable[..., Awaitable[RawResponse]]
    """Until it first waits it may run outside any task, so it cannot use `asyncio.timeout`."""


@dataclass(frozen=True)
class ApiProtocol:
    """Another protocol under its own prefix. Any valid key may use all of it."""

    prefix: str
    error_response: Callable[[TuttiError], RawResponse]
    """Words every error under the prefix, those of the guards and the router included."""
    fast_routes: Sequence[FastRoute] = ()
    router: APIRouter = field(default_factory=APIRouter)
    health: re.Pattern[str] | None = None
    """The paths that need no key."""
