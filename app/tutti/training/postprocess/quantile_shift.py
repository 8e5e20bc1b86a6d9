"""Move a fitted quantile outwards until it covers its level on held-out rows.

Boosting follows its own rows closely, so on new rows its quantiles lie too near the median. This
is one side of conformalised quantile regression (Romano and others, 2019). The shift is the same
for all rows, which keeps monotone constraints.
"""

from dataclasses import replace

import numpy as np

from tutti.arrays import Mask
from tutti.model.node import Decision
from tutti.model.quantiles import MEDIAN, Shifted
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted

MIN_TAIL_ROWS = 5


def shift_outwards(fitted: Fitted, data: TrainingSet) -> Fitted:
    """Return the shifted fit of the table's one level. Its own predictions are cross-fitted."""
    (level,), out_of_fold = data.table.scoring.quantiles, fitted.out_of_fold
    if out_of_fold is None or level == MEDIAN:
        return fitted
    held, (outputs, labels) = data.take(out_of_fold.positions), out_of_fold.predictions
    residuals = held.y - outputs[:, 0]

    def shift(rows: Mask) -> float:
        if np.count_nonzero(rows) * min(level, 1 - level) < MIN_TAIL_ROWS:
            return 0.0
        weights = held.weights[rows]
        found = float(np.quantile(residuals[rows], level, weights=weights, method="inverted_cdf"))
        return max(found, 0.0) if level > MEDIAN else min(found, 0.0)

    odd = np.arange(len(held)) % 2 == 1
    shifted = Decision(outputs + np.where(odd, shift(~odd), shift(odd))[:, None], labels)
    node = Shifted(fitted.node, shift(np.ones_like(odd)))
    return replace(fitted, node=node, out_of_fold=replace(out_of_fold, predictions=shifted))
