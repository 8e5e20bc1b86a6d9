"""The pinball loss and the Tweedie deviances, row by row, and the parameters that they need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.metrics.row_losses import EPSILON, RowLoss
from tutti.schemas.card import Imported, ModelCard
from tutti.spec.base import Metric
from tutti.spec.ensembles import Spec
from tutti.spec.losses import LOSS_OF_METRIC, loss_parameter, with_loss


@dataclass(frozen=True)
class Scoring:
    """Which of these metrics a job reports, and with what parameters."""

    metrics: tuple[Metric, ...] = ()
    quantiles: tuple[float, ...] = (0.5,)
    """The levels over which `pinball` is averaged."""
    tweedie_power: float = 1.5

    @classmethod
    def of(cls, metric: Metric | None, spec: Spec, quantiles: Sequence[float] | None) -> Self:
        """Read them from the fields of a job."""
        wanted: list[Metric | None] = [metric, "pinball" if quantiles else None]
        return cls(
            tuple(dict.fromkeys(name for name in wanted if name and name in LOSS_OF_METRIC)),
            tuple(quantiles or [loss_parameter(spec, "quantile", "quantile")]),
            loss_parameter(spec, "tweedie", "tweedie_power"),
        )

    @classmethod
    def of_version(cls, card: ModelCard) -> Self:
        """Read them from a version's card. An imported version has no spec to name a loss."""
        spec = card.ensemble
        return cls() if isinstance(spec, Imported) else cls.of(card.metric, spec, card.quantiles)

    def fit_for(self, metric: Metric | None, spec: Spec, *, overwrite: bool = False) -> Spec:
        """Return `spec` with the loss that `metric` calls for, if any, on its boosters."""
        if (loss := LOSS_OF_METRIC.get(metric)) is None:
            return spec
        return with_loss(
            spec, loss, quantile=self.level, tweedie_power=self.tweedie_power, overwrite=overwrite
        )

    @property
    def level(self) -> float:
        """The quantile that the prediction itself is fitted to: of several, the median."""
        return self.quantiles[0] if len(self.quantiles) == 1 else 0.5

    def at_levels(self, card: ModelCard, quantiles: Matrix, prediction: Vector) -> Matrix:
        """Return a version's quantiles at these levels. Its prediction stands in for any other."""
        own = dict(zip(card.quantiles or (), quantiles.T, strict=True))
        return np.column_stack([own.get(level, prediction) for level in self.quantiles])

    def row_loss(self, metric: Metric) -> RowLoss | None:
        """Return the loss of a prediction under `metric`, if that is pinball or a deviance."""
        if metric == "pinball":
            return RowLoss(metric, partial(pinball_losses, levels=[self.level]), self.level)
        powers = {
            "poisson_deviance": 1,
            "tweedie_deviance": self.tweedie_power,
            "gamma_deviance": 2,
        }
        if (power := powers.get(metric)) is None:
            return None
        return RowLoss(metric, lambda outputs, y: tweedie_deviances(outputs[..., 0], y, power))


def pinball_losses(quantiles: Matrix, y: Vector, levels: Sequence[float]) -> Vector:
    """Return each row's pinball loss, averaged over the levels. `quantiles` is (rows, levels)."""
    residuals = y[:, None] - quantiles
    losses: Vector = (residuals * (np.array(levels) - (residuals < 0))).mean(axis=-1)
    return losses


def tweedie_deviances(predicted: Vector, y: Vector, power: float) -> Vector:
    """Return each row's deviance, for a power from 1 (Poisson) to 2 (gamma).

    A prediction of 0 or less counts as a tiny one, as a probability of 0 does in log loss. A model
    that makes one then loses a comparison, rather than having no score.
    """
    mean = np.where(predicted > 0, predicted, EPSILON * (y.max(initial=0) or 1))
    if power == 1:
        half = y * np.log(np.where(y > 0, y / mean, 1)) - y + mean
    elif power == 2:
        half = np.log(mean / y) + y / mean - 1
    else:
        a, b = 1 - power, 2 - power
        half = y**b / (a * b) + mean**a * (mean / b - y / a)
    return np.where(y < 0, np.nan, 2 * half)
