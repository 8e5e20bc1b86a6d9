"""Fit several quantiles: the job's spec once for each level, under that level's pinball loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from tutti.metrics.regression_losses import Scoring
from tutti.model.quantiles import MEDIAN, Quantiles, without_crossing
from tutti.spec.ensembles import Auto, Spec, map_children
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted, Fitter
from tutti.training.core.out_of_fold import OutOfFold


def fit_quantiles(
    spec: Spec,
    data: TrainingSet,
    context: FitContext,
    levels: tuple[float, ...],
    fitter: Fitter[Spec],
) -> Fitted:
    """Return the fit of the median, with the job's quantiles around it.

    The median is fitted even if it was not asked for, since it is the version's prediction. The
    levels share the time that is left equally.
    """
    fitted_levels = [MEDIAN, *(level for level in levels if level != MEDIAN)]
    count, fits = len(fitted_levels), []
    spec = _sharing_latency(spec, count)
    for done, level in enumerate(fitted_levels):
        scoring = Scoring(("pinball",), (level,))
        table = replace(data.table, metric="pinball", scoring=scoring)
        own = replace(
            context.with_time_share(1 / (count - done)),
            on_progress=_part_of_progress(context, done, count),
            on_leaderboard=None if done else context.on_leaderboard,
        )
        at_level = scoring.fit_for("pinball", spec, overwrite=True)
        fits.append(fitter(at_level, replace(data, table=table), own))
    return replace(
        fits[0],
        truncated=any(fitted.truncated for fitted in fits),
        notes=tuple(
            note if note in fits[0].notes else f"Quantile {level}: {note}"
            for level, fitted in zip(fitted_levels, fits, strict=True)
            for note in fitted.notes
        ),
        out_of_fold=_joined(levels, [fitted.out_of_fold for fitted in fits]),
        quantiles=Quantiles(levels, tuple(fitted.node for fitted in fits[1:])),
    )


def _sharing_latency(spec: Spec, count: int) -> Spec:
    """Divide a latency bound that was asked for among the levels, as a prediction runs all."""
    if isinstance(spec, Auto) and spec.max_latency_us is not None:
        return spec.model_copy(update={"max_latency_us": spec.max_latency_us / count})
    return map_children(spec, lambda child: _sharing_latency(child, count))


def _part_of_progress(context: FitContext, done: int, count: int) -> Callable[[float], None]:
    return lambda share: context.report((done + share) / count)


def _joined(levels: tuple[float, ...], each: list[OutOfFold | None]) -> OutOfFold | None:
    """Return the median's out-of-fold predictions with the quantiles, on the rows that all have."""
    parts = [part for part in each if part is not None]
    if len(parts) < len(each):
        return None
    positions = reduce(np.intersect1d, (part.positions for part in parts))
    if not len(positions):
        return None
    median, *others = (part.take(np.isin(part.positions, positions)) for part in parts)
    outputs = [part.predictions.outputs for part in others]
    return replace(median, quantiles=without_crossing(levels, median.predictions.outputs, outputs))
