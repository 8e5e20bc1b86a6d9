"""A node is one step of a compiled model: a matrix in, a matrix out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import Field, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tutti.arrays import Cube, Indices, Mask, Matrix, Vector
from tutti.errors import Code, TuttiError
from tutti.spec.base import Rule

ABSTAIN = -1


class Decision(NamedTuple):
    outputs: Matrix
    labels: Indices
    """Class positions, or `ABSTAIN`. Regression has one output, so its labels are all 0."""

    @classmethod
    def of(cls, outputs: Matrix, lean: Vector | None = None) -> "Decision":
        tilted = outputs if lean is None else outputs * lean
        if tilted.shape[1] > 2 or len(tilted) < 100:
            return cls(outputs, tilted.argmax(axis=1))
        # argmax starts afresh on each row, which would cost more than a linear model does.
        return cls(outputs, (tilted[:, -1] > tilted[:, 0]).astype(np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Decision"]) -> "Decision":
        if len(parts) == 1:
            return parts[0]
        outputs, labels = zip(*parts, strict=True)
        return cls(np.concatenate(outputs), np.concatenate(labels))

    def take(self, rows: Indices | Mask) -> "Decision":
        return Decision(self.outputs[rows], self.labels[rows])


class Node(ABC):
    """Subclasses are frozen dataclasses, and their fields are exactly what an artifact stores.

    A field is a type from `tutti.arrays`, a JSON scalar, a node, a dataclass of such fields, or a
    tuple of one of those. What a kernel derives for speed is a `cached_property`.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    kinds: ClassVar[dict[str, type["Node"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls.kind = kind
            Node.kinds[kind] = cls

    def __getstate__(self) -> dict[str, Any]:
        """What is sent across a cluster. Derived layouts are as large again, and quick to make."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @abstractmethod
    def predict(self, x: Matrix) -> Matrix:
        """Map C-contiguous, writable (rows, width) to (rows, outputs), each row on its own.

        A model's outputs are its class probabilities, or one value. A detector's are
        (1 - score, score).
        """

    @abstractmethod
    def validate(self, width: int) -> int:
        """Prove that every shape and index is safe for any `width` floats; give the outputs."""

    @classmethod
    def examples(cls) -> Iterator[tuple["Node", Matrix]]:
        """Tiny nodes, with inputs that between them reach every kernel the kind serves with."""
        yield from ()

    @property
    def decision_weights(self) -> Vector | None:
        """Per-class factors that turn true probabilities into the decision, where it is tilted."""
        return None

    def decide(self, x: Matrix) -> Decision:
        return Decision.of(self.predict(x), self.decision_weights)

    @property
    def size(self) -> int:
        """How many members or boosting rounds `first` can choose from."""
        return 1

    def truncate(self, count: int) -> "Node":
        """The ensemble as it stood after `count` of its `size` members."""
        return self

    def with_rule(self, rule: Rule) -> "Node":
        """The same members, combined by another rule."""
        raise TuttiError(
            Code.INVALID_REQUEST,
            "This model has no members that vote, so 'combine' does not apply. Leave it out.",
        )

    @property
    def ensemble(self) -> "Ensemble | None":
        """The members whose own answers can be shown, if there are any."""
        return None


class MemberOutputs(NamedTuple):
    """What each member said."""

    outputs: Cube
    """Shaped (members, rows, outputs)."""
    labels: Indices
    """Shaped (members, rows)."""


class Ensemble(Node):
    """A node made of members that each give a whole answer."""

    @abstractmethod
    def predict_members(self, x: Matrix) -> MemberOutputs:
        """Memory grows with members x rows x outputs: give large inputs in slices."""

    @property
    @abstractmethod
    def member_names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def member_weights(self) -> Vector | None:
        """Shares that sum to 1, or None where a meta-learner decides."""

    @property
    def ensemble(self) -> "Ensemble":
        return self


def require(condition: object, claim: str) -> None:
    """State one fact that a stored node must satisfy, such as 'children follow their parent'."""
    if not condition:
        raise TuttiError(
            Code.INVALID_ARTIFACT,
            f"The model file is damaged: it is not true that {claim}. Export it again.",
        )
