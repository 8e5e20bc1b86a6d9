"""The front door. Every request passes its guards and is counted; predictions go no further."""

import asyncio
import itertools
import re
import secrets
import traceback
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tutti.api.auth import LOCAL, Authenticator
from tutti.api.errors import as_tutti_error, headers_for
from tutti.api.messages import ApiProtocol, FastRoute, RawRequest, RawResponse
from tutti.serving.memory import SMALL_BODY_BYTES, MemoryPool
from tutti.serving.monitoring.access_log import AccessLog
from tutti.serving.monitoring.prometheus import PrometheusMetrics

DASHBOARD = re.compile(r"/|/assets/.*")
"""Static files that hold no data. They load without a key, so that people can sign in."""
REQUEST_ID = re.compile(rb"[\w.:=-]{1,100}")
UNMATCHED = "unmatched"
SEND_BYTES = 2**18
FAILURES = (Exception, asyncio.CancelledError)
"""A request is cancelled when the time to drain is over, and is owed a proper reply then too."""


class RouteMatch(NamedTuple):
    """A path that leads to a shortcut."""

    path: str
    route: FastRoute
    arguments: tuple[str, ...]


class Middleware:
    def __init__(
        self,
        *,
        router: ASGIApp,
        dashboard: ASGIApp,
        dialects: Sequence[ApiProtocol],
        gate: Authenticator,
        metrics: PrometheusMetrics,
        allowance: MemoryPool,
    ) -> None:
        """The first of `dialects` is the service's own, and takes the paths that no other does."""
        self.memory = allowance
        self._router = router
        self._dashboard = dashboard
        self._dialects = dialects
        self._gate = gate
        self._metrics = metrics
        self._journal = AccessLog()
        self._id_format = secrets.token_hex(4).encode() + b"-%x"
        self._serials = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._router(scope, receive, send)
        headers, peer = dict(scope["headers"]), scope["state"]["peer"]
        call = RawRequest(scope["query_string"], headers, receive, self.memory, peer)
        way = self.match(scope["path"]) if scope["method"] == "POST" else None
        if way is None:
            return await self._pass_on(call, scope, send)
        return await send_response(*await self.answer(way, call), call, send)

    def match(self, path: str) -> RouteMatch | None:
        """The shortcut that a POST to `path` takes, if any."""
        for dialect in self._dialects:
            for shortcut in dialect.fast_routes:
                if match := shortcut.pattern.fullmatch(path):
                    return RouteMatch(path, shortcut, match.groups())
        return None

    async def answer(self, way: RouteMatch, call: RawRequest) -> tuple[RawResponse, bytes]:
        """The reply, and the request's id. Release the call once the reply is sent."""
        started, headers = perf_counter(), call.headers
        path, shortcut, arguments = way
        request_id = self._identify(headers)
        try:
            caller = self._gate.cached_caller(headers) or await self._gate.authenticate(
                headers, path, public=False
            )
            if caller is not LOCAL:
                call.key = caller.id
            reply = await shortcut.endpoint(call, *arguments)
            if len(reply.body) > SMALL_BODY_BYTES or call.reservation is not None:
                call.release()
                call.hold(len(reply.body))
        except FAILURES as error:
            call.release()
            reply = self._refusal(error, path, request_id)
        self._count(request_id, "POST", shortcut.template, path, reply.status, started)
        return reply, request_id

    async def _pass_on(self, call: RawRequest, scope: Scope, send: Send) -> None:
        started, headers = perf_counter(), call.headers
        method, path = scope["method"], scope["path"]
        request_id, status = self._identify(headers), None
        start: Message = {}

        async def stamped(message: Message) -> None:
            """The head waits for the body, so that a reply with no room can still be refused."""
            nonlocal start, status
            if message["type"] == "http.response.start":
                start = message
                return
            body = message.get("body", b"")
            if status is None:
                if method == "GET" and len(body) > SEND_BYTES:
                    call.hold(len(body))
                status = start["status"]
                stamps = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                await send({**start, "headers": [*dict([*start["headers"], *stamps]).items()]})
            await _send_body(body, call, send, more=message.get("more_body", False))

        to_dashboard = DASHBOARD.fullmatch(path) is not None
        try:
            public = method in ("GET", "HEAD") and (to_dashboard or self._is_health(path))
            caller = self._gate.cached_caller(headers) or await self._gate.authenticate(
                headers, path, public=public
            )
            call.key = None if caller is LOCAL else caller.id
            scope["tutti.call"], scope["tutti.caller"] = call, caller
            await (self._dashboard if to_dashboard else self._router)(scope, call.receive, stamped)
        except FAILURES as error:
            reply = self._refusal(error, path, request_id)
            # Once a reply has begun, all that can be done is to leave it visibly unfinished.
            if status is None:
                await send_response(reply, request_id, call, send)
            status = reply.status
        finally:
            call.release()
        route = "/" if to_dashboard else getattr(scope.get("route"), "path", UNMATCHED)
        self._count(request_id, method, route, path, status or 500, started)

    def _identify(self, headers: dict[bytes, bytes]) -> bytes:
        given = headers.get(b"x-request-id")
        if given is not None and REQUEST_ID.fullmatch(given):
            return given
        return self._id_format % next(self._serials)

    def _count(
        self, request_id: bytes, method: str, route: str, path: str, status: int, started: float
    ) -> None:
        now = perf_counter()
        self._metrics.count_request(method, route, status, now - started)
        if self._journal.should_log(status, now):
            self._journal.write(request_id, method, route, path, status, now - started)

    def _dialect(self, path: str) -> ApiProtocol:
        prefix = "/" + path.lstrip("/").partition("/")[0]
        return next((d for d in self._dialects if d.prefix == prefix), self._dialects[0])

    def _is_health(self, path: str) -> bool:
        health = self._dialect(path).health
        return health is not None and health.fullmatch(path) is not None

    def _refusal(self, failure: BaseException, path: str, request_id: bytes) -> RawResponse:
        error = as_tutti_error(failure, request_id.decode())
        # A failure from a thread is in a cycle with its frames, which hold the request's body.
        traceback.clear_frames(failure.__traceback__)
        reply = self._dialect(path).error_response(error)
        return reply._replace(headers=[*reply.headers, *headers_for(error)])


async def send_response(
    reply: RawResponse, request_id: bytes, call: RawRequest, send: Send
) -> None:
    """Send a reply, which counts against the allowance until the client has taken it."""
    headers = [
        (b"content-type", reply.media_type),
        (b"content-length", b"%d" % len(reply.body)),
        (b"x-request-id", request_id),
        *reply.headers,
    ]
    try:
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        await _send_body(reply.body, call, send, more=False)
    finally:
        call.release()


async def _send_body(body: bytes, call: RawRequest, send: Send, *, more: bool) -> None:
    """Each part waits for the client to take the one before, so the transport holds little."""
    for start in range(0, len(body) or 1, SEND_BYTES):
        end = start + SEND_BYTES
        part = {"body": body[start:end], "more_body": more or end < len(body)}
        await send({"type": "http.response.body", **part})
        if call.peer.gone:
            return
