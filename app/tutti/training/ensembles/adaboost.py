"""AdaBoost: each member is fitted with more weight on the rows that earlier ones got wrong.

Classification follows SAMME (Zhu, Zou, Rosset and Hastie, 2009), and regression AdaBoost.R2
(Drucker, 1997).
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from tutti.arrays import Vector
from tutti.model.calibration import Calibrated
from tutti.spec.ensembles import AdaBoost, Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.ensembles.adaboost_members import BoostedMembers, boosted_members
from tutti.training.postprocess.calibration import fit_logit_scale
from tutti.training.validation.splits import holdout

# No row is ever forgotten, so the error stays positive however high the learning rate.
MIN_ROW_WEIGHT = 1e-50
PILOT_ROWS = 10_000
PILOT_HOLDOUT = 0.3
MAX_POWER = 900.0


class Round(NamedTuple):
    """One round of boosting."""

    member_weight: float
    """The member's weight in the vote or the median: alpha, in the papers."""
    weights: Vector
    """The rows' weights that it was fitted to, which sum to 1."""
    losses: Vector
    """Each row's loss under this member, from 0 to 1."""


def fit_adaboost(spec: AdaBoost, data: TrainingSet, context: FitContext) -> Fitted:
    """Boost for `n_estimators` rounds, or until the base is perfect, useless or out of time."""
    base = spec.base_learner(data.table.task)
    members = boosted_members(base, data, context)
    pilot = _Pilot(base, spec, data, context) if data.classifies else None
    alphas: list[float] = []
    for latest in _boost(members, spec):
        if alphas and pilot and not pilot.catch_up(len(alphas) + 1):
            break
        alphas.append(latest.member_weight)
        context.report(len(alphas) / spec.n_estimators)
        if context.out_of_time:
            break

    stopped = len(alphas) < spec.n_estimators
    truncated = members.truncated or (stopped and context.out_of_time)
    note = (
        f"AdaBoost stopped with {len(alphas)} of {spec.n_estimators} members: its base either "
        "fitted every row or did no better than chance."
    )
    ensemble = members.ensemble(np.array(alphas))
    no_factors = np.ones(data.table.outputs)
    return Fitted(
        Calibrated(ensemble, pilot.power(len(alphas)), 1.0, no_factors) if pilot else ensemble,
        spec.model_copy(update={"base": members.spec, "n_estimators": len(alphas)}),
        truncated=truncated,
        notes=(note,) if stopped and not truncated else (),
    )


def adaboost_rounds(spec: AdaBoost, data: TrainingSet, context: FitContext) -> Iterator[Round]:
    """Yield each round of a fit, for analyses of the rows that were hard."""
    return _boost(boosted_members(spec.base_learner(data.table.task), data, context), spec)


def _boost(members: BoostedMembers, spec: AdaBoost) -> Iterator[Round]:
    """Run the algorithm: fit a member, weigh it by its error, and reweigh the rows."""
    data = members.data
    other_classes = len(np.unique(data.y)) - 1 if data.classifies else 1
    log_weights = np.log(data.weights)
    for count, seed in enumerate(members.context.seeds(spec.n_estimators)):
        weights = np.maximum(np.exp(log_weights - log_weights.max()), MIN_ROW_WEIGHT)
        weights /= weights.sum()
        losses = _losses(members.add(weights, seed), data)
        error = float((weights * losses).sum())
        useless = error >= other_classes / (other_classes + 1) - 1e-12 and error > 0
        if useless or members.truncated or (error == 0 and count == 0):
            if count == 0:
                yield Round(1.0, weights, losses)
            return
        # A perfect member's weight would be infinite, so it counts as half a row wrong.
        odds = (1 - error) / error if error else 2 * len(data)
        alpha = spec.learning_rate * math.log(odds * max(other_classes, 1))
        yield Round(alpha, weights, losses)
        if error == 0:
            return
        log_weights += alpha * losses


def _losses(predictions: Vector, data: TrainingSet) -> Vector:
    """Return each row's loss: 1 for a wrong label, or the error as a share of the largest."""
    if data.classifies:
        return np.not_equal(predictions, data.y).astype(np.float64)
    errors: Vector = np.abs(predictions - data.y)
    errors /= errors.max() or 1.0
    return errors


class _Pilot:
    """The same boosting on a part of the rows, to calibrate the vote on the rest.

    Vote shares are not probabilities: stumps win narrowly where they are certain, and deep
    trees are unanimous on every row that they were fitted to. Probabilities are taken in
    proportion to (1 + share) ** power, which is nearly a softmax and keeps the classes' order.
    The pilot keeps step with the real fit, so that a deadline stops both at the same member.
    """

    def __init__(self, base: Spec, spec: AdaBoost, data: TrainingSet, context: FitContext) -> None:
        self._classes = data.table.outputs
        self._alphas: list[float] = []
        self._members: BoostedMembers | None = None
        self._rounds: Iterator[Round] = iter(())
        if len(data) > PILOT_ROWS and (part := holdout(data, PILOT_ROWS / len(data), context.seed)):
            data = data.take(part.test)
        if fold := holdout(data, PILOT_HOLDOUT, context.seed):
            self._held_out = data.take(fold.test)
            self._members = boosted_members(base, data.take(fold.train), context.child())
            self._rounds = _boost(self._members, spec)

    def catch_up(self, count: int) -> bool:
        """Boost until there are `count` members. False if the deadline got in the way."""
        rounds = islice(self._rounds, count - len(self._alphas))
        self._alphas += [latest.member_weight for latest in rounds]
        return not (self._members and self._members.truncated)

    def power(self, count: int) -> float:
        """Return the power for `count` members: at least that of scikit-learn's flat softmax."""
        min_power = self._classes / (self._classes - 1) ** 2 / math.log(2)
        if count == 1 or self._members is None:
            return min_power
        shares = self._members.ensemble(np.array(self._alphas[:count])).predict(
            self._held_out.full_x
        )
        # One imagined row of doubt keeps the power finite where every held-out vote is right.
        smoothing = 1 / (len(self._held_out) + 1)
        return fit_logit_scale(
            np.log1p(shares), self._held_out, (min_power, MAX_POWER), smoothing=smoothing
        )[0]
