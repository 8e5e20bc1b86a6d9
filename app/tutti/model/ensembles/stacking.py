"""Stacked generalisation (Wolpert, 1992): a meta-learner over the members' predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.ensembles.joint_members import JointMembers
from tutti.model.ensembles.voting import NodeEnsemble
from tutti.model.node import Decision, Node, require
from tutti.model.structural import SelectColumns
from tutti.model.trees.predictor import MIN_SWEEP_ROWS

# Forests give probabilities of exactly 0 and 1, whose log-odds would swamp a linear meta-learner.
ODDS_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class StackingEnsemble(NodeEnsemble):
    """Predicts with `meta`, from the members' outputs and the input's `passthrough` columns."""

    passthrough: Indices
    meta: Node

    def _meta_features(self, x: Matrix) -> Matrix:
        if len(x) < MIN_SWEEP_ROWS:
            predictions = list(self._joint.predict(x))
        else:
            predictions = [member.predict(x) for member in self.members]
        return meta_features(predictions, x.take(self.passthrough, axis=1))

    @cached_property
    def _joint(self) -> JointMembers:
        return JointMembers(self.members)

    def predict(self, x: Matrix) -> Matrix:
        return self.meta.predict(self._meta_features(x))

    def decide(self, x: Matrix) -> Decision:
        return self.meta.decide(self._meta_features(x))

    @property
    def decision_weights(self) -> Vector | None:
        return self.meta.decision_weights

    @property
    def member_weights(self) -> None:
        return None

    def validate(self, width: int) -> int:
        outputs = super().validate(width)
        inputs = len(self.members) * features_per_member(outputs) + SelectColumns(
            self.passthrough
        ).validate(width)
        require(self.meta.validate(inputs) == outputs, "the meta-learner has as many outputs")
        return outputs


def features_per_member(outputs: int) -> int:
    """Return how many columns a member gives the meta-learner. Of two classes, one is enough."""
    return 1 if outputs == 2 else outputs


def meta_features(predictions: Sequence[Matrix], passthrough: Matrix) -> Matrix:
    """Return the meta-learner's input: each member's columns, then the `passthrough` ones.

    Regression values are passed as they are. Probabilities become log-odds, the scale on which
    evidence adds up.
    """
    outputs = predictions[0].shape[1]
    features = np.concatenate([p[:, -features_per_member(outputs) :] for p in predictions], axis=1)
    if outputs > 1:
        features = np.log((features + ODDS_FLOOR) / (1 + ODDS_FLOOR - features))
    return np.concatenate([features, passthrough], axis=1)
