"""Resolve a model's name and alias to a loaded version.

All state here belongs to the event loop; only reads of the database and the store leave it.
"""

import asyncio
import logging
import random
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from tutti.errors import TuttiError
from tutti.model.model import Model
from tutti.schemas.models import LIVE, AliasRoute
from tutti.services.catalog import Catalog, CatalogEntry
from tutti.services.container import Services
from tutti.services.monitoring.prediction_log import Log
from tutti.serving.cache import LoadedVersion, ModelCache, VersionKey
from tutti.serving.monitoring.prometheus import PrometheusMetrics

SYNC_TIMEOUT_SECONDS = 2.0
"""How long a request waits for the database before it uses the catalog in memory."""
STALE_SECONDS = 5.0
MAX_RESOLVED = 10_000

log = logging.getLogger(__name__)


class ResolvedVersion(NamedTuple):
    """The version that answers a request, the one that shadows it, and the log that keeps it."""

    name: str
    version: int
    model: Model
    loaded: LoadedVersion
    shadow: VersionKey | None
    log: Log | None


class ModelRegistry:
    """Keeps a copy of the catalog, and moves an alias only once its new versions are loaded."""

    def __init__(self, services: Services, metrics: PrometheusMetrics) -> None:
        self._services = services
        self.catalog = services.catalog.current()
        self._resolved: dict[tuple[str, str | None], ResolvedVersion] = {}
        self.cache = ModelCache(services, metrics, self._companions, on_evict=self._resolved.clear)
        self._held_back: dict[str, dict[str, AliasRoute]] = {}
        """By model: the old routes of moved aliases, which serve until the new ones are loaded."""
        self._switches: dict[str, asyncio.Task[None]] = {}
        self._poller = ThreadPoolExecutor(1, "catalog")
        self._poll_lock = asyncio.Lock()
        self._polls = 0
        self._database_error: TuttiError | None = None
        self._connected_at = monotonic()

    @property
    def connected(self) -> bool:
        """Whether the database has answered lately."""
        return self._database_error is None and monotonic() - self._connected_at < STALE_SECONDS

    async def resolve(self, name: str, version: str | None) -> ResolvedVersion:
        """Return the version that answers. `version` is a number, an alias, or None for live."""
        return self._resolved.get((name, version)) or await self._resolve(name, version)

    async def load(self, name: str, route: AliasRoute) -> None:
        """Load the versions of a route that an alias is about to take, or raise `TuttiError`."""
        catalog = await asyncio.to_thread(self._services.catalog.current)
        await self.cache.load_together(_route_keys(catalog, name, route))

    async def sync(self, name: str | None = None) -> None:
        """Poll now, and wait for the aliases of `name` to move.

        Afterwards this process serves any change that a client has been told of.
        """
        await asyncio.wait([asyncio.create_task(self.poll())], timeout=SYNC_TIMEOUT_SECONDS)
        if name in self._held_back and name in self._switches:
            await asyncio.shield(self._switches[name])

    async def poll(self) -> None:
        """Read the catalog. Concurrent callers share one read, begun after they called."""
        asked_at = self._polls
        async with self._poll_lock:
            if self._polls > asked_at:
                return
            self._polls += 1
            loop = asyncio.get_running_loop()
            try:
                latest = await loop.run_in_executor(self._poller, self._services.catalog.current)
            except TuttiError as error:
                if self._database_error is None:
                    log.warning("serving from memory", extra={"code": error.code.slug})
                self._database_error = error
            else:
                self._database_error, self._connected_at = None, monotonic()
                self._update(latest)

    async def preload(self) -> None:
        """Load live versions while the cache is nearly empty."""
        for name in list(self.catalog.models):
            await self._preload(name)

    async def _resolve(self, name: str, version: str | None) -> ResolvedVersion:
        try:
            route = self._route(name, version)
        except TuttiError:
            await self.sync()
            try:
                route = self._route(name, version)
            except TuttiError as absent:
                raise (
                    absent
                    if self._database_error is None
                    else TuttiError(*self._database_error.args)
                ) from None
        catalog, canary = self.catalog, route.canary
        number = canary.version if canary and random.random() < canary.share else route.version
        key = _version_key(catalog, name, number)
        loaded = await self.cache.get(key)
        shadow = None if route.shadow is None else _version_key(catalog, name, route.shadow)
        resolved = ResolvedVersion(
            name, number, loaded.model, loaded, shadow, catalog.entry(name).log
        )
        current = catalog is self.catalog and route == self._route(name, version)
        if current and canary is None and key in self.cache and len(self._resolved) < MAX_RESOLVED:
            self._resolved[name, version] = resolved
        return resolved

    def _route(self, name: str, version: str | None) -> AliasRoute:
        route = self.catalog.route(name, version)
        return self._held_back.get(name, {}).get(version or LIVE, route)

    def _update(self, latest: Catalog) -> None:
        """Take a new catalog, holding back each moved alias of a model that is in use."""
        earlier, self.catalog = self.catalog, latest
        if latest is not earlier:
            self._resolved.clear()
            in_use = self.cache.names()
            held_before, self._held_back = self._held_back, {}
            for name, listing in latest.models.items():
                before = earlier.models[name].aliases if name in earlier.models else {}
                if name in in_use or name in held_before:
                    if held := _to_hold_back({**before, **held_before.get(name, {})}, listing):
                        self._held_back[name] = held
                elif before != listing.aliases:
                    self._start_switch(name, preload=True)
            self.cache.keep_only(self._is_stored)
        for name in self._held_back:
            self._start_switch(name)

    def _start_switch(self, name: str, *, preload: bool = False) -> None:
        async def run() -> None:
            try:
                if preload:
                    await self._preload(name)
                # An alias may have moved during the preload, and `sync` waits on this one task.
                await self._switch(name)
            finally:
                del self._switches[name]

        if name not in self._switches:
            self._switches[name] = asyncio.create_task(run())

    async def _switch(self, name: str) -> None:
        """Move each held-back alias once it loads. After a failure, the next poll tries again."""
        latest = None
        while latest is not self.catalog:
            latest = self.catalog
            for alias in list(self._held_back.get(name, ())):
                route = latest.alias(name, alias)
                with suppress(TuttiError):
                    # A shadow never answers, so it does not hold the others up.
                    answering = route.model_copy(update={"shadow": None})
                    for key in _route_keys(latest, name, answering):
                        await self.cache.get(key)
                    if latest is self.catalog:
                        del self._held_back[name][alias]
                        self._resolved.clear()
        if not self._held_back.get(name):
            self._held_back.pop(name, None)

    async def _preload(self, name: str) -> None:
        """Load a model's live version ahead of its first request, if there is room."""
        if self.cache.nearly_empty:
            with suppress(TuttiError):
                number = self.catalog.route(name, LIVE).version
                await self.cache.get(_version_key(self.catalog, name, number))

    def _is_stored(self, key: VersionKey) -> bool:
        listing = self.catalog.models.get(key.name)
        return listing is not None and listing.artifacts.get(key.version) == key.digest

    def _companions(self, key: VersionKey) -> set[VersionKey]:
        """Return the versions that share an alias with `key`."""
        listing = self.catalog.models.get(key.name)
        routes = listing.aliases.values() if listing else ()
        shared = [route for route in routes if key.version in route.versions.values()]
        return {each for route in shared for each in _route_keys(self.catalog, key.name, route)}


def _version_key(catalog: Catalog, name: str, version: int) -> VersionKey:
    return VersionKey(name, version, catalog.digest(name, version))


def _route_keys(catalog: Catalog, name: str, route: AliasRoute) -> list[VersionKey]:
    return [
        _version_key(catalog, name, number) for number in dict.fromkeys(route.versions.values())
    ]


def _to_hold_back(serving: Mapping[str, AliasRoute], latest: CatalogEntry) -> dict[str, AliasRoute]:
    """Return the routes of aliases that have moved, less those with a deleted version."""
    return {
        alias: route
        for alias, route in serving.items()
        if latest.aliases.get(alias, route) != route
        and all(number in latest.artifacts for number in route.versions.values())
    }
