"""A model's predictions for some rows, rendered as a JSON document or as a frame."""

from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.schemas.predictions import Explanation
from tutti.spec.base import Label

ANOMALY_LABELS: list[Label] = [False, True]


class MemberDecision(NamedTuple):
    """One member's own predictions."""

    name: str
    weight: float | None
    decision: Decision


@dataclass(slots=True)
class PredictionResult:
    """A model's predictions, and the extras that were asked for.

    `quantiles` has shape (rows, levels), `intervals` (rows, 2), and `sets` (rows, classes). The
    class is not frozen, because one is made for every request and freezing triples that cost.
    """

    model: Model
    decision: Decision
    warnings: list[str]
    quantiles: Matrix | None = None
    members: list[MemberDecision] | None = None
    intervals: Matrix | None = None
    sets: Mask | None = None
    explanations: list[Explanation] | None = None

    @property
    def predictions(self) -> list[Any]:
        """Labels as they were uploaded (None for an abstention), values, or anomaly flags."""
        return self._as_list(self.decision)

    @property
    def probabilities(self) -> Matrix | None:
        """Shape (rows, classes), for classification only."""
        return self.decision.outputs if self.model.card.task == "classification" else None

    @property
    def scores(self) -> Vector | None:
        """Anomaly scores of shape (rows,), for anomaly detection only."""
        return self.decision.outputs[:, 1].copy() if self.model.card.task == "anomaly" else None

    @property
    def quantiles_by_level(self) -> dict[str, Vector]:
        """Each quantile's values, under its level as JSON spells it. Empty if there are none."""
        if self.quantiles is None:
            return {}
        levels = map(str, self.model.card.quantiles or ())
        return dict(zip(levels, np.ascontiguousarray(self.quantiles.T), strict=True))

    def to_document(self) -> dict[str, Any]:
        """Return the fields of `Predictions` that apply, with arrays left for orjson to write."""
        card = self.model.card
        fields: dict[str, Any] = {"predictions": self._as_list(self.decision)}
        if card.task == "classification":
            fields["classes"] = card.classes
            fields["probabilities"] = np.ascontiguousarray(self.decision.outputs)
        elif card.task == "anomaly":
            fields["scores"] = self.scores
        if self.quantiles is not None:
            fields["quantiles"] = self.quantiles_by_level
        if self.members is not None:
            fields["members"] = [
                {"name": name, "weight": weight, "predictions": self._as_list(decision)}
                for name, weight, decision in self.members
            ]
        if self.intervals is not None:
            fields["intervals"] = np.ascontiguousarray(self.intervals)
        if self.sets is not None:
            fields["sets"] = [list(compress(self._labels, row)) for row in self.sets.tolist()]
        if self.explanations is not None:
            fields["explanations"] = [each.model_dump() for each in self.explanations]
        if self.warnings:
            fields["warnings"] = self.warnings
        return fields

    def to_frame(self, kept: pl.DataFrame | None = None) -> pl.DataFrame:
        """Return a row for each input row, `kept` first. A name that is taken gains `_input`."""
        columns = self._columns()
        taken = set(columns)
        inputs = [] if kept is None else kept.get_columns()
        names = taken | {column.name for column in inputs}
        for position, column in enumerate(inputs):
            if column.name in taken:
                name = column.name
                while name in names:
                    name += "_input"
                names.add(name)
                inputs[position] = column.alias(name)
        return pl.DataFrame([*inputs, *(pl.Series(name, data) for name, data in columns.items())])

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {"prediction": self._as_series(self.decision)}
        labels = [_label_text(label) for label in self._labels]
        if (probabilities := self.probabilities) is not None:
            columns |= _prefixed("probability", labels, probabilities)
        if (scores := self.scores) is not None:
            columns["score"] = scores
        columns |= {f"quantile_{level}": each for level, each in self.quantiles_by_level.items()}
        if self.intervals is not None:
            columns |= _prefixed("interval", ["low", "high"], self.intervals)
        if self.sets is not None:
            columns |= _prefixed("in_set", labels, self.sets)
        for member in self.members or ():
            columns[f"member_{member.name}"] = self._as_series(member.decision)
        if explanations := self.explanations:
            columns["base"] = [each.base for each in explanations]
            for name in explanations[0].contributions:
                columns[f"contribution_{name}"] = [e.contributions[name] for e in explanations]
        return columns

    @property
    def _labels(self) -> list[Label]:
        card = self.model.card
        return ANOMALY_LABELS if card.task == "anomaly" else card.classes or []

    def _as_list(self, decision: Decision) -> list[Any]:
        labels = self._labels
        if not labels:
            values: list[float] = decision.outputs.ravel().tolist()
            return values
        return [labels[at] if at >= 0 else None for at in decision.labels.tolist()]

    def _as_series(self, decision: Decision) -> pl.Series:
        labels = self._labels
        if not labels:
            return pl.Series(decision.outputs[:, 0])
        # An abstention's position, -1, picks the null at the end.
        positions: Indices = decision.labels
        return pl.Series([*labels, None], strict=False).gather(positions)


def _label_text(label: Label) -> str:
    """Return a label as JSON spells it."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def _prefixed(prefix: str, names: list[str], matrix: Matrix | Mask) -> dict[str, Any]:
    return {f"{prefix}_{name}": matrix[:, position] for position, name in enumerate(names)}
