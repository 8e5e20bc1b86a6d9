"""The last step of a learner: from raw sums to probabilities, or to the target's units."""

import sys
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Matrix
from tutti.jit import kernel

UNSEEN_CLASS_LOGIT = -1e300
"""The logit of a class that was absent from training. No computed logit is this low."""
LARGEST = sys.float_info.max


@dataclass(frozen=True)
class OutputScaler:
    """Undoes the standardisation of a regression target. The default changes nothing."""

    centre: float = 0.0
    scale: float = 1.0

    def apply(self, sums: Matrix, outputs: int) -> Matrix:
        """Return `centre + scale * sums` for the first `outputs` columns, kept finite."""
        return _rescale(sums, outputs, self.centre, self.scale)


@kernel
def _rescale(sums: Matrix, outputs: int, centre: float, scale: float) -> Matrix:
    out = np.empty((len(sums), outputs))
    for row in range(len(sums)):
        for at in range(outputs):
            out[row, at] = min(max(centre + scale * sums[row, at], -LARGEST), LARGEST)
    return out


@kernel
def softmax(logits: Matrix, classes: int) -> Matrix:
    """Return the softmax of the first `classes` columns of each row. Others are padding."""
    out = np.empty((len(logits), classes))
    for row in range(len(logits)):
        if classes == 2:
            # One exponential, and no branch on which logit is larger.
            difference = logits[row, 1] - logits[row, 0]
            odds = np.exp(-abs(difference))
            larger = 1 / (1 + odds)
            out[row, int(difference > 0)], out[row, int(not difference > 0)] = larger, odds * larger
            continue
        largest = -np.inf
        for at in range(classes):
            largest = max(largest, logits[row, at])
        total = 0.0
        for at in range(classes):
            out[row, at] = np.exp(logits[row, at] - largest)
            total += out[row, at]
        for at in range(classes):
            out[row, at] /= total
    return out
