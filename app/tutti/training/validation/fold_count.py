"""Raise the default number of folds where five would understate a model."""

import math
from dataclasses import replace

from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Auto, LearnedEnsemble, Spec, walk
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet

MORE_FOLDS = 10
# With fewer rows a score's sampling error dwarfs its bias. With more, a fifth is hardly missed.
ROWS = range(500, 20_001)


def with_fold_count(spec: Spec, data: TrainingSet, context: FitContext) -> tuple[Spec, TrainingSet]:
    """Return the job's spec and data, with ten folds for boosting, a blend or a stack on few rows.

    A fold's model lacks the rows that it is scored on, and so errs more than the published one.
    Ten folds halve that bias, and double the work. A time limit is better spent on the model.
    """
    scheme = data.table.scheme
    learned = isinstance(spec, LearnedEnsemble) and spec.folds is None and spec.holdout is None
    if (
        not (learned or isinstance(spec, GradientBoosting))
        or scheme.explicit
        or len(data) not in ROWS
        or data.table.times is not None
        or any(isinstance(part, Auto) for _, part in walk(spec))
    ):
        return spec, data
    if context.deadline < math.inf:
        # Written out, so that the resolved spec gives the same model when there is no limit.
        return spec.model_copy(update={"folds": scheme.folds}) if learned else spec, data
    return spec, replace(data, table=replace(data.table, scheme=replace(scheme, folds=MORE_FOLDS)))
