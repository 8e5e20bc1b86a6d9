"""Decide what the column of a `column` member holds: values, labels or probabilities."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tutti.encoding import Encoder
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.plan.rows import Rows
from tutti.plan.target import Target
from tutti.runtime.labelled import classes_of
from tutti.spec.ensembles import ColumnMember
from tutti.spec.labels import find_class, match_class
from tutti.tables import Table


@dataclass(frozen=True, eq=False)
class GivenColumns:
    """How a `column` member's cells are read."""

    encoder: Encoder
    names: tuple[str, ...]
    """In the order of the classes, where each has a column."""
    only: int | None = None
    """The class, of two, that a single column gives the probability of."""
    labels: dict[float, int] = field(default_factory=dict)
    """Where the column holds labels: the class that each encoded cell stands for."""


def read_given(
    spec: ColumnMember, table: Table, used: Rows, target: Target, pointer: str
) -> GivenColumns:
    columns = [table.column(name, pointer) for name in spec.columns]
    encoder = Encoder.plain(table, dict.fromkeys(spec.columns), used.positions)
    first, classes = columns[0], target.classes

    def refuse(expected: str) -> TuttiError:
        detail = f"The member {listed(spec.columns)} must hold {expected}."
        return TuttiError(Code.INVALID_SPEC, detail, pointer)

    def hold_probabilities() -> bool:
        cells = (used.cells(table, column.name) for column in columns)
        return all(c.dtype.is_numeric() and c.is_between(0, 1).all() for c in cells)

    if target.task == "regression":
        if len(columns) > 1 or first.type != "number":
            raise refuse("predicted values in one column of numbers")
        return GivenColumns(encoder, (first.name,))
    if isinstance(spec.column, dict):
        by_class = {
            find_class(label, classes, pointer): name for label, name in spec.column.items()
        }
        if len(by_class) < len(classes) or not hold_probabilities():
            raise refuse(f"a column of probabilities from 0 to 1 for each of {listed(classes)}")
        return GivenColumns(encoder, tuple(name for _, name in sorted(by_class.items())))

    cells = used.cells(table, first.name).drop_nulls()
    if first.type != "datetime" and 0 < cells.n_unique() <= 2 * len(classes):
        said = classes_of(first, cells)[0]
        # Numbers are labels only among numeric classes: else a 1 is a probability.
        comparable = first.type != "number" or len(classes) > 2 or not isinstance(classes[0], str)
        places = [match_class(label, classes) for label in said]
        if comparable and None not in places:
            if first.binary and len(classes) == 2 and tuple(classes) == (0, 1):
                return GivenColumns(encoder, (first.name,), only=1)
            levels = encoder.levels(first.name)
            codes = [levels.index(v) if isinstance(v, str) else v for v in cells.unique().sort()]
            labels = {float(c): p for c, p in zip(codes, places, strict=True) if p is not None}
            return GivenColumns(encoder, (first.name,), labels=labels)
    if len(classes) == 2 and hold_probabilities():
        return GivenColumns(encoder, (first.name,), only=target.positive)
    alternative = (
        "probabilities from 0 to 1" if len(classes) == 2 else "be a map of class to column"
    )
    found = listed(cells.unique().sort()[:4].to_list())
    raise refuse(f"labels ({listed(classes)}), or {alternative}; it has {found}")


def check_direction(members: list[GivenColumns], table: Table, used: Rows, target: Target) -> None:
    """Catch probabilities of the commoner class, which is not the positive one by default."""
    columns = [
        given for given in members if given.only is not None and given.only == target.positive
    ]
    truth = target.y == target.positive
    backwards = []
    for given in columns:
        told = (
            used.cells(table, given.names[0]).cast(pl.Float64).fill_null(strategy="mean").to_numpy()
        )
        agreement = np.corrcoef(told, truth)[0, 1] if np.ptp(told) > 0 else 0.0
        backwards.append(agreement < -max(0.2, 4 / np.sqrt(len(truth))))
    if backwards and all(backwards) and target.positive is not None:
        positive, other = target.classes[target.positive], target.classes[1 - target.positive]
        raise TuttiError(
            Code.INVALID_SPEC,
            f"Column {quoted(columns[0].names[0])} is read as the probability of "
            f"{quoted(positive)}, the rarer class, but it is higher for {quoted(other)}. "
            "Say which class it is for in 'positive'.",
            "/positive",
        )
