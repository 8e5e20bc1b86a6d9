"""Gather traffic in memory, and run shadows and store the counts in the background."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter, thread_time
from typing import NamedTuple

import numpy as np

from tutti.data.encoding import Encoded, Encoder
from tutti.errors import TuttiError
from tutti.inference import PredictionResult, predict
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.services.monitoring.traffic import TrafficCounts, TrafficService
from tutti.serving.cache import LoadedVersion, ModelCache, VersionKey
from tutti.serving.monitoring.drift import TrafficMeter
from tutti.serving.monitoring.prometheus import REQUESTS, ROWS, PrometheusMetrics

Encode = Callable[[Encoder], Encoded]

SHADOW_QUEUE_BYTES = 2**23
SHADOW_OVERHEAD_BYTES = 2**12
"""Requests that wait for a shadow hold `SHADOW_QUEUE_BYTES` at most. Past that it sees a sample."""
HISTOGRAMS_PER_SECOND = 200
"""A version's stored row grows with its columns, so a wide one is rewritten less often."""
SHADOW_SECONDS = 0.1
"""The processor time that one shadow may take in one flush."""


class ShadowRequest(NamedTuple):
    """An answered request, kept so that a shadow can predict the same rows."""

    encode: Encode
    result: PredictionResult
    version: int


class TrafficRecorder:
    """Collects each version's traffic between flushes."""

    def __init__(
        self, traffic: TrafficService, metrics: PrometheusMetrics, cache: ModelCache
    ) -> None:
        self._traffic = traffic
        self._metrics = metrics
        self._cache = cache
        self._metered: list[LoadedVersion] = []
        self._shadow_queues: defaultdict[VersionKey, deque[ShadowRequest]] = defaultdict(deque)
        self._queued_bytes = 0
        self._unsaved: defaultdict[VersionKey, TrafficCounts] = defaultdict(TrafficCounts)
        self._save_after: dict[VersionKey, float] = {}
        self._thread = ThreadPoolExecutor(1, "traffic")
        self._flush_lock = asyncio.Lock()

    def record(
        self, loaded: LoadedVersion, encoded: Encoded, decision: Decision, started: float
    ) -> None:
        """Count an answered request, which began at `started` by `perf_counter`."""
        loaded.used_at = now = perf_counter()
        meter, counts = loaded.meter, loaded.counts
        if meter is None or counts is None:
            meter = loaded.meter = TrafficMeter(loaded.baseline)
            counts = loaded.counts = self._metrics.version_counts(*loaded.key[:2])
            self._metered.append(loaded)
        meter.record(encoded, decision, now - started)
        counts[REQUESTS] += 1
        counts[ROWS] += len(encoded.x)

    def queue_shadow(
        self, shadow: VersionKey, encode: Encode, result: PredictionResult, version: int, size: int
    ) -> None:
        """Keep a request of `size` bytes for `shadow`, unless the queue is full."""
        if self._queued_bytes < SHADOW_QUEUE_BYTES:
            self._queued_bytes += size + SHADOW_OVERHEAD_BYTES
            self._shadow_queues[shadow].append(ShadowRequest(encode, result, version))

    async def flush(self, *, everything: bool = True) -> None:
        """Run the shadows and store the counts: `everything`, or only those that are due.

        What the database refuses waits for next time.
        """
        async with self._flush_lock:
            await self._run_shadows()
            metered, self._metered = self._metered, []
            meters = [(each.key, each.meter) for each in metered if each.meter is not None]
            for loaded in metered:
                loaded.meter = None
            if meters or self._unsaved:
                await asyncio.wrap_future(self._thread.submit(self._save, meters, everything))

    async def _run_shadows(self) -> None:
        waiting, self._shadow_queues = self._shadow_queues, defaultdict(deque)
        self._queued_bytes = 0
        for shadow, queue in waiting.items():
            try:
                loaded = await self._cache.get(shadow)
            except TuttiError:
                self._unsaved[shadow].failed.update(queued.version for queued in queue)
                continue
            loaded.used_at = perf_counter()
            work = self._thread.submit(_compare, loaded.model, queue, self._unsaved[shadow])
            await asyncio.wrap_future(work)

    def _save(self, meters: list[tuple[VersionKey, TrafficMeter]], everything: bool) -> None:
        for key, meter in meters:
            self._unsaved[key] += meter.counts()
        now = perf_counter()
        self._save_after = {key: at for key, at in self._save_after.items() if at > now}
        for key, counts in list(self._unsaved.items()):
            if key in self._save_after and not everything:
                continue
            try:
                self._traffic.add(key.name, key.version, counts)
            except TuttiError:
                return
            del self._unsaved[key]
            if counts.spread is not None:
                self._save_after[key] = now + len(counts.spread.columns) / HISTOGRAMS_PER_SECOND


def _compare(shadow: Model, queue: deque[ShadowRequest], counts: TrafficCounts) -> None:
    """Predict queued requests with the shadow, and count where it disagrees."""
    until = thread_time() + SHADOW_SECONDS
    while queue and thread_time() < until:
        encode, result, version = queue.popleft()
        try:
            served, shadowed = (
                result.predictions,
                predict(shadow, encode(shadow.encoder)).predictions,
            )
        except TuttiError:
            counts.failed[version] += 1
            continue
        counts.compared[version] += len(served)
        counts.differed[version] += sum(a != b for a, b in zip(served, shadowed, strict=True))
        if served and shadow.card.task == result.model.card.task == "regression":
            difference = np.abs(np.subtract(served, shadowed))
            counts.gaps[version] = (
                counts.gaps.get(version, 0) + difference[np.isfinite(difference)].sum()
            )
