"""Encode a planned table, once, as the training set that every fit of the job draws on."""

import numpy as np
import polars as pl

from tutti.data.encoding import Encoder
from tutti.data.table import Table
from tutti.model.model import Model
from tutti.planning import Plan
from tutti.schemas.training import LearningTask
from tutti.training.core.data import ExternalInput, TrainingSet, TrainingTable
from tutti.training.validation.copies import find_copies


def prepare_data(plan: Plan[LearningTask], table: Table) -> tuple[Encoder, TrainingSet]:
    """Fit the encoder, and return it with the encoded rows.

    The job's features come first in the matrix. What external members read follows, and is not
    among the training set's `columns`, so no other member learns from it.
    """
    request, selected, target = plan.request, plan.selected, plan.target
    rows = None if len(selected.positions) == table.frame.height else selected.positions
    own = Encoder.fit(table, plan.features, rows)
    encoder = Encoder.concatenate([own, *(source.encoder for source in plan.external.values())])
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
        copies=None if plan.task == "anomaly" else find_copies(cells, target.y),
        time_column=next(iter(request.validation.time_columns), None),
    )
    columns = np.arange(len(own.features))
    return encoder, TrainingSet(encoded, np.arange(len(x)), selected.weights, columns)
