"""The last step of a learner: from raw sums to probabilities or values."""

import sys
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Matrix
from tutti.jit import kernel

UNSEEN_CLASS_LOGIT = -1e300
"""The logit of a class that a fit never saw. It is below any that a score can reach."""
LARGEST = sys.float_info.max


@dataclass(frozen=True)
class OutputScaler:
    """Gives back the units of a target that was fitted as standard scores."""

    centre: float = 0.0
    spread: float = 1.0

    def apply(self, sums: Matrix, outputs: int) -> Matrix:
        return _unscale(sums, outputs, self.centre, self.spread)


@kernel
def _unscale(sums: Matrix, outputs: int, centre: float, spread: float) -> Matrix:
    out = np.empty((len(sums), outputs))
    for row in range(len(sums)):
        for at in range(outputs):
            out[row, at] = min(max(centre + spread * sums[row, at], -LARGEST), LARGEST)
    return out


@kernel
def softmax(logits: Matrix, classes: int) -> Matrix:
    """Probabilities from the first `classes` columns."""
    out = np.empty((len(logits), classes))
    for row in range(len(logits)):
        if classes == 2:
            # One exponential, and no branch on which class leads.
            lead = logits[row, 1] - logits[row, 0]
            odds = np.exp(-abs(lead))
            larger = 1 / (1 + odds)
            out[row, int(lead > 0)], out[row, int(not lead > 0)] = larger, odds * larger
            continue
        top = -np.inf
        for at in range(classes):
            top = max(top, logits[row, at])
        total = 0.0
        for at in range(classes):
            out[row, at] = np.exp(logits[row, at] - top)
            total += out[row, at]
        for at in range(classes):
            out[row, at] /= total
    return out
