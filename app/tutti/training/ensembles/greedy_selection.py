"""Greedy ensemble selection with replacement (Caruana and others, 2004).

Start from nothing, and keep adding the member that most improves the average so far. A member's
weight is how often it was added. Weights are never negative, and most stay 0, so the method
overfits far less than a free fit of the weights would.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.arrays import Cube, Indices, Matrix, Vector
from tutti.model.ensembles.voting import log_pool, smoothed_log
from tutti.model.node import Decision
from tutti.spec.ensembles import Blending
from tutti.spec.losses import LOSS_OF_METRIC
from tutti.training.core.data import TrainingSet
from tutti.training.ensembles.log_pooling import log_pooling_weights
from tutti.training.ensembles.members import FittedMember
from tutti.training.validation.cv_plan import CvPlan

STEPS = 40
DIRECT_STEPS = 12
"""Fewer where each trial scores every row again, by the metric itself."""
REFINE_STEPS = 6
MAX_CELLS, REFINE_CELLS = 120_000, 30_000
SMOOTH_METRICS = ("log_loss", "brier", "rmse", "r2")
MIN_RARE_ROWS = 200
# One row that a forest gave no vote would otherwise outweigh hundreds that it got right.
LOG_FLOOR = 1e-5


@dataclass(frozen=True, eq=False)
class BlendCandidates:
    """The members' out-of-fold predictions for the rows that weights are chosen on."""

    data: TrainingSet
    outputs: Cube
    """Shaped (members, len(data), outputs). For a product, their logarithms."""
    is_product: bool
    seed: int

    @classmethod
    def of(
        cls, spec: Blending, cv: CvPlan, members: Sequence[FittedMember], at: Indices
    ) -> "BlendCandidates":
        """Take the rows `cv.held_out[at]`, or a random draw of them if there are many."""
        at = at[_limit_rows(cv.held_out_data.take(at), MAX_CELLS, cv.seed)]
        outputs = np.array([member.out_of_fold.outputs[at] for member in members])
        is_product = spec.pooling == "product"
        data = cv.held_out_data.take(at)
        return cls(data, smoothed_log(outputs) if is_product else outputs, is_product, cv.seed)

    def blended(self, weights: Vector) -> Matrix:
        """Return the blend's outputs under `weights`, shaped (len(data), outputs)."""
        if self.is_product:
            return log_pool(self.outputs, weights)
        used = weights > 0
        return np.tensordot(weights[used], self.outputs[used], 1) / float(weights.sum())

    def loss_of(self, weights: Vector) -> float:
        """Return the job's metric under `weights`, turned so that lower is better."""
        return self.data.loss(Decision.of(self.blended(weights)))

    @cached_property
    def row_weights(self) -> Vector:
        """The rows' weights, scaled to sum to 1."""
        return self.data.weights / float(self.data.weights.sum())


def select_weights(candidates: BlendCandidates) -> Vector:
    """Return member weights: by the smooth loss nearest to the job's metric, then by the metric."""
    data, metric = candidates.data, candidates.data.table.metric
    if candidates.is_product:
        weights = log_pooling_weights(candidates.outputs, data.labels, data.weights)
        return weights if metric == "log_loss" else _refine(candidates, weights)
    if metric in LOSS_OF_METRIC:
        one_more = np.eye(len(candidates.outputs))
        return _forward_selection(
            lambda counts: np.array([candidates.loss_of(trial) for trial in counts + one_more]),
            len(one_more),
            DIRECT_STEPS,
        )
    likelihood = data.classifies and metric != "brier"
    losses = _log_losses(candidates) if likelihood else _squared_losses(candidates)
    counts = _forward_selection(losses, len(candidates.outputs))
    return counts if metric in SMOOTH_METRICS else _refine(candidates, counts)


def _forward_selection(
    losses: Callable[[Vector], Vector], members: int, steps: int = STEPS
) -> Vector:
    """Return how often each member was added, at the earliest step with the lowest loss."""
    counts, history = np.zeros(members), []
    for _ in range(steps):
        trials = losses(counts)
        counts[trials.argmin()] += 1
        history.append((trials.min(), counts.copy()))
    best = min(value for value, _ in history)
    return next(counts for value, counts in history if value <= best + 1e-9 * abs(best))


def _log_losses(candidates: BlendCandidates) -> Callable[[Vector], Vector]:
    """Return a function from member counts to the log loss after adding each member once more."""
    labels = candidates.data.labels
    true_class = (
        np.ascontiguousarray(candidates.outputs[:, np.arange(len(labels)), labels]) + LOG_FLOOR
    )
    row_weights = candidates.row_weights

    def losses(counts: Vector) -> Vector:
        total = sum(counts[member] * true_class[member] for member in np.flatnonzero(counts))
        each = [row_weights @ np.log(total + member) for member in true_class]
        result: Vector = np.log(counts.sum() + 1) - np.array(each)
        return result

    return losses


def _squared_losses(candidates: BlendCandidates) -> Callable[[Vector], Vector]:
    """Return the same for squared error, which is a quadratic form in the members' errors."""
    data, errors = candidates.data, candidates.outputs.copy()
    if data.classifies:
        errors[:, np.arange(len(data)), data.labels] -= 1
    else:
        errors -= data.y[:, None]
    flat = (errors * np.sqrt(candidates.row_weights)[:, None]).reshape(len(errors), -1)
    gram = np.array([[one @ other for other in flat] for one in flat])

    def losses(counts: Vector) -> Vector:
        chosen = np.flatnonzero(counts)
        crossed = (gram[:, chosen] * counts[chosen]).sum(axis=1)
        own = (counts[chosen] * crossed[chosen]).sum()
        result: Vector = (own + 2 * crossed + gram.diagonal()) / (counts.sum() + 1) ** 2
        return result

    return losses


def _refine(candidates: BlendCandidates, weights: Vector) -> Vector:
    """Refine the weights on an expensive or non-smooth metric, while each step gains clearly."""
    rows = _limit_rows(candidates.data, REFINE_CELLS, candidates.seed)
    few = replace(candidates, data=candidates.data.take(rows), outputs=candidates.outputs[:, rows])
    best, takeovers = few.loss_of(weights), np.eye(len(weights)) * weights.sum()
    margin = 1 - 0.5 / np.sqrt(len(rows))
    # The first step lets one member take over; later ones give a member a fifth.
    for step in [1.0] + [0.2] * REFINE_STEPS:
        trials = weights * (1 - step) + step * takeovers
        losses = [few.loss_of(trial) for trial in trials]
        if min(losses) < best * margin:
            weights, best = trials[np.argmin(losses)], min(losses)
        elif step < 1:
            break
    return weights


def _limit_rows(data: TrainingSet, cells: int, seed: int) -> Indices:
    """Draw positions of rows with about `cells` outputs; more if one of two classes is rare."""
    max_rows = max(1000, cells // data.table.outputs)
    if data.table.outputs == 2:
        rare = max(1, int(np.bincount(data.labels).min()))
        max_rows = max(max_rows, MIN_RARE_ROWS * len(data) // rare)
    if len(data) <= max_rows:
        return np.arange(len(data))
    return np.sort(np.random.default_rng(seed).choice(len(data), max_rows, replace=False))
