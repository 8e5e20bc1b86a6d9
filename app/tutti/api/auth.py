"""Authentication: by API key once there is one, and until then only for local clients."""

import base64
import binascii
import re
from collections.abc import Mapping
from typing import NamedTuple, get_args

from tutti.api.errors import HttpError
from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.admin import Role
from tutti.services.catalog import Catalog
from tutti.services.keys import hash_key
from tutti.serving.registry import ModelRegistry
from tutti.settings import Settings

ROLES: tuple[Role, ...] = get_args(Role)
LOOPBACK = re.compile(rb"localhost\.?|127(\.\d{1,3}){3}|\[::1\]")
PORT = re.compile(rb":\d*$")
BROWSER_PATHS = re.compile(r"/docs(/.*)?|/openapi\.json")
"""Pages for which a browser may ask its user for the key. Nothing else takes Basic credentials,
since a browser would send them along with another site's requests too."""
MAX_CACHED_CALLERS = 1_000


class Caller(NamedTuple):
    """Who sent a request. `name` is what an alias's history records as the actor."""

    id: str
    role: Role
    name: str

    @property
    def roles(self) -> tuple[Role, ...]:
        """The caller's role and the lower ones."""
        return ROLES[: ROLES.index(self.role) + 1]

    def require(self, role: Role) -> None:
        """Raise unless the caller has `role` or a higher one."""
        if role not in self.roles:
            raise TuttiError(
                Code.FORBIDDEN,
                f"This needs a key with the role '{role}', but this key's role is '{self.role}'. "
                f"Ask an admin for one: tutti keys create --role {role}.",
            )


LOCAL = Caller("local", "admin", "local")
OPERATOR = Caller("setting", "admin", "TUTTI_API_KEY")
ANONYMOUS = Caller("anybody", "predict", "anybody")


class Authenticator:
    """Identifies each request's caller, and caches the result until the catalog changes."""

    def __init__(self, settings: Settings, registry: ModelRegistry, *, exposed: bool) -> None:
        self._registry = registry
        key = settings.api_key
        self._operator = None if key is None else hash_key(key.get_secret_value().strip())
        self._always_needs_key = exposed or key is not None
        hosts = settings.allowed_hosts.lower().encode().split(b",")
        self._hosts = {PORT.sub(b"", host.strip()) for host in hosts if host.strip()}
        self._catalog: Catalog | None = None
        self._needs_key = True
        self._callers: dict[bytes | None, Caller] = {}

    def cached_caller(self, headers: Mapping[bytes, bytes]) -> Caller | None:
        """Return the caller if these credentials are cached. Call it before `authenticate`."""
        if self._catalog is not self._registry.catalog:
            self._reset()
        if self._needs_key:
            return self._callers.get(headers.get(b"authorization"))
        return None if b"origin" in headers else self._callers.get(headers.get(b"host"))

    async def authenticate(
        self, headers: Mapping[bytes, bytes], path: str, public: bool = False
    ) -> Caller:
        """Return the caller, or raise a 401 or 403. A `public` path needs no key."""
        if not self._needs_key:
            self._check_local(headers)
            return self._cache(headers.get(b"host"), LOCAL)
        if public:
            return ANONYMOUS
        header = headers.get(b"authorization", b"")
        scheme, _, key = header.decode("utf-8", "replace").partition(" ")
        in_browser = BROWSER_PATHS.fullmatch(path) is not None
        if scheme.lower() == "basic" and in_browser:
            return await self._key_owner(_password(key), in_browser)
        if scheme.lower() != "bearer" or not key.strip():
            raise _unauthorized(
                "The request has no API key. Send 'Authorization: Bearer KEY'.", in_browser
            )
        return self._cache(header, await self._key_owner(key.strip(), in_browser))

    async def _key_owner(self, key: str, in_browser: bool) -> Caller:
        digest = hash_key(key)
        if digest == self._operator:
            return OPERATOR
        if digest not in self._registry.catalog.keys:
            await self._registry.sync()
        if found := self._registry.catalog.keys.get(digest):
            return Caller(found.id, found.role, found.name)
        raise _unauthorized("The key is unknown or revoked. Ask an admin for another.", in_browser)

    def _check_local(self, headers: Mapping[bytes, bytes]) -> None:
        """Refuse a foreign Host (DNS rebinding) or Origin (cross-site request forgery).

        Any web page can make a browser call this machine, under its own name or ours.
        """
        host = headers.get(b"host", b"localhost").lower()
        name = PORT.sub(b"", host)
        if not LOOPBACK.fullmatch(name) and name not in self._hosts:
            raise TuttiError(
                Code.FORBIDDEN,
                f"Without a key the service answers only to localhost, but the Host is "
                f"{quoted(host.decode('latin-1'))}. Set TUTTI_API_KEY, or TUTTI_ALLOWED_HOSTS.",
            )
        origin = headers.get(b"origin")
        if origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host):
            raise TuttiError(
                Code.FORBIDDEN,
                f"Without a key the service answers only its own pages, but the Origin is "
                f"{quoted(origin.decode('latin-1'))}. Set TUTTI_API_KEY and send it.",
            )

    def _reset(self) -> None:
        self._catalog = self._registry.catalog
        self._needs_key = self._always_needs_key or self._catalog.requires_key
        self._callers = {}

    def _cache(self, token: bytes | None, caller: Caller) -> Caller:
        if self._catalog is self._registry.catalog and len(self._callers) < MAX_CACHED_CALLERS:
            self._callers[token] = caller
        return caller


def _password(credentials: str) -> str:
    try:
        return base64.b64decode(credentials.encode()).decode("utf-8", "replace").partition(":")[2]
    except binascii.Error:
        return ""


def _unauthorized(detail: str, in_browser: bool) -> HttpError:
    challenge = b'Basic realm="Tutti: give an API key as the password"' if in_browser else b"Bearer"
    return HttpError(Code.UNAUTHORIZED, detail, headers=[(b"www-authenticate", challenge)])
