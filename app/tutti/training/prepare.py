"""Encode a planned table, once, as the training set that every fit of the job draws on."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from tutti.data.encoding import Encoder
from tutti.data.table import Table
from tutti.metrics.regression_losses import Scoring
from tutti.model.model import Model
from tutti.planning import Plan
from tutti.schemas.training import LearningTask
from tutti.training.core.data import ExternalInput, TrainingSet, TrainingTable
from tutti.training.validation.copies import find_copies


def prepare_data(plan: Plan[LearningTask], table: Table) -> tuple[Encoder, TrainingSet]:
    """Fit the encoder, and return it with the encoded rows.

    The job's features come first in the matrix. The exposure and what external members read follow,
    and are not among the training set's `columns`, so no member learns from them.
    """
    request, selected, target = plan.request, plan.selected, plan.target
    rows = None if len(selected.positions) == table.frame.height else selected.positions
    monotone = directions(getattr(request, "monotone", None), target.positive)
    free = Encoder.fit(table, [name for name in plan.features if name not in monotone], rows)
    # A derived feature, such as a date's month, would not follow its column's constraint.
    bound = Encoder.fit_one_to_one(table, [n for n in plan.features if n in monotone], rows)
    own = Encoder.concatenate([free, bound])
    others = [source.encoder for source in plan.external.values()]
    if (exposure := getattr(request, "exposure", None)) is not None:
        others.append(Encoder.of_exposure(table, exposure))
    encoder = Encoder.concatenate([own, *others])
    if target.task == "regression" and request.target is not None:
        encoder = encoder.model_copy(update={"target": table.column(request.target)})
    x = encoder.encode_table(table).x
    x = x if rows is None else x.take(rows, axis=0)

    external, offset = {}, len(own.features)
    for key, source in plan.external.items():
        stop = offset + len(source.encoder.features)
        unseen = None
        if isinstance(source, Model):
            unseen = source.unseen_mask(x[:, offset:stop].copy(), target.y)
        external[key], offset = ExternalInput(source, offset, unseen), stop

    cells = pl.DataFrame([selected.cells(table, name) for name in plan.features])
    encoded = TrainingTable(
        x,
        target.y,
        target.task,
        encoder.features,
        target.classes,
        target.positive,
        request.metric or "log_loss",
        selected.groups,
        selected.times,
        plan.scheme,
        external,
        scoring=Scoring.of(request.metric, plan.spec, getattr(request, "quantiles", None)),
        monotone=monotone,
        exposure=None if exposure is None else x.shape[1] - 1,
        copies=None if plan.task == "anomaly" else find_copies(cells, target.y),
        time_column=next(iter(request.validation.time_columns), None),
    )
    columns = np.arange(len(own.features))
    return encoder, TrainingSet(encoded, np.arange(len(x)), selected.weights, columns)


def directions(monotone: Mapping[str, int] | None, positive: int | None) -> dict[str, int]:
    """Return a job's constraints as they bind the last output, which may be the negative class."""
    flip = -1 if positive == 0 else 1
    return {name: flip * sign for name, sign in (monotone or {}).items() if sign}
