"""Traffic and shadow comparisons: gathered in memory, worked out and stored in the background."""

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
from tutti.services.traffic import TrafficCounts, TrafficService
from tutti.serving.cache import LoadedVersion, ModelCache, VersionKey
from tutti.serving.monitoring.drift import TrafficMeter
from tutti.serving.monitoring.prometheus import REQUESTS, ROWS, PrometheusMetrics

Encode = Callable[[Encoder], Encoded]

SHADOW_QUEUE_BYTES = 2**23
SHADOW_OVERHEAD_BYTES = 2**12
"""Requests that wait for a shadow hold `SHADOW_QUEUE_BYTES` at most. Past that it sees a sample."""
SHADOW_SECONDS = 0.1
"""The processor time that one shadow may take in one flush."""


class ShadowRequest(NamedTuple):
    """An answered request, kept so that a shadow can be asked the same."""

    encode: Encode
    answer: PredictionResult
    version: int


class TrafficRecorder:
    def __init__(
        self, traffic: TrafficService, metrics: PrometheusMetrics, cache: ModelCache
    ) -> None:
        self._traffic = traffic
        self._metrics = metrics
        self._cache = cache
        self._metered: list[LoadedVersion] = []
        self._echoes: defaultdict[VersionKey, deque[ShadowRequest]] = defaultdict(deque)
        self._echo_bytes = 0
        self._unsaved: defaultdict[VersionKey, TrafficCounts] = defaultdict(TrafficCounts)
        self._thread = ThreadPoolExecutor(1, "traffic")
        self._turn = asyncio.Lock()

    def record(self, loaded: LoadedVersion, encoded: Encoded, started: float) -> None:
        loaded.used_at = now = perf_counter()
        meter, counts = loaded.meter, loaded.counts
        if meter is None or counts is None:
            meter = loaded.meter = TrafficMeter(loaded.baseline)
            counts = loaded.counts = self._metrics.version_counts(*loaded.key[:2])
            self._metered.append(loaded)
        meter.record(encoded, now - started)
        counts[REQUESTS] += 1
        counts[ROWS] += len(encoded.x)

    def queue_shadow(
        self, shadow: VersionKey, encode: Encode, answer: PredictionResult, version: int, size: int
    ) -> None:
        if self._echo_bytes < SHADOW_QUEUE_BYTES:
            self._echo_bytes += size + SHADOW_OVERHEAD_BYTES
            self._echoes[shadow].append(ShadowRequest(encode, answer, version))

    async def flush(self) -> None:
        """What the database cannot take now is kept for the next time."""
        async with self._turn:
            await self._ask_shadows()
            metered, self._metered = self._metered, []
            meters = [(each.key, each.meter) for each in metered if each.meter is not None]
            for loaded in metered:
                loaded.meter = None
            if meters or self._unsaved:
                await asyncio.wrap_future(self._thread.submit(self._save, meters))

    async def _ask_shadows(self) -> None:
        waiting, self._echoes = self._echoes, defaultdict(deque)
        self._echo_bytes = 0
        for shadow, echoes in waiting.items():
            try:
                loaded = await self._cache.get(shadow)
            except TuttiError:
                self._unsaved[shadow].failed.update(echo.version for echo in echoes)
                continue
            loaded.used_at = perf_counter()
            work = self._thread.submit(_compare, loaded.model, echoes, self._unsaved[shadow])
            await asyncio.wrap_future(work)

    def _save(self, meters: list[tuple[VersionKey, TrafficMeter]]) -> None:
        for stored, meter in meters:
            self._unsaved[stored] += meter.figures()
        for stored, figures in list(self._unsaved.items()):
            try:
                self._traffic.add(stored.name, stored.version, figures)
            except TuttiError:
                return
            del self._unsaved[stored]


def _compare(shadow: Model, echoes: deque[ShadowRequest], figures: TrafficCounts) -> None:
    until = thread_time() + SHADOW_SECONDS
    while echoes and thread_time() < until:
        encode, answer, version = echoes.popleft()
        try:
            given, echoed = answer.predictions, predict(shadow, encode(shadow.encoder)).predictions
        except TuttiError:
            figures.failed[version] += 1
            continue
        figures.compared[version] += len(given)
        figures.differed[version] += sum(a != b for a, b in zip(given, echoed, strict=True))
        if given and shadow.card.task == answer.model.card.task == "regression":
            gap = np.abs(np.subtract(given, echoed))
            figures.gaps[version] = figures.gaps.get(version, 0) + gap[np.isfinite(gap)].sum()
