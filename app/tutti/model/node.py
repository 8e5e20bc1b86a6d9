"""The interface of a node: one step of a compiled model, from a matrix to a matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import Field, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tutti.arrays import Cube, Indices, Mask, Matrix, Vector
from tutti.errors import Code, TuttiError
from tutti.spec.base import Rule

ABSTAIN = -1
"""The label of a row on which no class won a majority."""


class Decision(NamedTuple):
    """A node's outputs for some rows, and the label that it chose for each."""

    outputs: Matrix
    """Shape (rows, outputs)."""
    labels: Indices
    """Shape (rows,): class indices, or `ABSTAIN`. In regression they are all 0."""

    @classmethod
    def of(cls, outputs: Matrix, decision_weights: Vector | None = None) -> "Decision":
        """Label each row with the argmax of its outputs times the decision weights."""
        weighted = outputs if decision_weights is None else outputs * decision_weights
        if weighted.shape[1] > 2 or len(weighted) < 100:
            return cls(outputs, weighted.argmax(axis=1))
        # On two columns, argmax's overhead per row exceeds a linear model's whole cost.
        return cls(outputs, (weighted[:, -1] > weighted[:, 0]).astype(np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Decision"]) -> "Decision":
        """Join the decisions for consecutive batches of rows."""
        if len(parts) == 1:
            return parts[0]
        outputs, labels = zip(*parts, strict=True)
        return cls(np.concatenate(outputs), np.concatenate(labels))

    def take(self, rows: Indices | Mask) -> "Decision":
        """Return the decision for some of the rows."""
        return Decision(self.outputs[rows], self.labels[rows])


class Node(ABC):
    """One step of a compiled model.

    Subclasses are frozen dataclasses listed in `kinds.py`, and an artifact stores exactly their
    fields. A field is a type from `tutti.arrays`, a JSON scalar, a node, a dataclass of such
    fields, or a tuple of one of those. What a kernel derives for speed is a `cached_property`.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __getstate__(self) -> dict[str, Any]:
        """Send only the fields to a cluster: derived layouts are as large, and quick to rebuild."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @abstractmethod
    def predict(self, x: Matrix) -> Matrix:
        """Map C-contiguous, writable `x` of shape (rows, width) to shape (rows, outputs).

        No row's result depends on another row. A root node's outputs are the class probabilities in
        classification, one value in regression, and (1 - score, score) in anomaly detection.
        """

    @abstractmethod
    def validate(self, width: int) -> int:
        """Check that the node is safe on any input of `width` columns; return its output count.

        Kernels check no bounds, so this must cover every shape and index that they rely on.
        """

    @property
    def decision_weights(self) -> Vector | None:
        """Per-class factors that multiply the probabilities before the argmax, if there are any.

        They let labels follow class weights or a threshold while the probabilities stay calibrated.
        """
        return None

    def decide(self, x: Matrix) -> Decision:
        """Return the outputs for `x`, and a label for each row."""
        return Decision.of(self.predict(x), self.decision_weights)

    @property
    def size(self) -> int:
        """The number of members or boosting rounds: the largest count that `truncate` takes."""
        return 1

    def truncate(self, count: int) -> "Node":
        """Return the ensemble as it was after its first `count` members or rounds."""
        return self

    def with_rule(self, rule: Rule) -> "Node":
        """Return the same members, combined by another rule."""
        raise TuttiError(
            Code.INVALID_REQUEST,
            "This model has no members that vote, so 'combine' does not apply. Leave it out.",
        )

    @property
    def ensemble(self) -> "Ensemble | None":
        """The node whose members' predictions can be shown, if there is one."""
        return None


class MemberOutputs(NamedTuple):
    """Each member's outputs and labels for the same rows."""

    outputs: Cube
    """Shape (members, rows, outputs)."""
    labels: Indices
    """Shape (members, rows)."""

    @classmethod
    def of(cls, decisions: Sequence[Decision]) -> "MemberOutputs":
        """Stack one decision for each member."""
        return cls(*map(np.array, zip(*decisions, strict=True)))

    def take(self, members: Indices | slice) -> "MemberOutputs":
        """Return the outputs and labels of some of the members."""
        return MemberOutputs(self.outputs[members], self.labels[members])


class Ensemble(Node):
    """A node made of members that each make a complete prediction."""

    @abstractmethod
    def predict_members(self, x: Matrix) -> MemberOutputs:
        """Return each member's prediction. That is large, so pass large inputs in slices."""

    @property
    @abstractmethod
    def member_names(self) -> tuple[str, ...]:
        """The members' names, in order."""

    @property
    @abstractmethod
    def member_weights(self) -> Vector | None:
        """The members' weights, which sum to 1, or None if a meta-learner combines them."""

    @property
    def combiner(self) -> "Ensemble":
        """The ensemble that holds the rule for combining the members: this one, unless it wraps."""
        return self

    @property
    def ensemble(self) -> "Ensemble":
        return self


class EnsembleView(Ensemble):
    """The members of `inner`, with other inputs or outputs. A view is never stored."""

    inner: Ensemble

    @property
    def member_names(self) -> tuple[str, ...]:
        return self.inner.member_names

    @property
    def member_weights(self) -> Vector | None:
        return self.inner.member_weights


def require(condition: object, expectation: str) -> None:
    """Refuse the artifact unless `condition` holds. `expectation` says it in words."""
    if not condition:
        raise TuttiError(
            Code.INVALID_ARTIFACT,
            f"The model file is damaged: it is not true that {expectation}. Export it again.",
        )


def in_range(indices: Indices, count: int) -> bool:
    """Return whether every index is valid for a sequence of `count` items."""
    return bool(((indices >= 0) & (indices < count)).all())
