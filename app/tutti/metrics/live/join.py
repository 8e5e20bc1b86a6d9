"""Join predictions with outcomes by id, in a few bytes for each row.

An id is held as its 64-bit hash. The outcomes are sorted by it, and each chunk of predictions finds
its own by binary search. That order is also a random one, so the first outcomes are a uniform
sample, and the same for every version. Only the sample's predictions are kept in memory.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tutti.arrays import AnyArray, Indices, Mask, Matrix, Vector
from tutti.metrics.live.files import LogFiles, read_chunks
from tutti.metrics.live.matching import drain, find_keys, read_cutoffs
from tutti.metrics.regression_losses import Scoring
from tutti.metrics.scores import loss, score
from tutti.model.node import ABSTAIN, Decision
from tutti.schemas.card import ModelCard
from tutti.spec.base import Metric, Metrics
from tutti.spec.labels import match_class

SAMPLE_CELLS = 2**23
"""A row takes two cells and one for each output: about two million rows with two classes."""
DAY = 86_400 * 10**6
ANSWERS = pl.col("^(?s:prediction|probability_.*|quantile_.*)$")
"""`?s` lets a label hold a line break."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The latest outcome of each id, in the order of the ids' hashes."""

    keys: AnyArray
    cutoffs: Indices
    """For each key, the last microsecond at which a prediction counts."""
    y: Vector
    """The values or class indices of the sample, which is the first of `keys`."""

    @classmethod
    def read(cls, files: LogFiles, card: ModelCard) -> Self:
        """Read the outcomes of a version's target, less those of a class that it does not have."""
        cutoffs = read_cutoffs(files, card.target)[1]
        key_parts, y_parts = [np.empty(0, np.uint64)], [np.empty(0)]
        for chunk in read_chunks(files.outcomes, ["id", "target", "outcome"], 3):
            own = chunk.filter(pl.col("target") == card.target)
            key_parts.append(own["id"].hash().to_numpy())
            y_parts.append(_encode(own["outcome"], card))
        # Newest first, so that a stable sort puts an id's latest outcome before its others.
        keys, y = drain(key_parts)[::-1], drain(y_parts)[::-1]
        order = keys.argsort(kind="stable")
        keys, y = keys[order], y[order]
        del order
        latest = np.ones(len(keys), np.bool_)
        latest[1:] = keys[1:] != keys[:-1]
        kept = latest & ~np.isnan(y)
        y = y[kept][: SAMPLE_CELLS // (2 + _outputs(card))].copy()
        return cls(keys[kept], cutoffs[kept[latest]], y)


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Those of the sampled outcomes that a version predicted, with the answers that count."""

    positions: Indices
    """Ascending, in `Outcomes`."""
    at: Indices
    """When each was predicted, in microseconds from the epoch."""
    y: Vector
    decision: Decision
    """In regression, any quantiles follow the prediction among its outputs."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices | Mask) -> "ScoredRows":
        """Return some of the rows."""
        return ScoredRows(
            self.positions[rows], self.at[rows], self.y[rows], self.decision.take(rows)
        )

    def score(self, card: ModelCard) -> Metrics:
        """Return the metrics that training reports for a version with this card."""
        decision, quantiles = self._split(card)
        return score(card.task, self.y, decision, None, *_parameters(card), quantiles)

    def loss(self, metric: Metric, card: ModelCard) -> float:
        """Return one metric, turned so that lower is better."""
        decision, quantiles = self._split(card)
        if metric == "pinball" and quantiles is not None:
            decision = decision._replace(outputs=quantiles)
        return loss(metric, self.y, decision, None, *_parameters(card))

    def _split(self, card: ModelCard) -> tuple[Decision, Matrix | None]:
        outputs, labels = self.decision
        if not card.quantiles:
            return self.decision, None
        return Decision(outputs[:, :1], labels), outputs[:, 1:]


def join(
    outcomes: Outcomes, files: LogFiles, version: int, card: ModelCard
) -> tuple[ScoredRows, dict[int, int]]:
    """Return a version's sampled rows, and the count of all its joined rows by day of the epoch."""
    sampled, width = len(outcomes.y), _outputs(card)
    predicted_at = np.zeros(len(outcomes.keys), np.int64)
    outputs, labels = np.zeros((sampled, width)), np.zeros(sampled, np.int64)
    for chunk in files.read_predictions(version, ["overridden", ANSWERS], 1 + width):
        chunk = chunk.filter(~pl.col("overridden")).with_columns(pl.col("id").hash())
        chunk = chunk.sort("id", "at", maintain_order=True)
        at = chunk["at"].to_physical().to_numpy()
        rows, positions = find_keys(outcomes.keys, chunk["id"].to_numpy())
        counted = (predicted_at[positions] <= at[rows]) & (at[rows] <= outcomes.cutoffs[positions])
        rows, positions = rows[counted], positions[counted]
        latest = np.diff(positions, append=-1) != 0
        rows, positions = rows[latest], positions[latest]
        predicted_at[positions] = at[rows]
        rows, positions = rows[positions < sampled], positions[positions < sampled]
        outputs[positions], labels[positions] = _decision(chunk.select(ANSWERS)[rows], card)
    found = np.flatnonzero(predicted_at[:sampled])
    decision = Decision(outputs, labels).take(found)
    scored = ScoredRows(found, predicted_at[found], outcomes.y[found], decision)
    predicted_at //= DAY
    counts = np.bincount(predicted_at)
    return scored, {int(day): int(counts[day]) for day in np.flatnonzero(counts) if day}


def _outputs(card: ModelCard) -> int:
    return len(card.classes or [0]) + len(card.quantiles or ())


def _parameters(card: ModelCard) -> tuple[int | None, Scoring]:
    positive = None if card.positive is None else (card.classes or []).index(card.positive)
    return positive, Scoring.of_version(card)


def _encode(cells: pl.Series, card: ModelCard) -> Vector:
    """Return values or class indices, and NaN for what is neither."""
    if card.classes is not None:
        indices = {cell: match_class(cell, card.classes) for cell in cells.drop_nulls().unique()}
        cells = cells.replace_strict(indices, default=None, return_dtype=pl.Float64)
    return cells.cast(pl.Float64, strict=False).to_numpy()


def _decision(rows: pl.DataFrame, card: ModelCard) -> Decision:
    if card.classes is None:
        return Decision(rows.to_numpy(), np.zeros(rows.height, np.int64))
    labels = np.nan_to_num(_encode(rows["prediction"], card), nan=ABSTAIN).astype(np.int64)
    return Decision(rows.drop("prediction").to_numpy(), labels)
