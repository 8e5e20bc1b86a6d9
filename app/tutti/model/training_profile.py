"""What a model's training rows and held-out predictions looked like, to judge requests by."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.data.encoding import Encoder
from tutti.errors import listed
from tutti.jit import kernel
from tutti.model.node import Decision, require

FAR_RANGES = 3
"""A value is far outside the training range when it is beyond it by this many times its width."""
SAMPLED_PREDICTIONS = 1024
JOINED_ROWS = 64


@dataclass(frozen=True, eq=False)
class TrainingProfile:
    """Each feature's plausible bounds, shaped (features,), and a sample of predictions.

    The predictions are held-out ones, since a model is surer of the rows that it was fitted on.
    """

    low: Vector
    high: Vector
    predictions: Vector

    @classmethod
    def of(cls, encoder: Encoder, x: Matrix, held_out: Decision | None) -> "TrainingProfile":
        """Profile the training matrix. Only number columns that vary have bounds."""
        numbers = {column.name for column in encoder.columns if column.type == "number"}
        least, most = _by_column(np.fmin, x), _by_column(np.fmax, x)
        bounded = (most > least) & [
            feature.kind == "number" and feature.column in numbers for feature in encoder.features
        ]
        with np.errstate(over="ignore"):
            margin = FAR_RANGES * (most - least)
            low = np.where(bounded, least - margin, -np.inf)
            high = np.where(bounded, most + margin, np.inf)
        values = np.zeros(0) if held_out is None else prediction_values(held_out)
        sample = np.random.default_rng(0).permutation(values)[:SAMPLED_PREDICTIONS]
        return cls(low, high, sample)

    def validate(self, width: int) -> None:
        """Raise unless there are bounds for `width` features."""
        require(len(self.low) == len(self.high) == width, "each feature has bounds")
        require(np.isfinite(self.predictions).all(), "sample predictions are finite")

    def any_far(self, x: Matrix) -> bool:
        """Return whether any value is far outside the training range."""
        return bool(_count_outside(x, self.low, self.high))

    def far_rows(self, x: Matrix) -> Indices:
        """Return, for each feature, how many rows are far outside its training range."""
        counts: Indices = ((x < self.low) | (x > self.high)).sum(axis=0)
        return counts


def _by_column(extreme: np.ufunc, x: Matrix) -> Vector:
    """Return each column's extreme. NumPy is slow on short rows, so many are first read as one."""
    joined = min(len(x), JOINED_ROWS)
    whole = len(x) // joined * joined
    first = extreme.reduce(x[:whole].reshape(whole // joined, -1)).reshape(joined, -1)
    result: Vector = extreme.reduce(np.vstack([first, x[whole:]]))
    return result


def far_values_warning(counts: dict[str, int]) -> str:
    """Return the warning for these numbers of far values, by column."""
    total = sum(counts.values())
    amount = "1 value is" if total == 1 else f"{total:,} values are"
    return (
        f"{amount} far outside the training range, in {listed(list(counts))}. "
        "Check the unit: the model has seen nothing like them."
    )


def prediction_values(decision: Decision) -> Vector:
    """Return one number for each row: its predicted value, or its predicted class's index."""
    return (
        decision.outputs[:, 0] if decision.outputs.shape[1] == 1 else decision.labels.astype(float)
    )


@kernel
def _count_outside(x: Matrix, low: Vector, high: Vector) -> int:
    # Every request passes here, and NumPy would take five times as long over one row.
    count = 0
    for row in range(x.shape[0]):
        for feature in range(x.shape[1]):
            count += (x[row, feature] < low[feature]) | (x[row, feature] > high[feature])
    return count
