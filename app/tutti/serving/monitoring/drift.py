"""Sample a version's requests cheaply, and bin them later to compare with its training data."""

from collections import Counter
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix
from tutti.data.encoding import Encoded, Encoder
from tutti.services.traffic import BUCKETS_PER_DOUBLING, FeatureHistograms, TrafficCounts

BINS = 10
FEATURES_PER_COLUMN = 6
"""Enough for every part of a date, and for the commonest words of a text."""
SAMPLED_CELLS = 20_000
"""About how much of a version's input is looked at between two reports."""

_random = np.random.default_rng()


class DriftBaseline:
    """Bins cut from a version's training rows: deciles of numbers, and the commonest levels."""

    def __init__(self, encoder: Encoder, background: Matrix) -> None:
        self._features = encoder.features
        self._background = background
        self.room = min(1000, max(32, SAMPLED_CELLS // len(self._features)))

    def spread(self, sample: Matrix, rows: int) -> FeatureHistograms:
        """Return histograms of the training rows and of `sample`, scaled up to `rows` rows."""
        return FeatureHistograms(
            columns=[self._features[at].column for at in self._monitored],
            training=self._training,
            served=(self._count(sample) * (rows / len(sample))).round(3).tolist(),
            sampled=len(sample),
        )

    @cached_property
    def _monitored(self) -> Indices:
        taken: Counter[str] = Counter()
        monitored = []
        for position, feature in enumerate(self._features):
            taken[feature.column] += 1
            if taken[feature.column] <= FEATURES_PER_COLUMN and feature.kind != "packed":
                monitored.append(position)
        return np.array(monitored)

    @cached_property
    def _edges(self) -> Matrix:
        """Bin edges, shaped (BINS - 1, features). A value's bin is the number that it passes."""
        ordered = np.sort(self._background[:, self._monitored], axis=0)
        if not len(ordered):
            return np.zeros((BINS - 1, len(self._monitored)))
        present = (~np.isnan(ordered)).sum(axis=0)
        ranks = np.arange(1, BINS)[:, None] * present // BINS
        edges = np.take_along_axis(ordered, ranks, axis=0)
        # With few distinct values, all that lie below the least would share its bin unnoticed.
        tied = edges[0] == edges[1]
        edges[0, tied] = np.nextafter(edges[0, tied], -np.inf)
        categories = [self._features[at].kind == "category" for at in self._monitored]
        edges[:, categories] = np.arange(BINS - 1)[:, None]
        return edges

    @cached_property
    def _training(self) -> list[list[float]]:
        counts: list[list[float]] = self._count(self._background).tolist()
        return counts

    def _count(self, x: Matrix) -> Indices:
        """Return histograms shaped (features, BINS + 1). The last bin counts missing values."""
        x = x[:, self._monitored]
        bins = np.isnan(x) * BINS + np.arange(x.shape[1]) * (BINS + 1)
        for edge in self._edges:
            bins += x > edge
        return np.bincount(bins.ravel(), minlength=x.shape[1] * (BINS + 1)).reshape(-1, BINS + 1)


class TrafficMeter:
    """One version's requests since the last flush: their durations, and a sample of rows."""

    __slots__ = ("baseline", "durations", "room", "rows", "sample", "unseen")

    def __init__(self, baseline: DriftBaseline) -> None:
        self.baseline = baseline
        self.room = baseline.room
        self.rows = 0
        self.durations: list[float] = []
        self.sample: list[Matrix] = []
        self.unseen: Counter[str] = Counter()

    def record(self, encoded: Encoded, seconds: float) -> None:
        """Add one request. This is on the hot path, so it only appends."""
        x = encoded.x
        self.rows += len(x)
        self.durations.append(seconds)
        if encoded.unseen:
            self.unseen.update(encoded.unseen)
        if self.room > 0:
            if len(x) > self.baseline.room:
                x = x[_random.integers(len(x), size=self.baseline.room)]
            self.sample.append(x)
            self.room -= len(x) or 1

    def counts(self) -> TrafficCounts:
        """Summarise the requests for storage."""
        durations = np.maximum(self.durations, 1e-7)
        steps = np.rint(BUCKETS_PER_DOUBLING * np.log2(durations)).astype(np.int64)
        buckets, counts = np.unique(steps, return_counts=True)
        sample = np.concatenate(self.sample)
        return TrafficCounts(
            requests=len(durations),
            rows=self.rows,
            seconds=durations.sum(),
            durations=Counter(dict(zip(buckets.tolist(), counts.tolist(), strict=True))),
            unseen=self.unseen,
            spread=self.baseline.spread(sample, self.rows) if len(sample) else None,
        )
