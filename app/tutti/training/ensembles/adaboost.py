"""AdaBoost: each member attends to the rows that those before it got wrong.

Classes follow SAMME (Zhu, Zou, Rosset and Hastie, 2009), and values AdaBoost.R2 (Drucker, 1997).
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from tutti.arrays import Matrix, Vector
from tutti.model.calibration import Calibrated
from tutti.spec.ensembles import AdaBoost, Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.ensembles.adaboost_members import BoostedMembers, members_of
from tutti.training.validation.splits import holdout

# No row is ever forgotten, so the error stays positive however high the learning rate.
LEAST_WEIGHT = 1e-50
PILOT_ROWS = 10_000
PILOT_HOLDOUT = 0.3
GREATEST_POWER = 900.0


class Round(NamedTuple):
    member_weight: float
    """The member's weight in the vote or the median."""
    weights: Vector
    """The rows' weights that it was fitted to, which sum to 1."""
    losses: Vector


def fit_adaboost(spec: AdaBoost, data: TrainingSet, context: FitContext) -> Fitted:
    base = spec.base_learner(data.table.task)
    members = members_of(base, data, context)
    pilot = _Pilot(base, spec, data, context) if data.classifies else None
    says: list[float] = []
    for latest in _boost(members, spec):
        if says and pilot and not pilot.catch_up(len(says) + 1):
            break
        says.append(latest.member_weight)
        context.report(len(says) / spec.n_estimators)
        if context.out_of_time:
            break

    stopped = len(says) < spec.n_estimators
    truncated = members.truncated or (stopped and context.out_of_time)
    note = (
        f"AdaBoost stopped with {len(says)} of {spec.n_estimators} members: its base either "
        "fitted every row or did no better than chance."
    )
    committee = members.committee(np.array(says))
    even = np.ones(data.table.outputs)
    return Fitted(
        Calibrated(committee, pilot.power(len(says)), 1.0, even) if pilot else committee,
        spec.model_copy(update={"base": members.spec, "n_estimators": len(says)}),
        truncated=truncated,
        notes=(note,) if stopped and not truncated else (),
    )


def adaboost_rounds(spec: AdaBoost, data: TrainingSet, context: FitContext) -> Iterator[Round]:
    """The course of a fit, for those who study it."""
    return _boost(members_of(spec.base_learner(data.table.task), data, context), spec)


def _boost(members: BoostedMembers, spec: AdaBoost) -> Iterator[Round]:
    data = members.data
    rival_classes = len(np.unique(data.y)) - 1 if data.classifies else 1
    log_weights = np.log(data.weights)
    for count, seed in enumerate(members.context.seeds(spec.n_estimators)):
        weights = np.maximum(np.exp(log_weights - log_weights.max()), LEAST_WEIGHT)
        weights /= weights.sum()
        losses = _losses(members.add(weights, seed), data)
        error = float((weights * losses).sum())
        useless = error >= rival_classes / (rival_classes + 1) - 1e-12 and error > 0
        if useless or members.truncated or (error == 0 and count == 0):
            if count == 0:
                yield Round(1.0, weights, losses)
            return
        # A perfect member would have an infinite say. It is heard as if half a row were wrong.
        odds = (1 - error) / error if error else 2 * len(data)
        say = spec.learning_rate * math.log(odds * max(rival_classes, 1))
        yield Round(say, weights, losses)
        if error == 0:
            return
        log_weights += say * losses


def _losses(answers: Vector, data: TrainingSet) -> Vector:
    """Between 0 and 1: whether the label is wrong, or the error as a share of the largest."""
    if data.classifies:
        return np.not_equal(answers, data.y).astype(np.float64)
    errors: Vector = np.abs(answers - data.y)
    errors /= errors.max() or 1.0
    return errors


class _Pilot:
    """The same boosting on a part of the rows, to learn on the rest how sure a vote is.

    Vote shares are not probabilities: stumps win by a whisker where they are certain, and deep
    trees are unanimous on every row that they were fitted to. Probabilities are taken in
    proportion to (1 + share) ** power, which is nearly a softmax and keeps the classes' order.
    The pilot keeps step with the real fit, so that a deadline stops both at the same member.
    """

    def __init__(self, base: Spec, spec: AdaBoost, data: TrainingSet, context: FitContext) -> None:
        self._classes = data.table.outputs
        self._says: list[float] = []
        self._members: BoostedMembers | None = None
        self._rounds: Iterator[Round] = iter(())
        if len(data) > PILOT_ROWS and (part := holdout(data, PILOT_ROWS / len(data), context.seed)):
            data = data.take(part.test)
        if fold := holdout(data, PILOT_HOLDOUT, context.seed):
            self._held = data.take(fold.test)
            self._members = members_of(base, data.take(fold.train), context.child())
            self._rounds = _boost(self._members, spec)

    def catch_up(self, count: int) -> bool:
        """Boost until there are `count` members. False if the deadline got in the way."""
        self._says += [
            latest.member_weight for latest in islice(self._rounds, count - len(self._says))
        ]
        return not (self._members and self._members.truncated)

    def power(self, count: int) -> float:
        """At least that of scikit-learn's flat softmax, which needs no evidence."""
        least = self._classes / (self._classes - 1) ** 2 / math.log(2)
        if count == 1 or self._members is None:
            return least
        shares = self._members.committee(np.array(self._says[:count])).predict(self._held.full_x)
        return _best_power(np.log1p(shares), self._held, least)


def _best_power(scores: Matrix, held: TrainingSet, least: float) -> float:
    # One imagined row of doubt keeps the power finite where every held-out vote is right.
    doubt = 1 / (len(held) + 1)
    rows, weights = np.arange(len(held)), held.weights / held.weights.sum()

    def log_loss(log_power: float) -> float:
        logs = log_softmax(math.exp(log_power) * scores, axis=1)
        by_row = (1 - doubt) * logs[rows, held.labels] + doubt * logs.mean(axis=1)
        return -float((weights * by_row).sum())

    bounds = math.log(least), math.log(GREATEST_POWER)
    best = minimize_scalar(log_loss, bounds=bounds, method="bounded", options={"xatol": 0.02})
    return math.exp(best.x)
