"""Traffic and drift: every API process adds its counts to one row for each version and hour."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from tutti.arrays import Matrix
from tutti.schemas.traffic import (
    ColumnTraffic,
    Latency,
    ModelTraffic,
    ShadowTraffic,
    VersionTraffic,
)
from tutti.storage.db.database import Database

KEPT_HOURS = 7 * 24
BUCKETS_PER_DOUBLING = 8
"""Durations are counted in buckets 9% wide: bucket k holds those near 2 ** (k / 8) seconds."""
MIN_DRIFT_ROWS = 30
DRIFT_THRESHOLD = 0.2


class FeatureHistograms(BaseModel):
    """How each watched feature's values fell into its bins. The last bin is for missing values."""

    columns: list[str]
    training: list[list[float]]
    served: list[list[float]]
    sampled: int
    """How many rows were really looked at; `served` is scaled up to all that came."""

    def __add__(self, other: Self) -> Self:
        served = np.add(self.served, other.served).tolist()
        return self.model_copy(update={"served": served, "sampled": self.sampled + other.sampled})


class TrafficCounts(BaseModel):
    """A version's traffic, as counts only, so that those of any processes and hours add up."""

    requests: int = 0
    rows: int = 0
    seconds: float = 0.0
    durations: Counter[int] = Field(default_factory=Counter)
    unseen: Counter[str] = Field(default_factory=Counter)
    spread: FeatureHistograms | None = None
    # As a shadow, by the version that answered:
    compared: Counter[int] = Field(default_factory=Counter)
    differed: Counter[int] = Field(default_factory=Counter)
    failed: Counter[int] = Field(default_factory=Counter)
    gaps: dict[int, float] = Field(default_factory=dict)
    """For regression: the sum of absolute differences. These field names are stored."""

    def __add__(self, other: "TrafficCounts") -> "TrafficCounts":
        both = self.spread and other.spread and self.spread + other.spread
        return TrafficCounts(
            requests=self.requests + other.requests,
            rows=self.rows + other.rows,
            seconds=self.seconds + other.seconds,
            durations=self.durations + other.durations,
            unseen=self.unseen + other.unseen,
            spread=both or self.spread or other.spread,
            compared=self.compared + other.compared,
            differed=self.differed + other.differed,
            failed=self.failed + other.failed,
            gaps={k: self.gaps.get(k, 0) + other.gaps.get(k, 0) for k in self.gaps | other.gaps},
        )


class TrafficService:
    """Stores traffic counts, and summarises them as latency, drift and shadow agreement."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: str, version: int, counts: TrafficCounts) -> None:
        """Add counts to a version's row for this hour."""
        hour = _this_hour()
        with self._database.write() as tx:
            if stored := tx.traffic.get(model, version, hour):
                counts += TrafficCounts.model_validate_json(stored)
            else:
                tx.traffic.delete_before(model, hour - KEPT_HOURS)
            tx.traffic.put(model, version, hour, counts.model_dump_json())

    def report(self, model: str, versions: Iterable[int], hours: int) -> ModelTraffic:
        """Summarise the current clock hour and the `hours` whole ones before it."""
        with self._database.read() as tx:
            rows = tx.traffic.since(model, _this_hour() - hours)
        stored: dict[int, list[str]] = {version: [] for version in sorted(versions)}
        for version, text in rows:
            stored.setdefault(version, []).append(text)
        summaries = [_summary(version, _total(texts)) for version, texts in stored.items()]
        return ModelTraffic(model=model, hours=hours, versions=summaries)


def _total(texts: Iterable[str]) -> TrafficCounts:
    return sum(map(TrafficCounts.model_validate_json, texts), TrafficCounts())


def _this_hour() -> int:
    return int(time.time() // 3600)


def _summary(version: int, counts: TrafficCounts) -> VersionTraffic:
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
        columns=_columns(counts.spread, counts.unseen, counts.rows) if counts.spread else [],
        shadow=shadow,
    )


def _latency(counts: TrafficCounts) -> Latency:
    buckets, hits = np.array(sorted(counts.durations.items())).T
    ranks = np.searchsorted(hits.cumsum(), np.array([0.5, 0.95, 0.99]) * hits.sum())
    p50, p95, p99 = (1e3 * 2 ** (buckets[ranks] / BUCKETS_PER_DOUBLING)).round(4).tolist()
    mean = round(1e3 * counts.seconds / counts.requests, 4)
    return Latency(mean=mean, p50=p50, p95=p95, p99=p99)


def _columns(
    spread: FeatureHistograms, unseen: Mapping[str, int], rows: int
) -> list[ColumnTraffic]:
    training, served = np.array(spread.training), np.array(spread.served)
    has_baseline = bool(training.any())
    features: dict[str, list[int]] = {}
    for position, name in enumerate(spread.columns):
        features.setdefault(name, []).append(position)
    columns = []
    for name, own in features.items():
        unseen_rate = unseen.get(name, 0) / rows
        drift, noise = _stability_index(training[own], served[own], spread.sampled)
        enough = has_baseline and spread.sampled >= MIN_DRIFT_ROWS
        columns.append(
            ColumnTraffic(
                name=name,
                # The model reads an unseen level as missing; the user did not send it so.
                missing_rate=round(max(0, _shares(served[own])[:, -1].max() - unseen_rate), 6),
                training_missing_rate=(
                    round(_shares(training[own])[:, -1].max(), 6) if has_baseline else None
                ),
                unseen_rate=round(unseen_rate, 6),
                drift=round(drift, 4) if enough else None,
                drifted=enough and drift > DRIFT_THRESHOLD + 3 * noise,
            )
        )
    return columns


def _stability_index(training: Matrix, served: Matrix, sampled: int) -> tuple[float, float]:
    """Return the mean population stability index (PSI), and its standard error by chance.

    `training` and `served` are counts of shape (features, bins). Between two samples of one
    population the index is about (1/n + 1/m) times a chi-squared with one degree of freedom fewer
    than the bins. That much is subtracted.
    """
    trained = max(1.0, training[0].sum())
    # Half a row in the smaller sample, on both sides, keeps an empty bin from counting infinitely.
    floor = 0.5 / min(trained, sampled)
    before, now = _shares(training) + floor, _shares(served) + floor
    index = ((now - before) * np.log(now / before)).sum(axis=1).mean()
    freedom = max(0.0, ((training + served > 0).sum(axis=1) - 1).mean())
    scale = 1 / trained + 1 / sampled
    return max(0.0, float(index - freedom * scale)), float(math.sqrt(2 * freedom) * scale)


def _shares(counts: Matrix) -> Matrix:
    shares: Matrix = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    return shares
