"""Answer a small prediction with no asyncio task.

uvicorn would give it a task, an event and two ASGI messages. Here its coroutine is stepped by hand:
in the socket read that brought it, and again when its micro-batch is done. One that waits for
anything else, such as a model to load or a thread, is handed to uvicorn from the point that it has
reached. `benchmarks/serving/predictions.py` measures the gain.
"""

import asyncio
import types
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, ClassVar, TypeVar

from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from tutti.api.messages import RawRequest, RawResponse
from tutti.api.middleware import Middleware, RouteMatch, send_response
from tutti.api.server.http_protocol import LimitedHttpProtocol
from tutti.serving.micro_batches import BatchedDecision
from tutti.settings import Limits

T = TypeVar("T")
PendingResponse = Coroutine[Any, Any, tuple[RawResponse, bytes]]

MAX_URL_BYTES = 2**12
HEAD = b"%bcontent-type: %b\r\ncontent-length: %d\r\nx-request-id: %b\r\n"


def protocol_for(middleware: Middleware, limits: Limits) -> type["FastPathProtocol"]:
    """Return a protocol class bound to `middleware`.

    uvicorn instantiates it for each connection.
    """

    @lru_cache(256)
    def find(url: bytes) -> tuple[RouteMatch, bytes] | None:
        path, _, query = url.partition(b"?")
        plain = len(url) < MAX_URL_BYTES and path.isascii() and b"%" not in path and b"#" not in url
        match = middleware.match(path.decode()) if plain else None
        return None if match is None else (match, query)

    shared = {"middleware": middleware, "limits": limits, "find": staticmethod(find)}
    return type(FastPathProtocol.__name__, (FastPathProtocol,), shared)


class _BatchedCycle:
    """Stands in for uvicorn's record of a request while that waits for its micro-batch.

    uvicorn then queues the connection's next request, and lets this one finish before a shutdown.
    """

    response_complete = response_started = more_body = False
    keep_alive = True
    message_event = asyncio.Event()


class FastPathProtocol(LimitedHttpProtocol):
    """Answers a keep-alive POST to a fast route itself, if one socket read holds all of it."""

    middleware: ClassVar[Middleware]
    find: Callable[[bytes], tuple[RouteMatch, bytes] | None]
    _found: tuple[RouteMatch, bytes] | None = None
    """The route and query string of a request that has not yet been passed to uvicorn."""

    def begin_request(self) -> None:
        parser, cycle = self.parser, self.cycle
        if (
            (cycle is None or cycle.response_complete)
            and parser.get_method() == b"POST"
            and parser.should_keep_alive()
            and parser.get_http_version() == "1.1"
            and not self.flow.write_paused
        ):
            self._found, self._body = self.find(self.url), b""
        if self._found is None:
            super().begin_request()

    def on_body(self, body: bytes) -> None:
        if self._found is None:
            super().on_body(body)
        else:
            self._body += body

    def end_request(self) -> None:
        if self._found is None:
            return super().end_request()
        (match, query), self._found = self._found, None
        middleware = self.middleware
        request = RawRequest(
            middleware.memory, self.peer, query, dict(self.headers), _receive_disconnect, self._body
        )
        request.may_batch = True
        pending = middleware.answer(match, request)
        try:
            awaited = pending.send(None)
        except StopIteration as finished:
            return self._write(request, *finished.value)
        if type(awaited) is BatchedDecision:
            self.cycle = cycle = _BatchedCycle()  # type: ignore[assignment]
            return awaited.add_done_callback(partial(self._resume, pending, request, cycle))
        request.may_batch = False
        app, self.app = self.app, partial(_finish, pending, awaited, request)
        super().begin_request()
        self.app = app
        return super().end_request()

    def end_read(self) -> None:
        if self._found is not None:
            self._found = None
            super().begin_request()
            if self._body:
                super().on_body(self._body)

    def eof_received(self) -> bool:  # type: ignore[override]
        """Return whether to stay open, for a client that has stopped sending but awaits a batch."""
        if isinstance(cycle := self.cycle, _BatchedCycle) and not cycle.response_complete:
            cycle.keep_alive = False
            return True
        return False

    def _resume(
        self, pending: PendingResponse, request: RawRequest, cycle: _BatchedCycle, _: object
    ) -> None:
        """Answer a request whose micro-batch is done."""
        try:
            pending.send(None)
        except StopIteration as finished:
            response, request_id = finished.value
            if not cycle.keep_alive:
                response = response._replace(headers=[*response.headers, (b"connection", b"close")])
            self._write(request, response, request_id)
        else:
            raise RuntimeError("A request must not wait again after its micro-batch.")
        cycle.response_complete = True
        if not cycle.keep_alive:
            self.transport.close()
        self.on_response_complete()

    def _write(self, request: RawRequest, response: RawResponse, request_id: bytes) -> None:
        if request.reservation is not None:
            request.release()
        if self.transport.is_closing():
            return
        body, media_type, status, headers = response
        head = HEAD % (STATUS_LINE[status], media_type, len(body), request_id)
        for header in (*self.server_state.default_headers, *headers):
            head += b"%b: %b\r\n" % header
        self.transport.write(b"%b\r\n%b" % (head, body))


async def _receive_disconnect() -> dict[str, Any]:
    return {"type": "http.disconnect"}


async def _finish(
    pending: PendingResponse, awaited: Any, request: RawRequest, _: Scope, __: Receive, send: Send
) -> None:
    await send_response(*await _resumed(pending, awaited), request, send)


@types.coroutine
def _resumed(coroutine: Coroutine[Any, Any, T], awaited: Any) -> Generator[Any, None, T]:
    """Finish a coroutine that was stepped by hand and is now waiting for `awaited`."""
    # If `awaited` fails or is cancelled, the coroutine learns that from it as soon as it runs on.
    with suppress(Exception, asyncio.CancelledError):
        yield awaited
    return (yield from coroutine)  # type: ignore[no-any-return]
