"""A table's rows as a test for a trained model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.data.cells import Column
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.model.model import Model
from tutti.spec.base import Label
from tutti.spec.labels import match_class


@dataclass(frozen=True, eq=False)
class LabelledRows:
    x: Matrix
    y: Vector
    unseen: Mask
    """Which rows the model was not fitted on."""
    positions: Indices
    """Where the rows stand in the table. Those without a target are left out."""


def labelled_rows(model: Model, table: Table) -> LabelledRows:
    if model.card.target is None:
        raise TuttiError(
            Code.INVALID_REQUEST, "An anomaly detector has no target, so rows cannot score it."
        )
    column = table.column(model.card.target)
    cells = table.frame.get_column(column.name)
    positions = np.flatnonzero(cells.is_not_null().to_numpy())
    x = model.encoder.encode_table(table).x.take(positions, axis=0)
    y = _as_the_model_knows_it(model, column, cells.drop_nulls())
    return LabelledRows(x, y, model.unseen_mask(x, y), positions)


def encode_labels(column: Column, cells: pl.Series) -> tuple[list[Label], Indices]:
    """The labels as they were uploaded, in ascending order, and each cell's place among them."""
    labels = [column.label(value) for value in cells.unique().sort()]
    return labels, cells.rank("dense").to_numpy().astype(np.int64) - 1


def _as_the_model_knows_it(model: Model, column: Column, cells: pl.Series) -> Vector:
    classes = model.card.classes
    if column.type == "datetime" or (classes is None and column.type not in ("number", "boolean")):
        raise TuttiError(
            Code.INVALID_TARGET,
            f"Column {quoted(column.name)} is of type {column.type} here, which is not what the "
            "model predicts. Use a dataset whose target is as in training.",
        )
    if classes is None:
        return cells.cast(pl.Float64).to_numpy(writable=True)
    labels, places = encode_labels(column, cells)
    known = []
    for label in labels:
        if (position := match_class(label, classes)) is None:
            raise TuttiError(
                Code.INVALID_TARGET,
                f"Column {quoted(column.name)} holds {quoted(label)}, but the model's classes are "
                f"{listed(classes)}. Leave those rows out, or train a version that knows them.",
            )
        known.append(position)
    return np.array(known, np.float64)[places]
