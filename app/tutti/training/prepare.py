"""Encode a planned table, once, as the sample that every fit of the job draws on."""

import numpy as np

from tutti.data.encoding import Encoder
from tutti.data.table import Table
from tutti.model.model import Model
from tutti.planning import Plan
from tutti.schemas.training import LearningTask
from tutti.training.core.data import ExternalInput, TrainingSet, TrainingTable


def prepare_data(plan: Plan[LearningTask], table: Table) -> tuple[Encoder, TrainingSet]:
    """The features come first; what borrowed members read follows, out of other members' sight."""
    question, used, target = plan.request, plan.selected, plan.target
    rows = None if len(used.positions) == table.frame.height else used.positions
    own = Encoder.fit(table, plan.features, rows, calendar_only=question.validation.time_columns)
    encoder = Encoder.concatenate([own, *(source.encoder for source in plan.external.values())])
    x = encoder.encode_table(table).x
    x = x if rows is None else x.take(rows, axis=0)

    borrowed, offset = {}, len(own.features)
    for key, source in plan.external.items():
        stop = offset + len(source.encoder.features)
        unseen = (
            source.unseen_mask(x[:, offset:stop].copy(), target.y)
            if isinstance(source, Model)
            else None
        )
        borrowed[key], offset = ExternalInput(source, offset, unseen), stop

    encoded = TrainingTable(
        x,
        target.y,
        target.task,
        encoder.features,
        target.classes,
        target.positive,
        question.metric or "log_loss",
        used.groups,
        used.times,
        plan.scheme,
        borrowed,
    )
    return encoder, TrainingSet(
        encoded, np.arange(len(x)), used.weights, np.arange(len(own.features))
    )
