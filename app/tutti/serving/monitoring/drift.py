"""Sample a version's requests cheaply, and bin them later to compare with its training data."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.data.encoding import Encoded
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.model.training_profile import prediction_values
from tutti.services.monitoring.drift import FeatureHistograms
from tutti.services.monitoring.traffic import BUCKETS_PER_DOUBLING, TrafficCounts

BINS = 10
FEATURES_PER_COLUMN = 6
"""Enough for the commonest words of a text."""
SAMPLED_CELLS = 20_000
"""About how much of a version's input is looked at between two reports."""
DOMINANT_SHARE = 0.2
"""A value that is this common takes several deciles, and would hide a change in the others."""


@dataclass(frozen=True)
class Binning:
    """How one histogram counts a feature. A value's bin is the number of `edges` that it passes."""

    feature: int
    edges: Vector
    skipped: float = np.nan
    """A value that is not counted."""
    wraps: bool = False
    """Whether level codes are taken modulo `BINS`, so that the rare ones do not share one bin."""


class Binner:
    """Counts rows into several histograms at once."""

    def __init__(self, binnings: list[Binning]) -> None:
        self.features = np.array([each.feature for each in binnings])
        self._edges = np.array([each.edges for each in binnings]).T
        self._skipped = np.array([each.skipped for each in binnings])
        self._wraps = np.array([each.wraps for each in binnings])

    def count(self, x: Matrix) -> Indices:
        """Return counts shaped (histograms, BINS + 1). The last bin is for missing values."""
        x = x[:, self.features]
        x[:, self._wraps] %= BINS
        missing = np.isnan(x)
        bins = missing * BINS + np.arange(x.shape[1]) * (BINS + 1)
        for edge in self._edges:
            bins += x > edge
        # A histogram that skips a value is about the other values, so it skips missing ones too.
        counted = (x != self._skipped) & ~(missing & ~np.isnan(self._skipped))
        return np.bincount(bins[counted], minlength=x.shape[1] * (BINS + 1)).reshape(-1, BINS + 1)


class DriftBaseline:
    """The histograms of a version's training rows and held-out predictions."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.room = min(1000, max(32, SAMPLED_CELLS // len(model.encoder.features)))

    def inputs(self, sample: Matrix, rows: int) -> FeatureHistograms:
        """Return the training histograms, and those of `sample` scaled up to `rows` rows."""
        binner, names, training = self._inputs
        return FeatureHistograms.of(names, training, binner.count(sample), len(sample), rows)

    def predictions(self, sample: Vector, rows: int) -> FeatureHistograms | None:
        """Return the same for predictions, or None if the version stores no held-out ones."""
        if self._predictions is None:
            return None
        binner, training = self._predictions
        served = binner.count(sample[:, None])
        return FeatureHistograms.of([""] * len(training), training, served, len(sample), rows)

    @cached_property
    def _inputs(self) -> tuple[Binner, list[str], Indices]:
        encoder, background = self.model.encoder, self.model.background
        dates = {column.name for column in encoder.columns if column.type == "datetime"}
        taken: Counter[str] = Counter()
        binnings = []
        for at, feature in enumerate(encoder.features):
            taken[feature.column] += 1
            most = 1 if feature.column in dates else FEATURES_PER_COLUMN
            if taken[feature.column] > most or feature.kind == "packed":
                continue
            if feature.column in dates:  # Time always moves on, so only missing dates count.
                binnings.append(Binning(at, np.full(BINS - 1, np.inf)))
            elif feature.kind == "category":
                binnings += _level_binnings(at, feature.levels)
            else:
                binnings += _number_binnings(at, background[:, at])
        binner = Binner(binnings)
        names = [encoder.features[at].column for at in binner.features]
        return binner, names, binner.count(background)

    @cached_property
    def _predictions(self) -> tuple[Binner, Indices] | None:
        profile, classes = self.model.profile, self.model.card.classes
        if profile is None or not len(profile.predictions):
            return None
        # Bins of equal width: a shallow tree's few values differ a little between folds, and
        # deciles would cut between those variants.
        low, high = np.quantile(profile.predictions, [0.02, 0.98])
        edges = np.linspace(low, high, 7)[1:-1]
        by_value = Binning(0, np.pad(edges, (0, BINS - 1 - len(edges)), constant_values=np.inf))
        binner = Binner(_level_binnings(0, len(classes)) if classes else [by_value])
        return binner, binner.count(profile.predictions[:, None])


def _level_binnings(feature: int, levels: int) -> list[Binning]:
    """Return a bin for each of the first levels and one for the rest, and bins that share all."""
    edges = np.arange(BINS - 1.0)
    return [Binning(feature, edges)] + [Binning(feature, edges, wraps=True)] * (levels > BINS)


def _number_binnings(feature: int, values: Vector) -> list[Binning]:
    """Return deciles and, where one value dominates, deciles of the other values too."""
    values = values[~np.isnan(values)]
    binnings = [Binning(feature, _deciles(values))]
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > 1 and counts.max() >= DOMINANT_SHARE * len(values):
        mode = distinct[counts.argmax()]
        binnings.append(Binning(feature, _deciles(values[values != mode]), skipped=mode))
    return binnings


def _deciles(values: Vector) -> Vector:
    if not len(values):
        return np.zeros(BINS - 1)
    edges: Vector = np.sort(values)[np.arange(1, BINS) * len(values) // BINS]
    # With few distinct values, all that lie below the least would share its bin unnoticed.
    if edges[0] == edges[1]:
        edges[0] = np.nextafter(edges[0], -np.inf)
    return edges


class TrafficMeter:
    """One version's requests since the last flush: their durations, and a sample of rows."""

    __slots__ = ("baseline", "decisions", "durations", "room", "rows", "sample", "unseen")

    def __init__(self, baseline: DriftBaseline) -> None:
        self.baseline = baseline
        self.room = baseline.room
        self.rows = 0
        self.durations: list[float] = []
        self.sample: list[Matrix] = []
        self.decisions: list[Decision] = []
        self.unseen: Counter[str] = Counter()

    def record(self, encoded: Encoded, decision: Decision, seconds: float) -> None:
        """Add one request. This is on the hot path, so it only appends."""
        x = encoded.x
        self.rows += len(x)
        self.durations.append(seconds)
        if encoded.unseen:
            self.unseen.update(encoded.unseen)
        if self.room > 0:
            if len(x) > self.baseline.room:
                random = np.random.default_rng(self.rows)  # Equal traffic gives equal figures.
                drawn = random.choice(len(x), self.baseline.room, replace=False)
                x, decision = x[drawn], decision.take(drawn)
            self.sample.append(x)
            self.decisions.append(decision)
            self.room -= len(x) or 1

    def counts(self) -> TrafficCounts:
        """Summarise the requests for storage."""
        durations = np.maximum(self.durations, 1e-7)
        steps = np.rint(BUCKETS_PER_DOUBLING * np.log2(durations)).astype(np.int64)
        buckets, hits = np.unique(steps, return_counts=True)
        counts = TrafficCounts(
            requests=len(durations),
            rows=self.rows,
            seconds=durations.sum(),
            durations=Counter(dict(zip(buckets.tolist(), hits.tolist(), strict=True))),
            unseen=self.unseen,
        )
        if len(sample := np.concatenate(self.sample)):
            predictions = prediction_values(Decision.concatenate(self.decisions))
            counts.spread = self.baseline.inputs(sample, self.rows)
            counts.predictions = self.baseline.predictions(predictions, self.rows)
            for column, found in self.baseline.model.far_values(sample).items():
                counts.far[column] = round(found * self.rows / len(sample))
        return counts
