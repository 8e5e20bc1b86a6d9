"""Drift: the population stability index (PSI) of served histograms against training ones."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from tutti.arrays import Indices, Matrix, Vector

MIN_DRIFT_ROWS = 30
MIN_TRAINING_ROWS = 10
DRIFT_THRESHOLD = 0.2
NEWEST_ROWS = 250


class FeatureHistograms(BaseModel):
    """Histograms of training and served values, each of one column. The last bin is for missing.

    A column's first histogram counts every row, and further ones may count only some.
    """

    columns: list[str]
    training: list[list[float]]
    served: list[list[float]]
    sampled: int
    """How many rows were really looked at; `served` is scaled up to all that came."""
    newest: list[list[float]] | None = None
    """The counts of about the last `NEWEST_ROWS` sampled rows, not scaled."""

    @classmethod
    def of(
        cls, columns: list[str], training: Indices, counts: Indices, sampled: int, rows: int
    ) -> Self:
        """Return the histograms of `sampled` rows that stand for `rows`."""
        served = (counts * (rows / sampled)).round(3).tolist()
        return cls(
            columns=columns,
            training=training.tolist(),
            served=served,
            sampled=sampled,
            newest=counts.tolist(),
        )

    def __add__(self, later: Self) -> Self:
        if later.training != self.training:
            return later  # Another release cut other bins.
        newest = later.newest
        if self.newest and later.newest:
            room = max(0.0, NEWEST_ROWS - sum(later.newest[0]))
            kept = min(1.0, room / max(1.0, sum(self.newest[0])))
            newest = (kept * np.array(self.newest) + later.newest).round(2).tolist()
        served = np.add(self.served, later.served).round(3).tolist()
        update = {"served": served, "sampled": self.sampled + later.sampled, "newest": newest}
        return self.model_copy(update=update)

    def missing_rates(self) -> dict[str, tuple[float, float | None]]:
        """Return each column's share of missing values as served, and in training if known."""
        served, training = (_shares(np.array(h))[:, -1] for h in (self.served, self.training))
        known = any(self.training[0])
        return {
            name: (served[own].max(), training[own].max() if known else None)
            for name, own in self._by_column().items()
        }

    def drift(self) -> dict[str, "Drift"]:
        """Return the drift of all sampled rows, for each column that has enough of them."""
        served = np.array(self.served)
        return self._drift(served * (self.sampled / max(1e-9, served[0].sum())))

    def newest_drift(self) -> dict[str, "Drift"]:
        """Return the same for the newest rows alone."""
        return {} if self.newest is None else self._drift(np.array(self.newest))

    def _drift(self, sample: Matrix) -> dict[str, "Drift"]:
        training = np.array(self.training)
        index, noise = _stability_index(training, sample)
        enough = (sample.sum(axis=1) >= MIN_DRIFT_ROWS - 1e-3) & (
            training.sum(axis=1) >= MIN_TRAINING_ROWS
        )
        drifts = {
            name: clearest([Drift(index[at], noise[at]) for at in own if enough[at]])
            for name, own in self._by_column().items()
        }
        return {name: drift for name, drift in drifts.items() if drift is not None}

    def _by_column(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            positions.setdefault(name, []).append(position)
        return positions


class Drift(NamedTuple):
    """A stability index, less what chance would give, and its standard error."""

    psi: float
    noise: float

    @property
    def certain(self) -> float:
        """The part of the index that chance cannot explain."""
        return max(0.0, float(self.psi - 3 * self.noise))

    @property
    def drifted(self) -> bool:
        """Whether the index is clearly above the usual threshold."""
        return self.certain > DRIFT_THRESHOLD


def clearest(drifts: Sequence[Drift | None]) -> Drift | None:
    """Return the drift that stands furthest above its noise, or None if none was measured."""
    return max(filter(None, drifts), key=lambda each: each.psi - 3 * each.noise, default=None)


def _stability_index(training: Matrix, sample: Matrix) -> tuple[Vector, Vector]:
    """Return each histogram's index and its standard error, from counts shaped (histograms, bins).

    Between two samples of one population the index is about (1/n + 1/m) times a chi-squared with
    one degree of freedom fewer than the bins. That much is subtracted.
    """
    n, m = (np.maximum(1.0, counts.sum(axis=1)) for counts in (training, sample))
    # Half a row in the smaller sample, on both sides, keeps an empty bin from counting infinitely.
    floor = 0.5 / np.minimum(n, m)[:, None]
    before, now = _shares(training) + floor, _shares(sample) + floor
    index = ((now - before) * np.log(now / before)).sum(axis=1)
    freedom = np.maximum(0, (training + sample > 0).sum(axis=1) - 1)
    scale = 1 / n + 1 / m
    return np.maximum(0.0, index - freedom * scale), np.sqrt(2 * freedom) * scale


def _shares(counts: Matrix) -> Matrix:
    shares: Matrix = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    return shares
