"""A least-recently-used cache of loaded versions, bounded in bytes.

Versions that share an alias never evict each other, or each request would reload one of them.
"""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

from tutti.errors import Code, TuttiError
from tutti.inference import predict
from tutti.model import artifact
from tutti.model.footprint import loaded_bytes
from tutti.model.model import Model
from tutti.services.container import Services
from tutti.serving.monitoring.drift import DriftBaseline, TrafficMeter
from tutti.serving.monitoring.prometheus import PrometheusMetrics

INLINE_MICROSECONDS = 1_000
"""The longest that one request may predict on the event loop."""
RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class VersionKey(NamedTuple):
    """Identifies a version. The artifact's digest tells apart models that reused a name."""

    name: str
    version: int
    digest: str


@dataclass(slots=True, eq=False)
class LoadedVersion:
    """A model in memory, with its size in bytes and its traffic since the last flush.

    `inline_rows` is the most rows that it may predict on the event loop.
    """

    key: VersionKey
    model: Model
    size: int
    inline_rows: int
    baseline: DriftBaseline
    used_at: float = field(default_factory=perf_counter)
    meter: TrafficMeter | None = None
    counts: "memoryview[float] | None" = None


class ModelCache:
    """Loads versions on threads, once however many requests wait.

    `companions` gives the versions that share an alias with one. `on_evict` is called after an
    eviction.
    """

    def __init__(
        self,
        services: Services,
        metrics: PrometheusMetrics,
        companions: Callable[[VersionKey], set[VersionKey]],
        on_evict: Callable[[], None],
    ) -> None:
        self._companions = companions
        self._blobs = services.blobs
        self._capacity = services.settings.model_cache_bytes
        self._metrics = metrics
        self._on_evict = on_evict
        self._loaded: dict[VersionKey, LoadedVersion] = {}
        self._loading: dict[VersionKey, asyncio.Future[LoadedVersion]] = {}
        self._loaders = ThreadPoolExecutor(2, "loader")

    def __contains__(self, key: VersionKey) -> bool:
        return key in self._loaded

    @property
    def size(self) -> int:
        """The loaded versions' estimated bytes."""
        return sum(loaded.size for loaded in self._loaded.values())

    @property
    def nearly_empty(self) -> bool:
        """Whether there is room to load a version that nobody has asked for yet."""
        return self.size < self._capacity / 16

    def names(self) -> set[str]:
        """Return the models that have a version loaded or loading."""
        return {key.name for key in [*self._loaded, *self._loading]}

    async def get(self, key: VersionKey) -> LoadedVersion:
        """Return a version, loading it if need be."""
        if key in self._loaded:
            return self._loaded[key]
        if key not in self._loading:
            loop = asyncio.get_running_loop()
            self._loading[key] = loop.run_in_executor(self._loaders, self._load, key)
            self._loading[key].add_done_callback(lambda future: self._on_loaded(key, future))
        try:
            return await asyncio.shield(self._loading[key])
        except TuttiError as error:
            raise TuttiError(*error.args) from None

    async def load_together(self, versions: Sequence[VersionKey]) -> None:
        """Load versions that must stay in memory together. A refusal evicts nothing."""
        loop = asyncio.get_running_loop()
        group: list[LoadedVersion] = []
        for key in versions:
            group.append(
                self._loaded.get(key) or await loop.run_in_executor(self._loaders, self._load, key)
            )
            # A version on its own is served whatever its size.
            if len(group) > 1 and (size := sum(each.size for each in group)) > self._capacity:
                numbers = " and ".join(str(each.key.version) for each in group)
                raise TuttiError(
                    Code.CONFLICT,
                    f"Versions {numbers} take {size:,} bytes in memory together, but the cache "
                    f"holds {self._capacity:,}. Leave out the canary or the shadow, or raise "
                    "TUTTI_MODEL_CACHE_BYTES.",
                )
        for loaded in group:
            self._insert(loaded, spared=versions)

    def keep_only(self, wanted: Callable[[VersionKey], bool]) -> None:
        """Drop the versions that are not `wanted`."""
        self._loaded = {key: each for key, each in self._loaded.items() if wanted(key)}
        self._metrics.set_cache_size(len(self._loaded), self.size)

    def _on_loaded(self, key: VersionKey, future: asyncio.Future[LoadedVersion]) -> None:
        if error := future.exception():
            where = {"model": key.name, "version": key.version}
            log.error("a version cannot be loaded", exc_info=error, extra=where)
            # The failure stands for a moment, so that a damaged file is not read for every request.
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self._loading.pop, key)
            return
        del self._loading[key]
        self._insert(future.result(), spared=self._companions(key))

    def _insert(self, new: LoadedVersion, spared: Collection[VersionKey]) -> None:
        self._loaded.setdefault(new.key, new)
        excess = self.size - self._capacity
        if excess > 0:
            others = self._loaded.keys() - {new.key, *spared}
            for key in sorted(others, key=self._last_used):
                if excess > 0:
                    excess -= self._loaded.pop(key).size
            self._on_evict()
        self._metrics.set_cache_size(len(self._loaded), self.size)

    def _last_used(self, key: VersionKey) -> float:
        """Return when a version or a companion was last used, so a rare canary stays loaded."""
        group = self._loaded.keys() & {key, *self._companions(key)}
        return max(self._loaded[each].used_at for each in group)

    def _load(self, key: VersionKey) -> LoadedVersion:
        data = self._blobs.read(key.digest)
        model = artifact.load(data)
        # Nodes and encoders lay out their fast forms on first use: let that be now.
        blank = {
            c.name: 1 if c.name == model.card.exposure else None for c in model.encoder.columns
        }
        with suppress(TuttiError):
            predict(model, model.encoder.encode_rows([blank])).to_document()
        size = loaded_bytes(model)
        inline_rows = int(INLINE_MICROSECONDS / max(model.card.latency_us, 1))
        return LoadedVersion(key, model, size, inline_rows, DriftBaseline(model))
