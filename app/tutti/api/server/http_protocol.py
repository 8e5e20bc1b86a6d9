"""uvicorn's HTTP protocol, with limits on the number of connections and how slow they may be."""

import asyncio
from collections import Counter
from collections.abc import Sized
from email.utils import formatdate
from http import HTTPStatus
from math import inf
from time import monotonic
from typing import Any, ClassVar

import httptools
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from tutti.api.errors import problem_response
from tutti.errors import Code, TuttiError
from tutti.serving.request import Peer
from tutti.settings import Limits

MAX_HEAD_BYTES = 2**16
BODY_STEP_BYTES = 2**10
"""A body must grow by this much in each idle period, so that dripping bytes holds nothing open."""


class _PipelineFlowControl(FlowControl):
    """Reads no more while pipelined requests wait, so that their queue cannot grow without end."""

    def __init__(self, transport: asyncio.Transport, pipeline: Sized) -> None:
        super().__init__(transport)
        self._pipeline = pipeline

    def resume_reading(self) -> None:
        if not self._pipeline:
            super().resume_reading()


class LimitedHttpProtocol(HttpToolsProtocol):
    """One connection, which is closed if it idles, stalls or sends oversized headers.

    A periodic timer checks its progress, so that a request pays for no timer of its own.
    """

    limits: ClassVar[Limits]
    _over_limit = False
    """Set where it gets only a 503, and so does not count towards the limit."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _PipelineFlowControl(transport, self.pipeline)
        self.peer = Peer(self.client[0] if self.client else "")
        self.app_state = {**self.app_state, "peer": self.peer}
        self._running: RequestResponseCycle | None = None
        self._timeout = self.limits.idle_seconds
        self._received = self._head_bytes = self._heads = self._drains = 0
        self._head_scope: object = None
        self._progress, self._progressed_at = self._position(), monotonic()
        if len(self.connections) > self.limits.max_connections:
            self._make_room()
        self._schedule_check()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self.peer.gone = True
        if self._running is not None:
            # uvicorn tells only the last of several pipelined requests.
            self._running.disconnected = True
            self._running.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._over_limit:
            return self._refuse_connection()
        self._received += len(data)
        self._one_message = True
        try:
            self.parser.feed_data(data)
            self.end_read()
        except httptools.HttpParserUpgrade as upgrade:
            return self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            return self._refuse(Code.BAD_REQUEST, "The request is not valid HTTP/1.1.")
        if self._head_scope is not self.scope:
            # Where a request ended in this read, most of its bytes were not this head's.
            self._head_bytes += len(data) if self._one_message else 1
            if self._head_bytes > MAX_HEAD_BYTES:
                return self._refuse_head()
        return None

    def on_headers_complete(self) -> None:
        self._heads += 1
        self._head_scope, self._head_bytes = self.scope, 0
        if len(self.url) >= MAX_HEAD_BYTES:
            self._refuse_head()
        self._upgrading = self.parser.should_upgrade()
        if not self._upgrading:
            self.begin_request()

    def on_message_complete(self) -> None:
        self._one_message = False
        if not self._upgrading:
            self.end_request()

    def begin_request(self) -> None:
        """Hand a request to uvicorn, once its headers are parsed."""
        super().on_headers_complete()

    def end_request(self) -> None:
        """Tell uvicorn that the request's body is complete."""
        super().on_message_complete()
        # Only by reading on does a connection learn that its client has gone.
        self.flow.resume_reading()

    def end_read(self) -> None:
        """Do nothing. A subclass may act here, once all that has arrived is parsed."""

    def on_response_complete(self) -> None:
        if self.pipeline or self.flow.read_paused:
            super().on_response_complete()
            self.flow.resume_reading()

    def resume_writing(self) -> None:
        self._drains += 1
        super().resume_writing()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle
        super()._start_asgi_task(cycle, app)

    def timeout_keep_alive_handler(self) -> None:
        """Do nothing: `_check_progress` closes idle connections, and waits for slow readers."""

    def _make_room(self) -> None:
        """Close the longest idle connection of the address that holds most, or else refuse this.

        No address gives way to one that holds more. Keys play no part, since a connection that has
        not finished its headers has none.
        """
        held = [
            c for c in self.connections if isinstance(c, LimitedHttpProtocol) and not c._over_limit
        ]
        if len(held) <= self.limits.max_connections:
            return
        counts = Counter(each.peer.address for each in held)
        own = counts[self.peer.address]
        idle = [c for c in held if c is not self and counts[c.peer.address] >= own and c._is_idle]
        loser = max(idle, key=lambda c: (counts[c.peer.address], -c._idle_since), default=self)
        loser._over_limit, loser._timeout = True, min(loser._timeout, 1.0)
        # This one is refused once it has sent its request, or its client might miss the response.
        if loser is not self:
            loser._refuse_connection()

    @property
    def _is_idle(self) -> bool:
        """Whether it is between requests, or has not finished a request's headers."""
        responded = self.cycle is None or self.cycle.response_complete
        return responded and not self.transport.get_write_buffer_size()

    @property
    def _idle_since(self) -> float:
        return self._progressed_at if self._position() == self._progress else inf

    def _decline_upgrade(self, rest: bytes) -> None:
        """Parse a request again without its Upgrade header.

        Java's client offers HTTP/2 by default, and the parser drops the body of such a request.
        """
        method = self.parser.get_method()
        if method == b"CONNECT":
            return self._refuse(Code.BAD_REQUEST, "This service is not a proxy.")
        lines = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        head = b"\r\n".join([b"%b %b HTTP/1.1" % (method, self.url), *lines, b"\r\n"])
        self.parser = httptools.HttpRequestParser(self)
        return self.data_received(head + rest)

    @property
    def _reading_body(self) -> bool:
        return self.cycle is not None and self.cycle.more_body and not self.cycle.response_started

    def _position(self) -> tuple[Any, ...]:
        """Return a value that changes when the client makes progress. Header bytes do not count."""
        body_steps = self._received // BODY_STEP_BYTES if self._reading_body else None
        return self._heads, body_steps, self._drains, self.transport.get_write_buffer_size()

    def _schedule_check(self) -> None:
        self._timer = self.loop.call_later(min(1.0, self._timeout / 4), self._check_progress)

    def _check_progress(self) -> None:
        self._schedule_check()
        unsent = self.transport.get_write_buffer_size()
        responding = self.cycle is not None and not self.cycle.response_complete
        our_turn = responding and not unsent and (self.flow.read_paused or not self._reading_body)
        position = self._position()
        if our_turn or position != self._progress:
            self._progress, self._progressed_at = position, monotonic()
        elif monotonic() - self._progressed_at < self._timeout:
            return
        elif unsent:
            self.transport.abort()
        elif self._head_bytes or self._reading_body:
            self._refuse(
                Code.REQUEST_TIMEOUT,
                f"The request made no progress for {self._timeout:g} seconds. "
                "Send it faster, or raise TUTTI_IDLE_SECONDS.",
            )
        else:
            self.transport.close()

    def _refuse_connection(self) -> None:
        self._refuse(
            Code.UNAVAILABLE,
            f"This process already holds {self.limits.max_connections:,} connections. "
            "Try again, reuse connections, or raise TUTTI_MAX_CONNECTIONS.",
        )

    def _refuse_head(self) -> None:
        self._refuse(
            Code.TOO_LARGE, f"The URL and headers pass {MAX_HEAD_BYTES:,} bytes. Send less."
        )

    def _refuse(self, code: Code, detail: str) -> None:
        if self.transport.is_closing():
            return
        body, media_type, status, _ = problem_response(TuttiError(code, detail))
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ndate: {formatdate(usegmt=True)}\r\n"
            f"content-type: {media_type.decode()}\r\ncontent-length: {len(body)}\r\n"
            "connection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()
