"""Gives an imported model what training would have: scores, held-out errors and sample rows."""

from dataclasses import replace

import numpy as np

from tutti.convert.version import UNSCORED
from tutti.data.encoding import Encoder
from tutti.data.encoding.coders import NumberCoder
from tutti.data.table import Table
from tutti.metrics.labelled import labelled_rows
from tutti.metrics.scores import score
from tutti.model.latency import latency_us
from tutti.model.model import Model, sample_background
from tutti.model.training_profile import TrainingProfile
from tutti.schemas.training import Validation

MAX_ERRORS = 20_000


def with_held_out(model: Model, table: Table, dataset_hash: str) -> Model:
    """Return the model, scored on the rows of `table` that have its target."""
    rows, card = labelled_rows(model, table), model.card
    decision = model.decide(rows.x)
    if card.task == "regression":
        errors = np.abs(decision.outputs[:, 0] - rows.y)
    else:
        errors = 1 - decision.outputs[np.arange(len(rows.y)), rows.y.astype(np.int64)]
    note = (
        f"Its scores and intervals come from the {len(rows.y):,} rows given at import, and are "
        "optimistic if it was fitted on them. An imported version has no report."
    )
    scored = {
        "validation": Validation(method="holdout"),
        "dataset_hash": dataset_hash,
        "rows_used": len(rows.y),
        "metrics": score(card.task, rows.y, decision, None, model.positive),
        "latency_us": round(latency_us(model.root, rows.x), 1),
        "notes": [note if each == UNSCORED else each for each in card.notes],
    }
    return replace(
        model,
        encoder=_with_scales(model, table),
        card=card.model_copy(update=scored),
        held_out_errors=np.sort(np.random.default_rng(card.seed).permutation(errors)[:MAX_ERRORS]),
        background=sample_background(rows.x, card.seed),
        profile=TrainingProfile.of(model.encoder, rows.x, decision),
    )


def _with_scales(model: Model, table: Table) -> Encoder:
    """Return the encoder with the table's unit for the target, and its bare numbers' magnitudes."""
    magnitudes = {c.name: c.magnitudes for c in table.columns if c.unit is None}
    coders = tuple(
        NumberCoder(column=coder.column.with_changes(magnitudes=magnitudes.get(coder.column.name)))
        if isinstance(coder, NumberCoder)
        else coder
        for coder in model.encoder.coders
    )
    target = table.column(model.card.target or "") if model.card.task == "regression" else None
    return Encoder(coders=coders, table_columns=model.encoder.table_columns, target=target)
