"""Queue answered requests in memory, and write them to their models' logs in the background."""

import asyncio
import logging
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import time

import polars as pl

from tutti.errors import TuttiError
from tutti.inference import PredictionResult
from tutti.services.container import Services
from tutti.services.monitoring.prediction_log import Log
from tutti.serving.cache import ModelCache, VersionKey
from tutti.serving.memory import SMALL_BODY_BYTES
from tutti.serving.monitoring.log_rows import (
    Answered,
    ReadRows,
    Serialized,
    row_counts,
    serialize,
    served_rows,
    shadow_rows,
)
from tutti.serving.monitoring.traffic import Encode
from tutti.serving.registry import ResolvedVersion

QUEUE_BYTES = 2**27
OVERHEAD_BYTES = 2**11
"""Requests that wait hold `QUEUE_BYTES` at most, and so do rows that the store has refused."""

logger = logging.getLogger(__name__)

QueueKey = tuple[str, int, VersionKey | None, bool]


class PredictionLogger:
    """Writes logs without ever making a request wait. What it cannot keep, it counts."""

    def __init__(self, services: Services, cache: ModelCache) -> None:
        self._services = services
        self._cache = cache
        self._queues: dict[QueueKey, tuple[Log, ResolvedVersion, list[Answered]]] = {}
        self._queued_bytes = 0
        self._unsaved: list[tuple[Log, int, pl.DataFrame]] = []
        self._dropped: Counter[Log] = Counter()
        self._thread = ThreadPoolExecutor(1, "prediction-log")
        self._flush_lock = asyncio.Lock()

    def queue(
        self,
        log: Log,
        resolved: ResolvedVersion,
        rows: ReadRows,
        encode: Encode,
        result: PredictionResult,
        size: int,
        inline: bool,
        overridden: bool = False,
    ) -> None:
        """Keep an answered request of `size` bytes, unless the queue has no room for it.

        `inline` says that a small request's rows are quick enough to read on the event loop.
        `overridden` says that it was answered under its own threshold or rule.
        """
        outputs, labels = result.decision
        queued_bytes = self._queued_bytes + size + OVERHEAD_BYTES
        if queued_bytes > QUEUE_BYTES:
            self._dropped[log] += len(labels)
            return
        self._queued_bytes = queued_bytes
        key = log.id, resolved.version, resolved.shadow, overridden
        waiting = self._queues.get(key) or self._queues.setdefault(key, (log, resolved, []))
        # One row costs less to serialise now than its objects would cost the garbage collector.
        sent: Serialized | ReadRows = rows
        if inline and len(labels) == 1 and size <= SMALL_BODY_BYTES:
            try:
                sent = serialize(rows(), log.id_column)
            except Exception:
                self._drop_after_failure(log, 1)
                return
        for_shadow = None if resolved.shadow is None else encode
        waiting[2].append((time(), sent, for_shadow, outputs, labels, result.quantiles))

    async def flush(self) -> None:
        """Store what is queued. What the store or the database refuses waits for next time."""
        async with self._flush_lock:
            queues, self._queues, self._queued_bytes = self._queues, {}, 0
            for (*_, overridden), (log, resolved, requests) in queues.items():
                await self._prepare(log, resolved, requests, overridden)
            if self._unsaved or self._dropped:
                dropped, self._dropped = self._dropped, Counter()
                await asyncio.wrap_future(self._thread.submit(self._save, dropped))
                self._dropped.update(dropped)

    async def tidy(self) -> None:
        """Compact every log and update its errors, and drop cached copies of erased files."""
        await asyncio.to_thread(self._tidy)

    async def _prepare(
        self, log: Log, resolved: ResolvedVersion, requests: list[Answered], overridden: bool
    ) -> None:
        """Turn requests into rows, those of the version that answered and those of its shadow."""
        rows = sum(row_counts(requests))
        if not rows:
            return
        try:
            work = self._thread.submit(
                served_rows, resolved.model, resolved.version, requests, log.id_column, overridden
            )
            served = await asyncio.wrap_future(work)
        except Exception:
            self._drop_after_failure(log, rows)
            return
        self._keep(log, resolved.version, served)
        if (shadow := resolved.shadow) is not None:
            try:
                model = (await self._cache.get(shadow)).model
                work = self._thread.submit(shadow_rows, model, shadow.version, requests, served)
                self._keep(log, shadow.version, await asyncio.wrap_future(work))
            except Exception:
                self._drop_after_failure(log, rows)

    def _drop_after_failure(self, log: Log, rows: int) -> None:
        logger.exception("requests could not be logged")
        self._dropped[log] += rows

    def _keep(self, log: Log, version: int, rows: pl.DataFrame) -> None:
        if sum(frame.estimated_size() for *_, frame in self._unsaved) > QUEUE_BYTES:
            self._dropped[log] += rows.height
        elif rows.height:
            self._unsaved.append((log, version, rows))

    def _save(self, dropped: Counter[Log]) -> None:
        """Store counts and rows, and take from `dropped` and `_unsaved` those that are stored."""
        logs = self._services.logs
        try:
            for log in list(dropped):
                logs.count_dropped(log, dropped[log])
                del dropped[log]
            while self._unsaved:
                logs.append(*self._unsaved[0])
                del self._unsaved[0]
        except (TuttiError, OSError, pl.exceptions.PolarsError):
            logger.warning("the prediction log waits for the store or the database")

    def _tidy(self) -> None:
        services = self._services
        with suppress(TuttiError):  # An outage is reported by the catalog's poll.
            services.blobs.trim_cache()
            for entry in services.catalog.current().models.values():
                if entry.log is not None:
                    self._tidy_log(entry.log)

    def _tidy_log(self, log: Log) -> None:
        try:
            self._services.log_compactor.compact(log)
            self._services.outcomes.update_errors(log)
        except TuttiError as error:
            logger.warning("a prediction log was not tidied", extra={"code": error.code.slug})
