"""Traffic and drift: every API process adds its counts to one row for each version and hour."""

import operator
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from tutti.schemas.traffic import (
    ColumnTraffic,
    DriftReport,
    Latency,
    ModelTraffic,
    ShadowTraffic,
    VersionTraffic,
)
from tutti.services.monitoring.drift import Drift, FeatureHistograms, clearest
from tutti.storage.db.database import Database

KEPT_HOURS = 7 * 24
BUCKETS_PER_DOUBLING = 8
"""Durations are counted in buckets 9% wide: bucket k holds those near 2 ** (k / 8) seconds."""


class TrafficCounts(BaseModel):
    """A version's traffic, as counts only, so that those of any processes and hours add up."""

    requests: int = 0
    rows: int = 0
    seconds: float = 0.0
    durations: Counter[int] = Field(default_factory=Counter)
    unseen: Counter[str] = Field(default_factory=Counter)
    far: Counter[str] = Field(default_factory=Counter)
    """By column: the rows far outside the training range."""
    spread: FeatureHistograms | None = None
    predictions: FeatureHistograms | None = None
    # As a shadow, by the version that answered:
    compared: Counter[int] = Field(default_factory=Counter)
    differed: Counter[int] = Field(default_factory=Counter)
    failed: Counter[int] = Field(default_factory=Counter)
    gaps: dict[int, float] = Field(default_factory=dict)
    """For regression: the sum of absolute differences. These field names are stored."""

    def __add__(self, other: "TrafficCounts") -> "TrafficCounts":
        return TrafficCounts(
            requests=self.requests + other.requests,
            rows=self.rows + other.rows,
            seconds=self.seconds + other.seconds,
            durations=self.durations + other.durations,
            unseen=self.unseen + other.unseen,
            far=self.far + other.far,
            spread=_merged(self.spread, other.spread),
            predictions=_merged(self.predictions, other.predictions),
            compared=self.compared + other.compared,
            differed=self.differed + other.differed,
            failed=self.failed + other.failed,
            gaps={k: self.gaps.get(k, 0) + other.gaps.get(k, 0) for k in self.gaps | other.gaps},
        )


class RecentDrift(NamedTuple):
    """The part of a version's recent drift that chance cannot explain."""

    model: str
    version: int
    columns: dict[str, float]
    predictions: float | None


class TrafficService:
    """Stores traffic counts, and summarises them as latency, drift and shadow agreement."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: str, version: int, counts: TrafficCounts) -> None:
        """Add counts to a version's row for this hour.

        They are merged with no lock held, and again if another process has written meanwhile.
        """
        hour, written = _this_hour(), False
        while not written:
            with self._database.read() as tx:
                stored = tx.traffic.get(model, version, hour)
            total = TrafficCounts.model_validate_json(stored) + counts if stored else counts
            text = total.model_dump_json()
            if stored:
                with self._database.write_row() as tx:
                    written = tx.traffic.replace(model, version, hour, stored, text)
            else:
                with self._database.write() as tx:
                    tx.traffic.delete_before(model, hour - KEPT_HOURS)
                    written = tx.traffic.start(model, version, hour, text)

    def report(self, model: str, versions: Iterable[int], hours: int) -> ModelTraffic:
        """Summarise the current clock hour and the `hours` whole ones before it."""
        stored = self._since(_this_hour() - hours, model)
        summaries = [_summary(version, stored[model, version]) for version in sorted(versions)]
        return ModelTraffic(model=model, hours=hours, versions=summaries)

    def recent_drift(self) -> Iterator[RecentDrift]:
        """Yield the drift of each version that has answered in this clock hour or the last."""
        for (model, version), hours in self._since(_this_hour() - 1).items():
            columns = _Drifts(each.spread for each in hours).recent
            predictions = _Drifts(each.predictions for each in hours).recent.get("")
            certain = {name: each.certain for name, each in columns.items() if each is not None}
            yield RecentDrift(model, version, certain, predictions.certain if predictions else None)

    def _since(
        self, hour: int, model: str | None = None
    ) -> defaultdict[tuple[str, int], list[TrafficCounts]]:
        """Return each version's counts by hour, oldest first."""
        with self._database.read() as tx:
            rows = tx.traffic.since(hour, model)
        stored = defaultdict(list)
        for name, version, text in rows:
            stored[name, version].append(TrafficCounts.model_validate_json(text))
        return stored


class _Drifts:
    """The drift of hourly histograms, oldest first: of all together, and of the latest rows."""

    def __init__(self, hours: Iterable[FeatureHistograms | None]) -> None:
        self.overall: dict[str, Drift] = {}
        self.recent: dict[str, Drift | None] = {}
        if given := [*filter(None, hours)]:
            total = reduce(operator.add, given)
            self.overall = total.drift()
            # A busy day would hide the last hour, and a busy hour its last minutes.
            windows = given[-1].drift(), total.newest_drift()
            self.recent = {name: clearest([w.get(name) for w in windows]) for name in self.overall}

    def report(self, name: str) -> DriftReport:
        overall, recent = self.overall.get(name), self.recent.get(name)
        return DriftReport(
            drift=None if overall is None else round(overall.psi, 4),
            recent_drift=None if recent is None else round(recent.psi, 4),
            drifted=any(each.drifted for each in (overall, recent) if each is not None),
        )


def _merged(
    earlier: FeatureHistograms | None, later: FeatureHistograms | None
) -> FeatureHistograms | None:
    return earlier + later if earlier and later else earlier or later


def _this_hour() -> int:
    return int(time.time() // 3600)


def _summary(version: int, hours: list[TrafficCounts]) -> VersionTraffic:
    counts = sum(hours, TrafficCounts())
    shadow = [
        ShadowTraffic(
            against=against,
            rows=(rows := counts.compared[against]),
            disagreement=counts.differed[against] / rows if rows else None,
            mean_difference=counts.gaps[against] / rows if against in counts.gaps else None,
            failures=counts.failed[against],
        )
        for against in sorted(counts.compared + counts.failed)
    ]
    return VersionTraffic(
        version=version,
        requests=counts.requests,
        rows=counts.rows,
        latency_ms=_latency(counts) if counts.requests else None,
        columns=_columns(counts, _Drifts(each.spread for each in hours)),
        predictions=_Drifts(each.predictions for each in hours).report(""),
        shadow=shadow,
    )


def _latency(counts: TrafficCounts) -> Latency:
    buckets, hits = np.array(sorted(counts.durations.items())).T
    ranks = np.searchsorted(hits.cumsum(), np.array([0.5, 0.95, 0.99]) * hits.sum())
    p50, p95, p99 = (1e3 * 2 ** (buckets[ranks] / BUCKETS_PER_DOUBLING)).round(4).tolist()
    mean = round(1e3 * counts.seconds / counts.requests, 4)
    return Latency(mean=mean, p50=p50, p95=p95, p99=p99)


def _columns(total: TrafficCounts, drifts: _Drifts) -> list[ColumnTraffic]:
    rates = total.spread.missing_rates() if total.spread else {}
    columns = []
    for name, (missing_rate, training_missing_rate) in rates.items():
        unseen_rate = total.unseen[name] / total.rows
        columns.append(
            ColumnTraffic(
                name=name,
                # The model reads an unseen level as missing; the user did not send it so.
                missing_rate=round(max(0, missing_rate - unseen_rate), 6),
                training_missing_rate=training_missing_rate and round(training_missing_rate, 6),
                unseen_rate=round(unseen_rate, 6),
                out_of_range_rate=round(total.far[name] / total.rows, 6),
                **dict(drifts.report(name)),
            )
        )
    return columns
