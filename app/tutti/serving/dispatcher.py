"""Where predictions run: on the event loop when that is quickest, otherwise on threads."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import TypeVar

from tutti.api.compression import inflate
from tutti.api.messages import RawRequest
from tutti.cpus import available_cpus
from tutti.data.encoding import Encoded, Encoder
from tutti.errors import Code, TuttiError
from tutti.inference import DEFAULT_OPTIONS, PredictionResult, PredictOptions, budget, predict
from tutti.inference.prediction import require_ensemble
from tutti.model.model import Model
from tutti.services import Services
from tutti.serving.memory import SMALL_BODY_BYTES
from tutti.serving.monitoring.prometheus import PrometheusMetrics
from tutti.serving.monitoring.traffic import Encode, TrafficRecorder
from tutti.serving.registry import ModelRegistry, ResolvedVersion
from tutti.serving.thread_pool import FairThreadPool

T = TypeVar("T")

BULK_BYTES = 2**20
BULK_ROWS = 4096


class Dispatcher:
    def __init__(self, services: Services, metrics: PrometheusMetrics) -> None:
        self.services = services
        self.limits = services.settings
        self.registry = ModelRegistry(services, metrics)
        self.recorder = TrafficRecorder(services.traffic, metrics, self.registry.cache)
        self.resolve = self.registry.resolve
        self.ready = False
        """Whether the kernels are compiled, so that calling one cannot stall the event loop."""
        self._threads = threads = services.settings.threads or available_cpus()
        # Two lanes, so that a few rows for a slow model never queue behind a large batch.
        self._brief = FairThreadPool("brief", threads + 1)
        self._bulk = FairThreadPool("bulk", max(2, threads))

    async def inflate(
        self, call: RawRequest, served: ResolvedVersion, body: bytes, coding: bytes
    ) -> bytes:
        """Decompress a body. From here on it is limited and counted as if it had come plain."""
        limit = min(self.limits.max_request_bytes, self.limits.max_inflated_bytes)
        lane = self._bulk if len(body) > BULK_BYTES else self._brief
        return await lane.run(call, served.name, partial(inflate, body, coding, limit))

    async def answer(
        self,
        call: RawRequest,
        served: ResolvedVersion,
        encode: Encode,
        render: Callable[[PredictionResult], T],
        *,
        size: int,
        options: PredictOptions = DEFAULT_OPTIONS,
    ) -> T:
        """`size` is the body's length in bytes, or a generous guess where it may inflate."""
        started = perf_counter()
        model = served.model
        encoded = encode(model.encoder) if size <= SMALL_BODY_BYTES else None
        if (
            encoded is not None
            and len(encoded.x) <= served.loaded.inline_rows
            and self.ready
            and not (options.explain or options.members)
        ):
            answer = predict(model, encoded, options)
            rendered = render(answer)
        else:

            def work(encoded: Encoded | None) -> tuple[Encoded, PredictionResult, T]:
                encoded = encode(model.encoder) if encoded is None else encoded
                self._check_response(model, len(encoded.x), options)
                budget.reserve(encoded.x.nbytes)
                answer = self._score(call, model, encoded, options)
                budget.checkpoint()
                return encoded, answer, render(answer)

            lane = self._bulk if size > BULK_BYTES or options.explain else self._brief
            encoded, answer, rendered = await lane.run(call, served.name, partial(work, encoded))
        self.recorder.record(served.loaded, encoded, started)
        if served.shadow is not None and options.combine is None and options.threshold is None:
            self.recorder.queue_shadow(served.shadow, encode, answer, served.version, size)
        return rendered

    def check_rows(self, encoder: Encoder, rows: int) -> None:
        """Refuse a request before its matrix is made."""
        limits = self.limits
        if rows > limits.max_request_rows:
            raise _too_many(rows, limits.max_request_rows, "TUTTI_MAX_REQUEST_ROWS")
        if rows > 1 and rows * (row_bytes := 8 * len(encoder.features)) > limits.max_inflated_bytes:
            most = limits.max_inflated_bytes // row_bytes
            raise _too_many(rows, most, "TUTTI_MAX_INFLATED_BYTES")

    def check_cells(self, rows: int, width: int) -> None:
        """Refuse a reply before its cells are made."""
        if rows * width > (most := self.limits.max_response_cells):
            raise _too_many(rows, most // width, "TUTTI_MAX_RESPONSE_CELLS")

    def _score(
        self, call: RawRequest, model: Model, encoded: Encoded, options: PredictOptions
    ) -> PredictionResult:
        """Long work gets threads of its own, so that it never queues behind another request's."""
        if len(encoded.x) <= min(BULK_ROWS, budget.slice_rows(model.card.latency_us)):
            return predict(model, encoded, options)
        with ThreadPoolExecutor(self._threads, "slices", partial(_start_slicing, call)) as pool:
            return predict(model, encoded, options, pool)

    def _check_response(self, model: Model, rows: int, options: PredictOptions) -> None:
        cells = 1 + len(model.card.classes or ())
        if options.members:
            cells += len(require_ensemble(model).member_names)
        self.check_cells(rows, cells)


def _too_many(rows: int, most: int, setting: str) -> TuttiError:
    return TuttiError(
        Code.TOO_LARGE,
        f"The request has {rows:,} rows, but at most {most:,} are scored at once. "
        f"Send fewer, score them as a batch (POST /v1/batches), or raise {setting}.",
    )


def _start_slicing(call: RawRequest) -> None:
    """Let one-row requests go ahead of a batch. Only Linux gives a thread a priority of its own."""
    budget.current.set(call)
    if sys.platform == "linux":
        os.nice(10)
