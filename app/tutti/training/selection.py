"""Greedy ensemble selection with replacement (Caruana and others, 2004).

Start from nothing, and keep adding the member that most improves the average so far. A member's
weight is how often it was added. Weights are never negative, and most stay 0, so the method
overfits far less than a free fit of the weights would.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Cube, Indices, Mask, Matrix, Vector
from tutti.runtime.metrics import loss
from tutti.runtime.node import Decision
from tutti.training.members import Member
from tutti.training.sample import Sample
from tutti.training.schedule import Schedule

STEPS = 40
ROUGH_STEPS = 6
ROUGH_CELLS = 20_000
MOST_ROWS = 50_000
FEWEST_OF_A_CLASS = 20
# One row that a forest gave no vote would otherwise outweigh hundreds that it got right.
LOG_FLOOR = 1e-5

Allowed = Callable[[Mask], Mask]
"""Given which members are chosen already, says which may be added."""


@dataclass(frozen=True, eq=False)
class Candidates:
    sample: Sample
    outputs: Cube
    """Shaped (members, the sample's rows, outputs)."""

    @classmethod
    def of(cls, schedule: Schedule, members: Sequence[Member], places: Indices) -> "Candidates":
        places = places[_some(schedule.held_sample.take(places), MOST_ROWS)]
        outputs = np.array([member.held_out.outputs[places] for member in members])
        return cls(schedule.held_sample.take(places), outputs)

    def mixed(self, weights: Vector) -> Matrix:
        mixed = np.zeros(self.outputs.shape[1:])
        for member in np.flatnonzero(weights):
            mixed += self.outputs[member] * (weights[member] / weights.sum())
        return mixed

    def loss_of(self, outputs: Matrix) -> float:
        sample, problem = self.sample, self.sample.problem
        return loss(
            problem.metric, sample.y, Decision.of(outputs), sample.weights, problem.positive
        )

    @cached_property
    def shares(self) -> Vector:
        return self.sample.weights / float(self.sample.weights.sum())


def select(candidates: Candidates, allowed: Allowed = np.ones_like) -> Vector:
    """Each member's weight, as a count."""
    metric = candidates.sample.problem.metric
    likelihood = candidates.sample.classifies and metric != "brier"
    losses = _log_losses(candidates) if likelihood else _squared_losses(candidates)
    counts, best, least = np.zeros(len(candidates.outputs)), None, np.inf
    for _ in range(STEPS):
        trials = np.where(allowed(counts > 0), losses(counts), np.inf)
        counts[trials.argmin()] += 1
        if best is None or trials.min() < least - 1e-9 * abs(least):
            best, least = counts.copy(), trials.min()
    assert best is not None
    return (
        best
        if metric in ("log_loss", "brier", "rmse", "r2")
        else _refine(candidates, best, allowed)
    )


def _log_losses(candidates: Candidates) -> Callable[[Vector], Vector]:
    """The loss after one more of each member. It needs only the true class's probability."""
    labels = candidates.sample.labels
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


def _squared_losses(candidates: Candidates) -> Callable[[Vector], Vector]:
    """The same for squared error, which is a quadratic form in the members' errors."""
    sample, errors = candidates.sample, candidates.outputs.copy()
    if sample.classifies:
        errors[:, np.arange(len(sample)), sample.labels] -= 1
    else:
        errors -= sample.y[:, None]
    flat = (errors * np.sqrt(candidates.shares)[:, None]).reshape(len(errors), -1)
    gram = np.array([[one @ other for other in flat] for one in flat])

    def losses(counts: Vector) -> Vector:
        chosen = np.flatnonzero(counts)
        crossed = (gram[:, chosen] * counts[chosen]).sum(axis=1)
        own = (counts[chosen] * crossed[chosen]).sum()
        result: Vector = (own + 2 * crossed + gram.diagonal()) / (counts.sum() + 1) ** 2
        return result

    return losses


def _refine(candidates: Candidates, counts: Vector, allowed: Allowed) -> Vector:
    """Go on greedily under a metric that is dear or steps, from the smooth loss's answer."""
    rows = _some(candidates.sample, ROUGH_CELLS // max(1, candidates.outputs.shape[2] // 2))
    rough = Candidates(candidates.sample.take(rows), candidates.outputs[:, rows])
    weights = counts / float(counts.sum())
    least = rough.loss_of(rough.mixed(weights))
    # The first step lets one member take over; later ones give a member a fifth.
    for step in [1.0] + [0.2] * ROUGH_STEPS:
        rest = rough.mixed(weights) * (1 - step)
        trials = np.full(len(weights), np.inf)
        for member in np.flatnonzero(allowed(weights > 0)):
            trials[member] = rough.loss_of(rest + step * rough.outputs[member])
        if trials.min() < least * (1 - 1 / np.sqrt(len(rows)) / 4):
            weights, least = weights * (1 - step), trials.min()
            weights[trials.argmin()] += step
        elif step < 1:
            break
    return weights


def _some(sample: Sample, most: int) -> Indices:
    """Positions of at most `most` rows, but all of them where thinning would starve a class."""
    rare = np.bincount(sample.labels).min() if sample.classifies else len(sample)
    if len(sample) <= most or rare * most < FEWEST_OF_A_CLASS * len(sample):
        return np.arange(len(sample))
    return np.sort(np.random.default_rng(sample.seed).choice(len(sample), most, replace=False))
