"""The dashboard: static pages that call the same API as every other client."""

from pathlib import Path

from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser itself then refuses any assignment of a string as markup.
    "require-trusted-types-for 'script'",
)
HEADERS = {
    "content-security-policy": "; ".join(POLICY),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    # File names carry no hash, so a browser must ask again or it would mix two releases.
    "cache-control": "no-cache",
}


class _Pages(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def create_dashboard() -> ASGIApp:
    """Return the app that serves `/` and `/assets/...`. They hold no data, so they need no key."""
    return _Pages(directory=Path(__file__).with_name("static"), html=True)
