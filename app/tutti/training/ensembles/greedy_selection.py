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
from tutti.metrics.scores import loss
from tutti.model.ensembles.voting import log_pool, smoothed_log
from tutti.model.node import Decision
from tutti.spec.ensembles import Blending
from tutti.training.core.data import TrainingSet
from tutti.training.ensembles.log_pooling import log_pooling_weights
from tutti.training.ensembles.members import FittedMember
from tutti.training.validation.cv_plan import CvPlan

STEPS = 40
ROUGH_STEPS = 6
MOST_CELLS, ROUGH_CELLS = 120_000, 30_000
SMOOTH_METRICS = ("log_loss", "brier", "rmse", "r2")
FEWEST_OF_THE_RARE = 200
# One row that a forest gave no vote would otherwise outweigh hundreds that it got right.
LOG_FLOOR = 1e-5


@dataclass(frozen=True, eq=False)
class BlendCandidates:
    data: TrainingSet
    outputs: Cube
    """Shaped (members, the sample's rows, outputs). For a product, their logarithms."""
    multiplied: bool
    seed: int

    @classmethod
    def of(
        cls, spec: Blending, schedule: CvPlan, members: Sequence[FittedMember], places: Indices
    ) -> "BlendCandidates":
        places = places[_some(schedule.held_out_data.take(places), MOST_CELLS, schedule.seed)]
        outputs = np.array([member.out_of_fold.outputs[places] for member in members])
        multiplied = spec.pooling == "product"
        data = schedule.held_out_data.take(places)
        return cls(
            data, smoothed_log(outputs) if multiplied else outputs, multiplied, schedule.seed
        )

    def blended(self, weights: Vector) -> Matrix:
        if self.multiplied:
            return log_pool(self.outputs, weights)
        return np.tensordot(weights[weights > 0], self.outputs[weights > 0], 1) / float(
            weights.sum()
        )

    def loss_of(self, weights: Vector) -> float:
        data, table = self.data, self.data.table
        decision = Decision.of(self.blended(weights))
        return loss(table.metric, data.y, decision, data.weights, table.positive)

    @cached_property
    def shares(self) -> Vector:
        return self.data.weights / float(self.data.weights.sum())


def select_weights(candidates: BlendCandidates) -> Vector:
    """Weights by the smooth loss nearest to the job's metric, and then by the metric itself."""
    data, metric = candidates.data, candidates.data.table.metric
    if candidates.multiplied:
        weights = log_pooling_weights(candidates.outputs, data.labels, data.weights)
        return weights if metric == "log_loss" else _refine(candidates, weights)
    likelihood = data.classifies and metric != "brier"
    losses = _log_losses(candidates) if likelihood else _squared_losses(candidates)
    counts = _with_replacement(losses, len(candidates.outputs))
    return counts if metric in SMOOTH_METRICS else _refine(candidates, counts)


def _with_replacement(losses: Callable[[Vector], Vector], members: int) -> Vector:
    counts, history = np.zeros(members), []
    for _ in range(STEPS):
        trials = losses(counts)
        counts[trials.argmin()] += 1
        history.append((trials.min(), counts.copy()))
    least = min(reached for reached, _ in history)
    return next(counts for reached, counts in history if reached <= least + 1e-9 * abs(least))


def _log_losses(candidates: BlendCandidates) -> Callable[[Vector], Vector]:
    """The loss after one more of each member. It needs only the true class's probability."""
    labels = candidates.data.labels
    of_truth = (
        np.ascontiguousarray(candidates.outputs[:, np.arange(len(labels)), labels]) + LOG_FLOOR
    )
    shares = candidates.shares

    def losses(counts: Vector) -> Vector:
        total = sum(counts[member] * of_truth[member] for member in np.flatnonzero(counts))
        each = [shares @ np.log(total + member) for member in of_truth]
        result: Vector = np.log(counts.sum() + 1) - np.array(each)
        return result

    return losses


def _squared_losses(candidates: BlendCandidates) -> Callable[[Vector], Vector]:
    """The same for squared error, which is a quadratic form in the members' errors."""
    data, errors = candidates.data, candidates.outputs.copy()
    if data.classifies:
        errors[:, np.arange(len(data)), data.labels] -= 1
    else:
        errors -= data.y[:, None]
    flat = (errors * np.sqrt(candidates.shares)[:, None]).reshape(len(errors), -1)
    gram = np.array([[one @ other for other in flat] for one in flat])

    def losses(counts: Vector) -> Vector:
        chosen = np.flatnonzero(counts)
        crossed = (gram[:, chosen] * counts[chosen]).sum(axis=1)
        own = (counts[chosen] * crossed[chosen]).sum()
        result: Vector = (own + 2 * crossed + gram.diagonal()) / (counts.sum() + 1) ** 2
        return result

    return losses


def _refine(candidates: BlendCandidates, weights: Vector) -> Vector:
    """Go on greedily under a metric that is dear or moves in steps, while it gains clearly."""
    rows = _some(candidates.data, ROUGH_CELLS, candidates.seed)
    rough = replace(
        candidates, data=candidates.data.take(rows), outputs=candidates.outputs[:, rows]
    )
    least, takeovers = rough.loss_of(weights), np.eye(len(weights)) * weights.sum()
    clearly = 1 - 0.5 / np.sqrt(len(rows))
    # The first step lets one member take over; later ones give a member a fifth.
    for step in [1.0] + [0.2] * ROUGH_STEPS:
        trials = weights * (1 - step) + step * takeovers
        losses = [rough.loss_of(trial) for trial in trials]
        if min(losses) < least * clearly:
            weights, least = trials[np.argmin(losses)], min(losses)
        elif step < 1:
            break
    return weights


def _some(data: TrainingSet, cells: int, seed: int) -> Indices:
    """Positions of rows with about `cells` outputs; more where one of two classes is rare."""
    most = max(1000, cells // data.table.outputs)
    if data.table.outputs == 2:
        rare = max(1, int(np.bincount(data.labels).min()))
        most = max(most, FEWEST_OF_THE_RARE * len(data) // rare)
    if len(data) <= most:
        return np.arange(len(data))
    return np.sort(np.random.default_rng(seed).choice(len(data), most, replace=False))
