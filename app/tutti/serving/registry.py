"""Which version answers to which name, and the versions held in memory.

All state here belongs to the event loop; only the reading of the database and the store leaves it.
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
from tutti.services import Services
from tutti.services.catalog import Catalog, CatalogEntry
from tutti.serving.cache import LoadedVersion, ModelCache, VersionKey
from tutti.serving.monitoring.prometheus import PrometheusMetrics

SYNC_TIMEOUT_SECONDS = 2.0
"""How long a request waits for the database before it makes do with what is already known."""
STALE_SECONDS = 5.0
MAX_RESOLVED = 10_000

log = logging.getLogger(__name__)


class ResolvedVersion(NamedTuple):
    """The version that answers a request, and the one that shadows it."""

    name: str
    version: int
    model: Model
    loaded: LoadedVersion
    shadow: VersionKey | None


class ModelRegistry:
    def __init__(self, services: Services, metrics: PrometheusMetrics) -> None:
        self._services = services
        self.directory = services.catalog.current()
        self._picks: dict[tuple[str, str | None], ResolvedVersion] = {}
        self.cache = ModelCache(services, metrics, self._companions, on_drop=self._picks.clear)
        self._held_back: dict[str, dict[str, AliasRoute]] = {}
        """By model: the old routes of moved aliases, which serve until the new ones are loaded."""
        self._switches: dict[str, asyncio.Task[None]] = {}
        self._poller = ThreadPoolExecutor(1, "directory")
        self._turn = asyncio.Lock()
        self._polls = 0
        self._fault: TuttiError | None = None
        self._heard_at = monotonic()

    @property
    def connected(self) -> bool:
        """Whether the database has answered lately."""
        return self._fault is None and monotonic() - self._heard_at < STALE_SECONDS

    async def resolve(self, name: str, version: str | None) -> ResolvedVersion:
        """`version` is a number or an alias; None is the live one."""
        return self._picks.get((name, version)) or await self._pick(name, version)

    async def load(self, name: str, route: AliasRoute) -> None:
        """Load the versions of a route that an alias is about to take, or raise `TuttiError`."""
        directory = await asyncio.to_thread(self._services.catalog.current)
        await self.cache.load_together(_route_keys(directory, name, route))

    async def sync(self, name: str | None = None) -> None:
        """Catch up with what is stored, so that what a client was just told holds here."""
        await asyncio.wait([asyncio.create_task(self.poll())], timeout=SYNC_TIMEOUT_SECONDS)
        if name in self._held_back and name in self._switches:
            await asyncio.shield(self._switches[name])

    async def poll(self) -> None:
        """Requests that ask together share one reading, begun after they asked."""
        asked_at = self._polls
        async with self._turn:
            if self._polls > asked_at:
                return
            self._polls += 1
            loop = asyncio.get_running_loop()
            try:
                latest = await loop.run_in_executor(self._poller, self._services.catalog.current)
            except TuttiError as error:
                if self._fault is None:
                    log.warning("serving from memory", extra={"code": error.code.slug})
                self._fault = error
            else:
                self._fault, self._heard_at = None, monotonic()
                self._adopt(latest)

    async def preload(self) -> None:
        for name in list(self.directory.models):
            await self._preload(name)

    async def _pick(self, name: str, version: str | None) -> ResolvedVersion:
        try:
            route = self._route(name, version)
        except TuttiError:
            await self.sync()
            try:
                route = self._route(name, version)
            except TuttiError as absent:
                raise absent if self._fault is None else TuttiError(*self._fault.args) from None
        directory, canary = self.directory, route.canary
        number = canary.version if canary and random.random() < canary.share else route.version
        stored = _version_key(directory, name, number)
        loaded = await self.cache.get(stored)
        shadow = None if route.shadow is None else _version_key(directory, name, route.shadow)
        served = ResolvedVersion(name, number, loaded.model, loaded, shadow)
        current = directory is self.directory and route == self._route(name, version)
        if current and canary is None and stored in self.cache and len(self._picks) < MAX_RESOLVED:
            self._picks[name, version] = served
        return served

    def _route(self, name: str, version: str | None) -> AliasRoute:
        route = self.directory.route(name, version)
        return self._held_back.get(name, {}).get(version or LIVE, route)

    def _adopt(self, latest: Catalog) -> None:
        earlier, self.directory = self.directory, latest
        if latest is not earlier:
            self._picks.clear()
            in_use = self.cache.names()
            held_before, self._held_back = self._held_back, {}
            for name, listing in latest.models.items():
                before = earlier.models[name].aliases if name in earlier.models else {}
                if name in in_use or name in held_before:
                    if held := _to_hold_back({**before, **held_before.get(name, {})}, listing):
                        self._held_back[name] = held
                elif before != listing.aliases:
                    self._start(name, preload=True)
            self.cache.keep_only(self._is_stored)
        for name in self._held_back:
            self._start(name)

    def _start(self, name: str, *, preload: bool = False) -> None:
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
        while latest is not self.directory:
            latest = self.directory
            for alias in list(self._held_back.get(name, ())):
                route = latest.alias(name, alias)
                with suppress(TuttiError):
                    # A shadow never answers, so it does not hold the others up.
                    for stored in _route_keys(
                        latest, name, route.model_copy(update={"shadow": None})
                    ):
                        await self.cache.get(stored)
                    if latest is self.directory:
                        del self._held_back[name][alias]
                        self._picks.clear()
        if not self._held_back.get(name):
            self._held_back.pop(name, None)

    async def _preload(self, name: str) -> None:
        """Spare the first request the wait, where that pushes nothing out of memory."""
        if self.cache.nearly_empty:
            with suppress(TuttiError):
                number = self.directory.route(name, LIVE).version
                await self.cache.get(_version_key(self.directory, name, number))

    def _is_stored(self, stored: VersionKey) -> bool:
        listing = self.directory.models.get(stored.name)
        return listing is not None and listing.artifacts.get(stored.version) == stored.digest

    def _companions(self, stored: VersionKey) -> set[VersionKey]:
        """Return the versions that share an alias with `stored`."""
        listing = self.directory.models.get(stored.name)
        routes = listing.aliases.values() if listing else ()
        shared = [route for route in routes if stored.version in route.versions.values()]
        return {
            each for route in shared for each in _route_keys(self.directory, stored.name, route)
        }


def _version_key(directory: Catalog, name: str, version: int) -> VersionKey:
    return VersionKey(name, version, directory.digest(name, version))


def _route_keys(directory: Catalog, name: str, route: AliasRoute) -> list[VersionKey]:
    return [
        _version_key(directory, name, number) for number in dict.fromkeys(route.versions.values())
    ]


def _to_hold_back(serving: Mapping[str, AliasRoute], latest: CatalogEntry) -> dict[str, AliasRoute]:
    """Return the routes of aliases that have moved, less those with a deleted version."""
    return {
        alias: route
        for alias, route in serving.items()
        if latest.aliases.get(alias, route) != route
        and all(number in latest.artifacts for number in route.versions.values())
    }
