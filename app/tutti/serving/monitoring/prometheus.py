"""Prometheus metrics. Labels are route templates and stored names, never what a client typed."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from tutti.schemas.jobs import JobStatus
from tutti.serving.monitoring.shared_counters import Labels, SharedCounters

BOUNDS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
SECONDS = len(BOUNDS) + 1
"""A route's row holds a count for each bucket, then the sum of the durations."""
REQUESTS, ROWS = 0, 1
"""A version's row."""
METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})


class PrometheusMetrics:
    """Writes this process's metrics, and reports those of all API processes."""

    def __init__(self, counters: SharedCounters) -> None:
        self._counters = counters
        self._routes: dict[tuple[str, str, int], memoryview[float]] = {}

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        """Add a request to its route's duration histogram."""
        counts = self._routes.get((method, route, status))
        if counts is None:
            method = method if method in METHODS else "other"
            counts = self._counters.row(("route", method, route, str(status)))
            self._routes[method, route, status] = counts
        counts[bisect_left(BOUNDS, seconds)] += 1
        counts[SECONDS] += seconds

    def version_counts(self, name: str, version: int) -> "memoryview[float]":
        """Return a version's counters, indexed by `REQUESTS` and `ROWS`.

        Versions keep coming, so past a point they share one series and leave room for routes.
        """
        labels: Labels = ("version", name, str(version))
        if self._counters.half_full and labels not in self._counters:
            labels = ("version", "_other", "0")
        return self._counters.row(labels)

    def set_cache_size(self, versions: int, size: int) -> None:
        """Set the gauges of loaded versions and their bytes."""
        counts = self._counters.row(("cache",))
        counts[0], counts[1] = versions, size

    def exposition(
        self, jobs: Mapping[JobStatus, int] | None, stored: Sequence[Metric] = ()
    ) -> bytes:
        """Return Prometheus's text format, with the metrics that are `stored` in the database.

        `jobs` is None while the database is unreachable.
        """
        registry = CollectorRegistry()
        registry.register(_Snapshot(self._counters.totals(), jobs, stored))
        return generate_latest(registry)


class _Snapshot(Collector):
    def __init__(
        self,
        totals: dict[Labels, list[float]],
        jobs: Mapping[JobStatus, int] | None,
        stored: Sequence[Metric],
    ) -> None:
        self._totals = totals
        self._jobs = jobs
        self._stored = stored

    def collect(self) -> Iterator[Metric]:
        yield from self._routes()
        yield from self._versions()
        versions, size, *_ = self._totals.get(("cache",), [0, 0])
        yield GaugeMetricFamily("tutti_loaded_versions", "Versions in memory.", value=versions)
        yield GaugeMetricFamily("tutti_loaded_bytes", "Their estimated size.", value=size)
        up = self._jobs is not None
        yield GaugeMetricFamily("tutti_database_up", "Whether the database answers.", value=up)
        jobs = GaugeMetricFamily("tutti_jobs", "Jobs, by status.", labels=["status"])
        for status, count in (self._jobs or {}).items():
            jobs.add_metric([status], count)
        yield jobs
        yield from self._stored

    def _routes(self) -> Iterator[Metric]:
        names = ["method", "route", "status"]
        requests = CounterMetricFamily("tutti_requests", "HTTP requests answered.", labels=names)
        durations = HistogramMetricFamily(
            "tutti_request_duration_seconds",
            "From a request's headers to its response.",
            labels=names,
        )
        for labels, counts in self._of("route"):
            so_far = list(accumulate(counts[:SECONDS]))
            requests.add_metric(labels, so_far[-1])
            buckets = zip([*(str(float(bound)) for bound in BOUNDS), "+Inf"], so_far, strict=True)
            durations.add_metric(labels, list(buckets), counts[SECONDS])
        yield from (requests, durations)

    def _versions(self) -> Iterator[Metric]:
        for name, meaning, cell in (
            ("tutti_prediction_requests", "Prediction requests answered.", REQUESTS),
            ("tutti_predicted_rows", "Rows predicted.", ROWS),
        ):
            family = CounterMetricFamily(name, meaning, labels=["model", "version"])
            for labels, counts in self._of("version"):
                family.add_metric(labels, counts[cell])
            yield family

    def _of(self, family: str) -> Iterator[tuple[Labels, list[float]]]:
        return ((key[1:], counts) for key, counts in self._totals.items() if key[0] == family)
