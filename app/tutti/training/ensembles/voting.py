"""Voting: fit each member on all rows, and combine them by a rule with given weights."""

import numpy as np

from tutti.model.ensembles.voting import VotingEnsemble
from tutti.spec.ensembles import Voting
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.ensembles.members import ensemble_result, fit_members
from tutti.training.validation.cv_plan import CvPlan


def fit_voting(spec: Voting, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit every member on all rows, and return their weighted vote."""
    members = fit_members(spec.members, CvPlan(data, context.seed), context, refit=True)
    # The time limit may have dropped the last members, and with them all of the weight.
    given = (spec.weights or [])[: len(members)]
    weights = given if any(given) else None
    node = VotingEnsemble(
        np.array(weights or [1.0] * len(members), np.float64),
        spec.combine,
        tuple(member.node for member in members),
        tuple(member.name for member in members),
    )
    return ensemble_result(node, spec.model_copy(update={"weights": weights}), members)
