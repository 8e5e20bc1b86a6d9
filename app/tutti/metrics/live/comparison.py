"""Compare a shadow or a canary with the live version, with a confidence interval."""

import math

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.metrics.live.join import ScoredRows
from tutti.metrics.scores import as_loss
from tutti.schemas.card import ModelCard
from tutti.schemas.outcomes import OutcomeComparison
from tutti.spec.base import Metric

GROUPS = 30
"""The jackknife's groups, and so the fewest rows that are compared."""
T_QUANTILE = 2.045
"""Of Student's t at 97.5%, with one degree of freedom fewer than `GROUPS`."""
MAX_ROWS = 200_000


def main_metric(card: ModelCard) -> Metric:
    """Return the metric that a version was trained for, or else its task's usual one."""
    return card.metric or ("rmse" if card.classes is None else "log_loss")


def compare(
    candidate: ScoredRows, live: ScoredRows, live_version: int, card: ModelCard
) -> OutcomeComparison | None:
    """Compare two versions by the live one's `card`. Return None if they share too few outcomes.

    The standard error is the delete-a-group jackknife's, which suits any metric. Where the rows are
    the same, so are the groups, and the noise that the versions have in common cancels.
    """
    if not (len(candidate) and len(live)):
        return None
    own, other, paired = _comparable_rows(candidate, live)
    if min(len(own), len(other)) < GROUPS:
        return None
    metric = main_metric(card)
    candidate, live = candidate.take(own[:MAX_ROWS]), live.take(other[:MAX_ROWS])
    new, old = _losses(candidate, metric, card), _losses(live, metric, card)
    if not np.isfinite([new, old]).all():
        return None
    improvement = old[0] - new[0]
    margin = T_QUANTILE * math.sqrt((GROUPS - 1) * np.var(old[1:] - new[1:]))
    decided = "better" if improvement > 0 else "worse"
    return OutcomeComparison(
        live_version=live_version,
        metric=metric,
        paired=paired,
        rows=len(candidate),
        live_rows=len(live),
        live=as_loss(metric, old[0]),  # It is its own inverse.
        candidate=as_loss(metric, new[0]),
        improvement=improvement,
        improvement_low=improvement - margin,
        improvement_high=improvement + margin,
        verdict=decided if abs(improvement) > margin else "undecided",
    )


def _comparable_rows(candidate: ScoredRows, live: ScoredRows) -> tuple[Indices, Indices, bool]:
    """Return the rows that both predicted or, if those are few, each one's while both served."""
    _, *shared = np.intersect1d(candidate.positions, live.positions, True, return_indices=True)
    start, end = max(candidate.at.min(), live.at.min()), min(candidate.at.max(), live.at.max())
    own, other = (np.flatnonzero((start <= r.at) & (r.at <= end)) for r in (candidate, live))
    if 2 * len(shared[0]) >= min(len(own), len(other)):
        return shared[0], shared[1], True
    return own, other, False


def _losses(rows: ScoredRows, metric: Metric, card: ModelCard) -> Vector:
    """Return the loss on all the rows, and then without each group. Their order is random."""
    groups = np.arange(len(rows)) % GROUPS
    return np.array([rows.take(groups != out).loss(metric, card) for out in range(-1, GROUPS)])
