"""Run predictions: on the event loop when that is quickest, otherwise on threads."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import TypeVar

from tutti.cpus import available_cpus
from tutti.data.encoding import Encoded, Encoder
from tutti.errors import Code, TuttiError
from tutti.inference import DEFAULT_OPTIONS, PredictionResult, PredictOptions, budget, predict
from tutti.inference.prediction import require_ensemble
from tutti.model.model import Model
from tutti.services.container import Services
from tutti.serving import micro_batches
from tutti.serving.memory import SMALL_BODY_BYTES
from tutti.serving.monitoring.log_rows import ReadRows
from tutti.serving.monitoring.prediction_log import PredictionLogger
from tutti.serving.monitoring.prometheus import PrometheusMetrics
from tutti.serving.monitoring.traffic import Encode, TrafficRecorder
from tutti.serving.registry import ModelRegistry, ResolvedVersion
from tutti.serving.request import RequestContext
from tutti.serving.thread_pool import FairThreadPool

T = TypeVar("T")

BULK_BYTES = 2**20
BULK_ROWS = 4096


class Dispatcher:
    """The one prediction path, which every protocol calls."""

    def __init__(self, services: Services, metrics: PrometheusMetrics) -> None:
        self.services = services
        self.limits = services.settings
        self.registry = ModelRegistry(services, metrics)
        self.recorder = TrafficRecorder(services.traffic, metrics, self.registry.cache)
        self.logger = PredictionLogger(services, self.registry.cache)
        self.resolve = self.registry.resolve
        self.ready = False
        """Whether the kernels are compiled, so that calling one cannot stall the event loop."""
        self._batcher = micro_batches.MicroBatcher()
        self._threads = threads = services.settings.threads or available_cpus()
        # Two pools, so that a few rows for a slow model never queue behind a large batch.
        self._small = FairThreadPool("small", threads + 1)
        self._bulk = FairThreadPool("bulk", max(2, threads))

    async def offload(
        self, request: RequestContext, model: str, work: Callable[[], T], *, size: int
    ) -> T:
        """Run `work` for a body of `size` bytes on a thread, and return its result."""
        return await (self._bulk if size > BULK_BYTES else self._small).run(request, model, work)

    async def predict(
        self,
        request: RequestContext,
        resolved: ResolvedVersion,
        encode: Encode,
        render: Callable[[PredictionResult], T],
        *,
        rows: ReadRows,
        size: int,
        inline: bool = True,
        options: PredictOptions = DEFAULT_OPTIONS,
    ) -> T:
        """Encode a request, predict, record the traffic, and return the rendered result.

        `rows` gives the rows as they were sent, for a log. `size` is the body's length in bytes.
        A small request runs on the event loop, unless `inline` is false because `encode` or
        `render` may be slow whatever the size.
        """
        started = perf_counter()
        model = resolved.model
        overridden = options.combine is not None or options.threshold is not None
        encoded = encode(model.encoder) if inline and size <= SMALL_BODY_BYTES else None
        if (
            encoded is not None
            and len(encoded.x) <= resolved.loaded.inline_rows
            and self.ready
            and not (options.explain or options.members)
        ):
            few = len(encoded.x) <= micro_batches.MAX_ROWS
            batched = few and request.may_batch and not overridden
            decision = await self._batcher.decide(model, encoded.x) if batched else None
            result = predict(model, encoded, options, decision=decision)
            rendered = render(result)
        else:

            def work(encoded: Encoded | None) -> tuple[Encoded, PredictionResult, T]:
                encoded = encode(model.encoder) if encoded is None else encoded
                self._check_response(model, len(encoded.x), options)
                budget.reserve(encoded.x.nbytes)
                result = self._predict_in_slices(request, model, encoded, options)
                budget.checkpoint()
                return encoded, result, render(result)

            threads = self._bulk if size > BULK_BYTES or options.explain else self._small
            encoded, result, rendered = await threads.run(
                request, resolved.name, partial(work, encoded)
            )
        if not options.monitor:
            return rendered
        self.recorder.record(resolved.loaded, encoded, result.decision, started)
        if overridden:
            resolved = resolved._replace(shadow=None)  # It would answer under other rules.
        if resolved.log is not None:
            held = size + encoded.x.nbytes
            self.logger.queue(
                resolved.log, resolved, rows, encode, result, held, inline, overridden
            )
        if resolved.shadow is not None:
            size += encoded.x.nbytes
            self.recorder.queue_shadow(resolved.shadow, encode, result, resolved.version, size)
        return rendered

    def check_rows(self, encoder: Encoder, rows: int) -> None:
        """Refuse a request with too many rows, before its feature matrix is made."""
        limits = self.limits
        if rows > limits.max_request_rows:
            raise _too_many(rows, limits.max_request_rows, "TUTTI_MAX_REQUEST_ROWS")
        if rows > 1 and rows * (row_bytes := 8 * len(encoder.features)) > limits.max_inflated_bytes:
            most = limits.max_inflated_bytes // row_bytes
            raise _too_many(rows, most, "TUTTI_MAX_INFLATED_BYTES")

    def check_cells(self, rows: int, width: int) -> None:
        """Refuse a response with too many cells, before they are made."""
        if rows * width > (most := self.limits.max_response_cells):
            raise _too_many(rows, most // width, "TUTTI_MAX_RESPONSE_CELLS")

    def _predict_in_slices(
        self, request: RequestContext, model: Model, encoded: Encoded, options: PredictOptions
    ) -> PredictionResult:
        """Predict. Long work gets threads of its own, so it never queues behind another's."""
        if len(encoded.x) <= min(BULK_ROWS, budget.slice_rows(model.card.latency_us)):
            return predict(model, encoded, options)
        with ThreadPoolExecutor(
            self._threads, "slices", partial(_init_slice_thread, request)
        ) as pool:
            return predict(model, encoded, options, pool)

    def _check_response(self, model: Model, rows: int, options: PredictOptions) -> None:
        cells = 1 + len(model.card.classes or ())
        if options.members:
            cells += len(require_ensemble(model).member_names)
        self.check_cells(rows, cells)


def _too_many(rows: int, most: int, setting: str) -> TuttiError:
    return TuttiError(
        Code.TOO_LARGE,
        f"The request has {rows:,} rows, but at most {most:,} are predicted at once. "
        f"Send fewer, run them as a batch (POST /v1/batches), or raise {setting}.",
    )


def _init_slice_thread(request: RequestContext) -> None:
    """Set a thread's budget, and lower its priority so that one-row requests go first.

    Only Linux gives a thread a priority of its own.
    """
    budget.current.set(request)
    if sys.platform == "linux":
        os.nice(10)
