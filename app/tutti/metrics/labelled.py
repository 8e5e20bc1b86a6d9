"""Encode a table's rows and target, so that a trained model can be scored on them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.data.cells import Column
from tutti.data.cells.numbers import is_currency
from tutti.data.series import read_series
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.model.model import Model
from tutti.spec.base import Label
from tutti.spec.labels import match_class


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """The rows that have a target, encoded as one model encodes them."""

    x: Matrix
    y: Vector
    unseen: Mask
    """Which rows the model was not fitted on."""
    positions: Indices
    """The rows' indices in the table."""


def labelled_rows(model: Model, table: Table) -> LabelledRows:
    """Encode the rows of a table that have a target; refuse a target that the model cannot have."""
    if model.card.task == "anomaly":
        raise TuttiError(
            Code.INVALID_REQUEST, "An anomaly model has no target, so it cannot be scored."
        )
    if model.card.target is None:
        raise TuttiError(
            Code.INVALID_REQUEST, "This version was imported without its target. Give 'target'."
        )
    column = table.column(model.card.target)
    cells = target_cells(model, table, column.name)
    positions = np.flatnonzero(cells.is_not_null().to_numpy())
    if not len(positions):
        detail = f"Column {quoted(column.name)} is empty. Use a dataset with its true values."
        raise TuttiError(Code.INVALID_TARGET, detail, "/dataset")
    x = model.encoder.encode_table(table).x.take(positions, axis=0)
    y = _encode_target(model, column, cells.drop_nulls())
    return LabelledRows(x, y, model.unseen_mask(x, y), positions)


def target_cells(model: Model, table: Table, name: str) -> pl.Series:
    """Return a table's target in the unit that the model predicts, or raise if it has another."""
    rules, own = model.encoder.target, table.column(name)
    if rules is None or own.type != "number":
        return table.frame.get_column(name)
    if (
        own.unit
        and not is_currency(own.unit)
        and not (rules.unit or rules.duration or rules.magnitudes)
    ):
        raise TuttiError(
            Code.INVALID_VALUE,
            f"Column {quoted(name)} is in {quoted(own.unit)}, but the version knows no unit for "
            "its target. Upload the column as bare numbers, in the unit that the version predicts.",
        )
    if own.unit == rules.unit:
        return table.frame.get_column(name)
    return read_series(rules, table.for_rules(name, rules)).values_or_raise(rules)


def encode_labels(column: Column, cells: pl.Series) -> tuple[list[Label], Indices]:
    """Return the distinct labels as uploaded, sorted, and each cell's index among them."""
    distinct = cells.unique().sort()
    labels = [column.label(value) for value in distinct]
    return labels, distinct.search_sorted(cells).to_numpy().astype(np.int64)


def _encode_target(model: Model, column: Column, cells: pl.Series) -> Vector:
    classes = model.card.classes
    if column.type == "datetime" or (classes is None and column.type not in ("number", "boolean")):
        raise TuttiError(
            Code.INVALID_TARGET,
            f"Column {quoted(column.name)} is of type {column.type} here, which is not what the "
            "model predicts. Use a dataset whose target is as in training.",
        )
    if classes is None:
        return cells.cast(pl.Float64).to_numpy(writable=True)
    if column.written and isinstance(classes[0], str):  # The class 1.10 is not the class 1.1.
        column = column.with_changes(quoted=True)
    labels, indices = encode_labels(column, cells)
    known = []
    for label in labels:
        if (position := match_class(label, classes)) is None:
            raise TuttiError(
                Code.INVALID_TARGET,
                f"Column {quoted(column.name)} holds {quoted(label)}, but the model's classes are "
                f"{listed(classes)}. Leave those rows out, or train a version that knows them.",
            )
        known.append(position)
    return np.array(known, np.float64)[indices]
