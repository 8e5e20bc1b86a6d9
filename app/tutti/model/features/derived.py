"""A node that reads derived features besides the encoder's, and their sharing between members."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.calibration import Wrapper
from tutti.model.ensembles.voting import NodeEnsemble
from tutti.model.node import Decision, Ensemble, EnsembleView, MemberOutputs, Node, require
from tutti.model.structural import Pipeline, SelectColumns
from tutti.spec.base import Rule


@dataclass(frozen=True, eq=False)
class WithFeatures(Wrapper):
    """Gives `inner` the input's first `width` columns, then the outputs of each of `features`."""

    width: int
    features: tuple[Node, ...]
    key: str
    """Equal where the features were learned from the same rows. One's then begin the other's."""

    def widen(self, x: Matrix) -> Matrix:
        """Return the input of `inner`."""
        return np.concatenate([x[:, : self.width], *[f.predict(x) for f in self.features]], axis=1)

    def predict(self, x: Matrix) -> Matrix:
        return self.inner.predict(self.widen(x))

    def decide(self, x: Matrix) -> Decision:
        return self.inner.decide(self.widen(x))

    @property
    def decision_weights(self) -> Vector | None:
        return self.inner.decision_weights

    def with_rule(self, rule: Rule) -> Node:
        return replace(self, inner=self.inner.with_rule(rule))

    @property
    def ensemble(self) -> Ensemble | None:
        inner = self.inner.ensemble
        return None if inner is None else _EnsembleWithFeatures(self, inner)

    def validate(self, width: int) -> int:
        require(0 <= self.width <= width, "derived features follow columns that exist")
        return self.inner.validate(self.width + _outputs(self.features, width))


def _outputs(features: Iterable[Node], width: int) -> int:
    return sum(node.validate(width) for node in features)


@dataclass(frozen=True, eq=False)
class _EnsembleWithFeatures(EnsembleView):
    """The ensemble inside `node`, as one that reads the encoder's features."""

    node: WithFeatures
    inner: Ensemble

    def predict(self, x: Matrix) -> Matrix:
        return self.inner.predict(self.node.widen(x))

    def predict_members(self, x: Matrix) -> MemberOutputs:
        return self.inner.predict_members(self.node.widen(x))

    @property
    def combiner(self) -> Ensemble:
        return self.inner.combiner

    def validate(self, width: int) -> int:
        return self.node.validate(width)


def share_features(node: Node) -> Node:
    """Move derived features from an ensemble's members to its front.

    Members that were fitted on the same rows have the same features, which are then computed and
    stored once. Members of different folds each pick out their own.
    """
    fullest: dict[str, WithFeatures] = {}

    def note(member: WithFeatures) -> Node:
        known = fullest.get(member.key, member)
        fullest[member.key] = max(known, member, key=lambda each: len(each.features))
        return member

    _replace_wrapped(node, note)
    if not fullest:
        return node
    first = next(iter(fullest.values()))
    columns: dict[str, Indices] = {}
    for key, member in fullest.items():
        start = first.width + sum(map(len, columns.values()))
        columns[key] = start + np.arange(_outputs(member.features, first.width))

    def unwrap(member: WithFeatures) -> Node:
        if member.key == first.key:
            return member.inner
        own = np.append(np.arange(first.width), columns[member.key])
        return Pipeline(SelectColumns(own), member.inner)

    features = tuple(feature for member in fullest.values() for feature in member.features)
    return WithFeatures(_replace_wrapped(node, unwrap), first.width, features, "+".join(fullest))


def _replace_wrapped(node: Node, change: Callable[[WithFeatures], Node]) -> Node:
    """Apply `change` to each member, at any depth, that derives features from `node`'s input."""
    if isinstance(node, WithFeatures):
        return change(node)
    if isinstance(node, NodeEnsemble):
        return replace(node, members=tuple(_replace_wrapped(m, change) for m in node.members))
    return node
