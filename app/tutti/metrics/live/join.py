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
    y: Vector
    """The values or class indices of the sample, which is the first of `keys`."""

    @classmethod
    def read(cls, files: LogFiles, card: ModelCard) -> Self:
        """Read the outcomes of a version's target, less those of a class that it does not have."""
        key_parts, y_parts = [np.empty(0, np.uint64)], [np.empty(0)]
        for chunk in read_chunks(files.outcomes, ["id", "target", "outcome"], 3):
            own = chunk.filter(pl.col("target") == card.target)
            key_parts.append(own["id"].hash().to_numpy())
            y_parts.append(_encode(own["outcome"], card))
        # Newest first, so that a stable sort puts an id's latest outcome before its others.
        keys, y = _drain(key_parts)[::-1], _drain(y_parts)[::-1]
        order = keys.argsort(kind="stable")
        keys, y = keys[order], y[order]
        del order
        kept = ~np.isnan(y)
        kept[1:] &= keys[1:] != keys[:-1]
        return cls(keys[kept], y[kept][: SAMPLE_CELLS // (2 + _outputs(card))].copy())


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Those of the sampled outcomes that a version predicted, with its latest predictions."""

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
    for chunk in files.read_predictions(version, [ANSWERS], width):
        chunk = chunk.with_columns(pl.col("id").hash()).sort("id", "at", maintain_order=True)
        chunk = chunk.filter(pl.col("id").ne_missing(pl.col("id").shift(-1)))
        at = chunk["at"].to_physical().to_numpy()
        rows, positions = _find(outcomes.keys, chunk["id"].to_numpy())
        newer = at[rows] >= predicted_at[positions]
        rows, positions = rows[newer], positions[newer]
        predicted_at[positions] = at[rows]
        rows, positions = rows[positions < sampled], positions[positions < sampled]
        outputs[positions], labels[positions] = _decision(chunk.select(ANSWERS)[rows], card)
    found = np.flatnonzero(predicted_at[:sampled])
    decision = Decision(outputs, labels).take(found)
    scored = ScoredRows(found, predicted_at[found], outcomes.y[found], decision)
    predicted_at //= DAY
    counts = np.bincount(predicted_at)
    return scored, {int(day): int(counts[day]) for day in np.flatnonzero(counts) if day}


def count_logged(ids: pl.Series, files: LogFiles) -> int:
    """Return how many of these ids, with their repeats, any version has predicted."""
    keys, repeats = np.unique(ids.hash().to_numpy(), return_counts=True)
    logged = np.zeros(len(keys), np.bool_)
    for version in files.predictions:
        for chunk in files.read_predictions(version):
            logged[_find(keys, chunk["id"].hash().sort().to_numpy())[1]] = True
    return int(repeats[logged].sum())


def _find(keys: AnyArray, wanted: AnyArray) -> tuple[Indices, Indices]:
    """Return which of `wanted` are among the sorted `keys`, and their positions there."""
    positions = np.searchsorted(keys, wanted)
    rows = np.flatnonzero(positions < len(keys))
    rows = rows[keys[positions[rows]] == wanted[rows]]
    return rows, positions[rows]


def _drain(parts: list[AnyArray]) -> AnyArray:
    whole = np.concatenate(parts)
    parts.clear()
    return whole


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
