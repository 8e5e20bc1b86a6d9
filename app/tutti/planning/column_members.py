"""Decide what the column of a `column` member holds: values, labels or probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tutti.arrays import Mask
from tutti.data.cells import Column
from tutti.data.encoding import Encoder
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.planning.rows import SelectedRows
from tutti.planning.target import Target
from tutti.spec.base import Label
from tutti.spec.external import ColumnMember
from tutti.spec.labels import find_class, match_class

CLEAR_CORRELATION = 0.2


@dataclass(frozen=True, eq=False)
class PredictionColumns:
    """How a `column` member's cells are read."""

    encoder: Encoder
    names: tuple[str, ...]
    """In the order of the classes, where each has a column."""
    probability_of: int | None = None
    """The class, of two, that a single column gives the probability of."""
    labels: dict[float, int] = field(default_factory=dict)
    """Where the column holds labels: the class that each encoded cell stands for."""


def read_prediction_columns(
    spec: ColumnMember, table: Table, selected: SelectedRows, target: Target, pointer: str
) -> PredictionColumns:
    """Return how the member's columns are read, or refuse columns that fit no reading."""
    first, *others = (table.column(name, pointer) for name in spec.columns)
    cells = [selected.cells(table, name).drop_nulls() for name in spec.columns]
    encoder = Encoder.fit_one_to_one(table, dict.fromkeys(spec.columns), selected.positions)
    classes = target.classes

    if target.task == "regression":
        if not others and first.type == "number":
            return PredictionColumns(encoder, (first.name,))
        expected = "predicted values in one column of numbers"
    elif isinstance(spec.column, dict):
        names = {find_class(label, classes, pointer): name for label, name in spec.column.items()}
        if len(names) == len(classes) and all(map(_are_probabilities, cells)):
            return PredictionColumns(encoder, tuple(name for _, name in sorted(names.items())))
        expected = f"a column of probabilities from 0 to 1 for each of {listed(classes)}"
    else:
        if source := _as_labels(first, cells[0], encoder, classes):
            return source
        if len(classes) == 2 and _are_probabilities(cells[0]):
            return PredictionColumns(encoder, (first.name,), probability_of=target.positive)
        other = "probabilities from 0 to 1" if len(classes) == 2 else "be a map of class to column"
        found = listed(cells[0].unique().sort()[:4].to_list())
        expected = f"labels ({listed(classes)}), or {other}; it has {found}"
    detail = f"The member {listed(spec.columns)} must hold {expected}."
    raise TuttiError(Code.INVALID_SPEC, detail, pointer)


def _are_probabilities(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() and cells.is_between(0, 1).all()


def _as_labels(
    column: Column, cells: pl.Series, encoder: Encoder, classes: Sequence[Label]
) -> PredictionColumns | None:
    """Read the column as labels; None unless every value is one of the classes."""
    # Beside two classes that are words, a 1 is a probability and not a yes.
    words_against_numbers = column.type == "number" and isinstance(classes[0], str)
    if column.type == "datetime" or (words_against_numbers and len(classes) == 2):
        return None
    values = cells.unique().sort()
    if not 0 < len(values) <= 2 * len(classes):
        return None
    levels, labels = encoder.levels(column.name), {}
    for value in values:
        index = match_class(column.label(value), classes)
        if index is None:
            return None
        labels[float(levels.index(value) if isinstance(value, str) else value)] = index
    if column.binary and tuple(classes) == (0, 1):
        # Read as a probability, the column may later hold the numbers between as well.
        return PredictionColumns(encoder, (column.name,), probability_of=1)
    if column.type == "number":
        # A class that the column never named in training may still come in a request.
        labels |= {float(c): index for index, c in enumerate(classes) if not isinstance(c, str)}
    return PredictionColumns(encoder, (column.name,), labels=labels)


def check_direction(
    members: list[PredictionColumns], table: Table, selected: SelectedRows, target: Target
) -> None:
    """Refuse probabilities that seem to be of the class that is not the positive one."""
    positive = target.positive
    if positive is None:
        return
    names = [source.names[0] for source in members if source.probability_of == positive]
    if names and all(
        _anticorrelated(selected.cells(table, n), target.y == positive) for n in names
    ):
        raise TuttiError(
            Code.INVALID_SPEC,
            f"Column {quoted(names[0])} is read as the probability of "
            f"{quoted(target.classes[positive])}, the positive class, but it is higher for "
            f"{quoted(target.classes[1 - positive])}. Say which class it is for in 'positive'.",
            "/positive",
        )


def _anticorrelated(cells: pl.Series, truth: Mask) -> bool:
    """Whether the correlation is negative, by more than chance explains."""
    predicted = cells.cast(pl.Float64).fill_null(strategy="mean").to_numpy()
    correlation = np.corrcoef(predicted, truth)[0, 1] if np.ptp(predicted) > 0 else 0.0
    return bool(correlation < -max(CLEAR_CORRELATION, 4 / np.sqrt(len(truth))))
