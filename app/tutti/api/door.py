"""The front door. Every request passes its guards and is counted; predictions go no further."""

import itertools
import re
import secrets
from collections.abc import Sequence
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tutti.api.access import Gate
from tutti.api.exchange import Allowance, Call, Dialect, Reply
from tutti.api.problems import as_tutti_error, headers_for
from tutti.api.watching.journal import Journal
from tutti.api.watching.metrics import Metrics

DASHBOARD = re.compile(r"/|/assets/.*")
"""Static files that hold no data. They load without a key, so that people can sign in."""
REQUEST_ID = re.compile(rb"[\w.:=-]{1,100}")
UNMATCHED = "unmatched"


class FrontDoor:
    def __init__(
        self,
        *,
        router: ASGIApp,
        dashboard: ASGIApp,
        dialects: Sequence[Dialect],
        gate: Gate,
        metrics: Metrics,
        allowance: Allowance,
    ) -> None:
        """The first of `dialects` is the service's own, and takes the paths that no other does."""
        self._router = router
        self._dashboard = dashboard
        self._dialects = dialects
        self._shortcuts = [shortcut for dialect in dialects for shortcut in dialect.shortcuts]
        self._gate = gate
        self._metrics = metrics
        self._allowance = allowance
        self._journal = Journal()
        self._id_format = secrets.token_hex(4).encode() + b"-%x"
        self._serials = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._router(scope, receive, send)
        started = perf_counter()
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not REQUEST_ID.fullmatch(request_id):
            request_id = self._id_format % next(self._serials)
        call = Call(scope, receive, headers, self._allowance)
        route, match, reply, status = UNMATCHED, None, None, 0
        try:
            for shortcut in self._shortcuts if method == "POST" else ():
                if match := shortcut.pattern.fullmatch(path):
                    route = shortcut.route
                    break
            caller = self._gate.recognise(headers) or await self._gate.admit(
                headers, path, public=self._is_public(method, path)
            )
            if match:
                reply = await shortcut.endpoint(call, *match.groups())
            else:
                scope["tutti.call"], scope["tutti.caller"] = call, caller
                await self._pass_on(scope, receive, send, request_id)
        except Exception as error:
            reply = self._refusal(error, path, request_id)
            if "tutti.status" in scope:
                # The reply has begun, so all that can be done is to leave it visibly unfinished.
                status, reply = reply.status, None
        finally:
            self._allowance.left += call.held

        if reply is not None:
            body, media_type, status, extra = reply
            head = [
                (b"content-type", media_type),
                (b"content-length", b"%d" % len(body)),
                (b"x-request-id", request_id),
                *extra,
            ]
            await send({"type": "http.response.start", "status": status, "headers": head})
            await send({"type": "http.response.body", "body": body})
        if not match:
            route, status = _route_of(scope), status or scope.get("tutti.status", 500)
        now = perf_counter()
        self._metrics.count_request(method, route, status, now - started)
        if self._journal.admits(status, now):
            self._journal.write(request_id, method, route, path, status, now - started)
        return None

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send, request_id: bytes) -> None:
        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                scope["tutti.status"] = message["status"]
                head = dict(message["headers"])
                head |= {b"x-request-id": request_id, b"x-content-type-options": b"nosniff"}
                message = {**message, "headers": list(head.items())}
            await send(message)

        to_dashboard = DASHBOARD.fullmatch(scope["path"])
        app = self._dashboard if to_dashboard else self._router
        await app(scope, receive, stamped)

    def _dialect(self, path: str) -> Dialect:
        prefix = "/" + path.lstrip("/").partition("/")[0]
        return next((d for d in self._dialects if d.prefix == prefix), self._dialects[0])

    def _is_public(self, method: str, path: str) -> bool:
        health = self._dialect(path).health
        is_open = DASHBOARD.fullmatch(path) or (health is not None and health.fullmatch(path))
        return method in ("GET", "HEAD") and bool(is_open)

    def _refusal(self, failure: Exception, path: str, request_id: bytes) -> Reply:
        error = as_tutti_error(failure, request_id.decode())
        reply = self._dialect(path).refuse(error)
        return reply._replace(headers=[*reply.headers, *headers_for(error)])


def _route_of(scope: Scope) -> str:
    if DASHBOARD.fullmatch(scope["path"]):
        return "/"
    return str(getattr(scope.get("route"), "path", UNMATCHED))
