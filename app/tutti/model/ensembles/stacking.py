"""A meta-learner over the members' predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.ensembles.voting import predict_each, validate_members
from tutti.model.node import Decision, Ensemble, MemberOutputs, Node, require
from tutti.model.structural import SelectColumns

# Forests give probabilities of exactly 0 and 1, whose log-odds would swamp a linear meta-learner.
ODDS_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class StackingEnsemble(Ensemble, kind="stack"):
    members: tuple[Node, ...]
    names: tuple[str, ...]
    passthrough: Indices
    meta: Node

    def _meta_input(self, x: Matrix) -> Matrix:
        predictions = [member.predict(x) for member in self.members]
        return meta_features(predictions, x.take(self.passthrough, axis=1))

    def predict(self, x: Matrix) -> Matrix:
        return self.meta.predict(self._meta_input(x))

    def decide(self, x: Matrix) -> Decision:
        return self.meta.decide(self._meta_input(x))

    @property
    def decision_weights(self) -> Vector | None:
        return self.meta.decision_weights

    def predict_members(self, x: Matrix) -> MemberOutputs:
        return predict_each(self.members, x)

    @property
    def member_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def member_weights(self) -> None:
        return None

    def validate(self, width: int) -> int:
        require(len(self.names) == len(self.members), "each member has a name")
        outputs = validate_members(self.members, width)
        inputs = len(self.members) * features_per_member(outputs) + SelectColumns(
            self.passthrough
        ).validate(width)
        require(self.meta.validate(inputs) == outputs, "the meta-learner answers as members do")
        return outputs


def features_per_member(outputs: int) -> int:
    """Columns that each member gives the meta-learner. Of two classes, one says it all."""
    return 1 if outputs == 2 else outputs


def meta_features(predictions: Sequence[Matrix], passthrough: Matrix) -> Matrix:
    """Values as they are; probabilities as log-odds, the scale on which evidence adds up."""
    outputs = predictions[0].shape[1]
    told = np.concatenate([p[:, -features_per_member(outputs) :] for p in predictions], axis=1)
    if outputs > 1:
        told = np.log((told + ODDS_FLOOR) / (1 + ODDS_FLOOR - told))
    return np.concatenate([told, passthrough], axis=1)
