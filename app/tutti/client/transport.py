"""HTTP with the service: the key, timeouts, retries, and errors as exceptions."""

import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx
from pydantic import BaseModel, ValidationError

from tutti import __version__
from tutti.client.bodies import Body
from tutti.client.connections import open_http, proxy_hint
from tutti.client.errors import ApiError, UnreachableError
from tutti.client.options import as_query
from tutti.errors import Code, TuttiError, quoted
from tutti.spec.base import Page, ProblemDetails

M = TypeVar("M", bound=BaseModel)

CONNECT_SECONDS = 10.0
MAX_BACKOFF_SECONDS = 5.0
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
REJECTED = (429,)
"""The service did none of the work, so any request may be sent again."""
TRANSIENT_STATUSES = (*REJECTED, 502, 503, 504)

# Parsing a URL is a fair share of the work of a small request.
_parse_url = lru_cache(256)(httpx.URL)


def api_path(*segments: str | int) -> str:
    """Return a path under /v1. A name can never leave its segment and reach another resource."""
    names = [str(segment) for segment in segments]
    for name in names:
        if name in ("", ".", "..") or "/" in name:
            raise TuttiError(Code.NOT_FOUND, f"{quoted(name)} is not a name or an id.")
    return "/v1/" + "/".join(quote(name, safe="", errors="replace") for name in names)


class Transport:
    """Sends requests to one service."""

    def __init__(self, url: str, api_key: str | None, timeout: float | None, retries: int) -> None:
        base = _base_url(url)
        self._root = str(base).rstrip("/")
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        self.timeout = timeout
        self._retries = retries
        headers = {"User-Agent": f"tutti/{__version__}", **_authorization(api_key)}
        self._http = open_http(base, headers, _timeouts(timeout))

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def fetch(self, schema: type[M], method: str, path: str, **request: Any) -> M:
        """Send a request, and parse the response as `schema`."""
        response = self.send(method, path, **request)
        try:
            return schema.model_validate_json(response.content)
        except ValidationError as error:
            raise TuttiError(
                Code.INVALID_SETTING,
                f"{self.url} answered {quoted(response.text)}, which is not what Tutti "
                f"{__version__} answers. Check the URL.",
            ) from error

    def items(self, page: type[Page[M]], path: str, **query: Any) -> Iterator[M]:
        """Yield every item of a paged list, fetching a page at a time."""
        cursor = None
        while True:
            listed = self.fetch(page, "GET", path, query={**query, "cursor": cursor})
            yield from listed.items
            if (cursor := listed.next) is None:
                return

    def post_once(self, schema: type[M], path: str, *, key: str | None = None, **request: Any) -> M:
        """POST under an idempotency key, so that a retry cannot do the work twice."""
        headers = {"Idempotency-Key": f'"{quote(key or str(uuid4()))}"'}
        return self.fetch(schema, "POST", path, headers=headers, idempotent=True, **request)

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Body | None = None,
        headers: Mapping[str, str] | None = None,
        idempotent: bool = False,
        long_poll_seconds: float = 0.0,
        retries: int | None = None,
        receive: Callable[[httpx.Response], object] = httpx.Response.read,
    ) -> httpx.Response:
        """Send a request, retrying where that cannot do its work twice.

        Any request is retried if it was never sent, or was refused with a 429. A GET or an
        `idempotent` one is also retried when its response was lost or was a 502, 503 or 504.
        `long_poll_seconds` is how long the service is asked to hold the response back.
        """
        idempotent = idempotent or method == "GET"
        params = as_query(query) if query else None
        headers = {**(body.headers if body else {}), **(headers or {})}
        timeout = _timeouts(self.timeout and self.timeout + long_poll_seconds)
        for attempt in count():
            last = attempt >= (self._retries if retries is None else retries)
            request = self._http.build_request(
                method,
                _parse_url(self._root + path),
                params=params or None,
                content=body.content() if body else None,
                headers=headers,
                timeout=timeout,
            )
            try:
                response = self._exchange(request, receive)
            except httpx.RequestError as error:
                if last or not (idempotent or isinstance(error, NEVER_SENT)):
                    raise self._unreachable(error) from error
                _back_off(attempt)
                continue
            if response.is_success:
                break
            if last or response.status_code not in (TRANSIENT_STATUSES if idempotent else REJECTED):
                raise ApiError(self._problem(response))
            _back_off(attempt, response.headers.get("Retry-After", ""))
        return response

    def _exchange(
        self, request: httpx.Request, receive: Callable[[httpx.Response], object]
    ) -> httpx.Response:
        with closing(self._http.send(request, stream=True)) as response:
            (receive if response.is_success else httpx.Response.read)(response)
        return response

    def _unreachable(self, error: httpx.RequestError) -> UnreachableError:
        if isinstance(error, NEVER_SENT):
            detail = (
                f"Cannot reach Tutti at {self.url} ({error}). "
                "Start it with 'tutti serve', or set TUTTI_URL to where it runs."
                + proxy_hint(_parse_url(self.url))
            )
        elif isinstance(error, httpx.TimeoutException):
            detail = f"{self.url} did not answer within {self.timeout:g} s. Raise the timeout."
        else:
            detail = f"The connection to {self.url} broke before the answer was whole ({error})."
        return UnreachableError(Code.UNAVAILABLE, detail)

    def _problem(self, response: httpx.Response) -> ProblemDetails:
        try:
            return ProblemDetails.model_validate_json(response.content)
        except ValidationError:
            status, title = response.status_code, response.reason_phrase
            detail = f"{self.url} answered {status} {title}: {quoted(response.text, 200)}."
            return ProblemDetails(status=status, title=title, detail=detail, code="http_error")


class Routes:
    """The base of each group of methods that call the service."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport


def save_to(path: Path) -> Callable[[httpx.Response], None]:
    """Return a `receive` that streams the response to a file. An error leaves the file alone."""

    def receive(response: httpx.Response) -> None:
        with path.open("wb") as file:
            file.writelines(response.iter_bytes())

    return receive


def _back_off(attempt: int, retry_after: str = "") -> None:
    # The jitter keeps clients that failed together from coming back together.
    backoff = 0.1 * 2 ** min(attempt, 10) * random.uniform(1, 1.5)
    asked = float(retry_after) if retry_after.isdecimal() else 0.0
    time.sleep(min(max(backoff, asked), MAX_BACKOFF_SECONDS))


def _timeouts(seconds: float | None) -> httpx.Timeout:
    return httpx.Timeout(seconds, connect=min(seconds or CONNECT_SECONDS, CONNECT_SECONDS))


def _base_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url.strip())
        if parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 1) < 2**16:
            return parsed
    except httpx.InvalidURL:
        pass
    raise TuttiError(
        Code.INVALID_SETTING,
        f"The service's URL (TUTTI_URL) is {quoted(url)}. Give one like http://127.0.0.1:8000.",
    )


def _authorization(api_key: str | None) -> dict[str, str]:
    key = (api_key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise TuttiError(
            Code.INVALID_SETTING,
            "The API key (TUTTI_API_KEY) holds a character that no key has. Copy it again.",
        )
    return {"Authorization": f"Bearer {key}"} if key else {}
