"""Encode a planned table, once, as the sample that every fit of the job draws on."""

import numpy as np

from tutti.encoding import Encoder
from tutti.plan import Plan
from tutti.runtime.model import Model
from tutti.spec.training import Question
from tutti.tables import Table
from tutti.training.core.data import ExternalInput, TrainingSet, TrainingTable


def prepare(plan: Plan[Question], table: Table) -> tuple[Encoder, TrainingSet]:
    """The features come first; what borrowed members read follows, out of other members' sight."""
    question, used, target = plan.question, plan.used, plan.target
    rows = None if len(used.positions) == table.frame.height else used.positions
    own = Encoder.learn(table, plan.features, rows, calendar_only=question.validation.time_columns)
    encoder = Encoder.joined([own, *(source.encoder for source in plan.borrowed.values())])
    x = encoder.encode_table(table).x
    x = x if rows is None else x.take(rows, axis=0)

    borrowed, offset = {}, len(own.features)
    for key, source in plan.borrowed.items():
        stop = offset + len(source.encoder.features)
        unseen = (
            source.is_new_to(x[:, offset:stop].copy(), target.y)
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
