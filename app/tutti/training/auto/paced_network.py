"""Fits a perceptron in a given time, however far off the estimate of its cost was.

Fits that each stop at their own deadline take different steps, and no one spec describes them. So
only the fit on all rows runs against the clock, and the folds then take the steps that it took.
"""

import math
import time
from dataclasses import replace

from tutti.spec.learners import Mlp
from tutti.training.core.context import FitContext
from tutti.training.ensembles.members import FittedMember, fit_members, member_context
from tutti.training.fit import fit
from tutti.training.validation.cv_plan import ALL_ROWS, CvPlan


def fit_paced(spec: Mlp, cv: CvPlan, context: FitContext, seconds: float) -> FittedMember:
    """Fit on all rows and then on each fold, in about `seconds` altogether."""
    started, waves = time.time(), 1 + math.ceil(len(cv.folds) / context.concurrency)
    own = member_context(spec, context, ALL_ROWS).child(deadline=started + seconds / waves)
    whole = fit(spec, cv.training_set(ALL_ROWS), own)
    folds = fit_members([whole.spec], cv, context, refit=False)[0]
    return replace(
        folds,
        spec=whole.spec,
        node=whole.node,
        truncated=whole.truncated,
        seconds=time.time() - started,
        repeatable=not folds.truncated,
    )
