"""The outermost ASGI application, which every request passes."""

import asyncio
import itertools
import re
import secrets
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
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
"""A request that is cancelled when a shutdown's grace period ends also gets an error response."""


class RouteMatch(NamedTuple):
    """A path, the fast route that it matches, and its path parameters."""

    path: str
    route: FastRoute
    arguments: tuple[str, ...]


@dataclass(eq=False)
class Middleware:
    """Gives each request an id, authenticates it, formats its errors and records it.

    It answers predictions itself, and passes other requests to FastAPI or the dashboard.
    """

    router: ASGIApp
    dashboard: ASGIApp
    protocols: Sequence[ApiProtocol]
    """The first is Tutti's own, and takes the paths that no other does."""
    authenticator: Authenticator
    metrics: PrometheusMetrics
    memory: MemoryPool

    def __post_init__(self) -> None:
        self._access_log = AccessLog()
        self._id_format = secrets.token_hex(4).encode() + b"-%x"
        self._serials = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.router(scope, receive, send)
        headers, peer = dict(scope["headers"]), scope["state"]["peer"]
        request = RawRequest(self.memory, peer, scope["query_string"], headers, receive)
        match = self.match(scope["path"]) if scope["method"] == "POST" else None
        if match is None:
            return await self._route(request, scope, send)
        return await send_response(*await self.answer(match, request), request, send)

    def match(self, path: str) -> RouteMatch | None:
        """Return the fast route that a POST to `path` takes, if any."""
        for protocol in self.protocols:
            for route in protocol.fast_routes:
                if found := route.pattern.fullmatch(path):
                    return RouteMatch(path, route, found.groups())
        return None

    async def answer(self, match: RouteMatch, request: RawRequest) -> tuple[RawResponse, bytes]:
        """Run a fast route, and return its response and the request's id.

        The caller releases the request once the response is sent.
        """
        started, headers, auth = perf_counter(), request.headers, self.authenticator
        path, route, arguments = match
        request_id = self._request_id(headers)
        try:
            caller = auth.cached_caller(headers) or await auth.authenticate(headers, path)
            request.key = None if caller is LOCAL else caller.id
            response = await route.endpoint(request, *arguments)
            if len(response.body) > SMALL_BODY_BYTES or request.reservation is not None:
                request.release()
                request.hold(len(response.body))
        except FAILURES as error:
            request.release()
            response = self._error_response(error, path, request_id)
        self._record(request_id, "POST", route.template, path, response.status, started)
        return response, request_id

    async def _route(self, request: RawRequest, scope: Scope, send: Send) -> None:
        """Pass a request to FastAPI or the dashboard."""
        started, headers, auth = perf_counter(), request.headers, self.authenticator
        method, path = scope["method"], scope["path"]
        request_id, status = self._request_id(headers), None
        start: Message = {}

        async def send_with_headers(message: Message) -> None:
            """Hold the headers until the body comes, so that one too large can still be refused."""
            nonlocal start, status
            if message["type"] == "http.response.start":
                start = message
                return
            body = message.get("body", b"")
            if status is None:
                if method == "GET" and len(body) > SEND_BYTES:
                    request.hold(len(body))
                status = start["status"]
                added = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                await send({**start, "headers": [*dict([*start["headers"], *added]).items()]})
            await _send_body(body, request, send, more=message.get("more_body", False))

        to_dashboard = DASHBOARD.fullmatch(path) is not None
        try:
            public = method in ("GET", "HEAD") and (to_dashboard or self._is_health(path))
            caller = auth.cached_caller(headers) or await auth.authenticate(headers, path, public)
            request.key = None if caller is LOCAL else caller.id
            scope["tutti.request"], scope["tutti.caller"] = request, caller
            app = self.dashboard if to_dashboard else self.router
            await app(scope, request.receive, send_with_headers)
        except FAILURES as error:
            response = self._error_response(error, path, request_id)
            # Once a reply has begun, all that can be done is to leave it visibly unfinished.
            if status is None:
                await send_response(response, request_id, request, send)
            status = response.status
        finally:
            request.release()
        route = "/" if to_dashboard else getattr(scope.get("route"), "path", UNMATCHED)
        self._record(request_id, method, route, path, status or 500, started)

    def _request_id(self, headers: dict[bytes, bytes]) -> bytes:
        given = headers.get(b"x-request-id")
        if given is not None and REQUEST_ID.fullmatch(given):
            return given
        return self._id_format % next(self._serials)

    def _record(
        self, request_id: bytes, method: str, route: str, path: str, status: int, started: float
    ) -> None:
        now = perf_counter()
        self.metrics.count_request(method, route, status, now - started)
        if self._access_log.should_log(status, now):
            self._access_log.write(request_id, method, route, path, status, now - started)

    def _protocol_of(self, path: str) -> ApiProtocol:
        prefix = "/" + path.lstrip("/").partition("/")[0]
        return next((d for d in self.protocols if d.prefix == prefix), self.protocols[0])

    def _is_health(self, path: str) -> bool:
        health = self._protocol_of(path).health
        return health is not None and health.fullmatch(path) is not None

    def _error_response(self, failure: BaseException, path: str, request_id: bytes) -> RawResponse:
        error = as_tutti_error(failure, request_id.decode())
        # A failure from a thread is in a cycle with its frames, which hold the request's body.
        traceback.clear_frames(failure.__traceback__)
        response = self._protocol_of(path).error_response(error)
        return response._replace(headers=[*response.headers, *headers_for(error)])


async def send_response(
    response: RawResponse, request_id: bytes, request: RawRequest, send: Send
) -> None:
    """Send a response, then release the memory that its request holds."""
    headers = [
        (b"content-type", response.media_type),
        (b"content-length", b"%d" % len(response.body)),
        (b"x-request-id", request_id),
        *response.headers,
    ]
    try:
        await send({"type": "http.response.start", "status": response.status, "headers": headers})
        await _send_body(response.body, request, send, more=False)
    finally:
        request.release()


async def _send_body(body: bytes, request: RawRequest, send: Send, *, more: bool) -> None:
    """Send a body in parts, each once the client has taken the last, so little is buffered."""
    for start in range(0, len(body) or 1, SEND_BYTES):
        end = start + SEND_BYTES
        part = {"body": body[start:end], "more_body": more or end < len(body)}
        await send({"type": "http.response.body", **part})
        if request.peer.gone:
            return
