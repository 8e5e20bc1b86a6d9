"""Voting: fit each member on all rows, and combine them by a rule with given weights."""

import numpy as np

from tutti.runtime.committee import Vote
from tutti.spec.ensembles import Voting
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.members import cut_short, fit_members, notes_of
from tutti.training.schedule import Schedule


def fit_voting(spec: Voting, data: TrainingSet, context: FitContext) -> Fitted:
    members = fit_members(spec.members, Schedule(data, context.seed), context, refit=True)
    # The time limit may have dropped the last members, and with them all of the weight.
    given = (spec.weights or [])[: len(members)]
    weights = given if any(given) else None
    node = Vote(
        np.array(weights or [1.0] * len(members), np.float64),
        spec.combine,
        tuple(member.node for member in members),
        tuple(member.name for member in members),
    )
    return Fitted(
        node,
        spec.model_copy(update={"members": [m.spec for m in members], "weights": weights}),
        cut_short(members, len(spec.members)),
        notes_of(members, len(spec.members)),
    )
