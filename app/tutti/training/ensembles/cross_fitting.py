"""Score a combiner on held-out predictions that it did not learn from.

Weights chosen among enough noise fit that noise: scored on the rows that chose them, a blend of
useless members looks useful.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.node import Decision, Node
from tutti.training.core.context import FitContext
from tutti.training.core.out_of_fold import FoldModel, OutOfFold
from tutti.training.ensembles.members import FittedMember
from tutti.training.validation.cv_plan import CvPlan
from tutti.training.validation.splits import Fold, cross_fitting_folds

Combiner = Callable[[Sequence[Node]], Node]
"""A learned combiner: it puts member nodes together into the ensemble."""


@dataclass(frozen=True, eq=False)
class _Replay(Node):
    """Stands in for a fold's member. The input's last column says which answer to repeat."""

    member: Node
    answers: Decision

    def decide(self, x: Matrix) -> Decision:
        return self.answers.take(x[:, -1].astype(np.int64))

    def predict(self, x: Matrix) -> Matrix:
        return self.decide(x).outputs

    @property
    def decision_weights(self) -> Vector | None:
        return self.member.decision_weights

    def validate(self, width: int) -> int:
        return self.member.validate(width - 1)


def cross_fit(
    schedule: CvPlan,
    members: Sequence[FittedMember],
    learn: Callable[[Indices], Combiner],
    context: FitContext,
) -> OutOfFold | None:
    """`learn` is given places among the schedule's held-out rows."""
    held, fold_of = schedule.held_out_data, schedule.fold_ids
    folds = [np.flatnonzero(fold_of == k) for k in range(len(schedule.folds))]
    pairs = cross_fitting_folds(held, folds, schedule.seed)
    if not pairs:
        return None

    def examine(pair: Fold) -> tuple[Decision, FoldModel]:
        turn = fold_of[pair.test[0]]
        nodes = [member.fold_nodes[turn] for member in members]
        assemble = learn(pair.train)
        replays = [_Replay(node, m.out_of_fold) for node, m in zip(nodes, members, strict=True)]
        x = np.column_stack([held.take(pair.test).full_x, pair.test])
        witness = FoldModel(
            assemble(nodes), schedule.folds[turn].train, schedule.held_out[pair.test]
        )
        return assemble(replays).decide(x), witness

    decisions, witnesses = zip(*context.map_in_threads(examine, pairs), strict=True)
    places = np.concatenate([pair.test for pair in pairs])
    order = np.argsort(places)
    return OutOfFold(
        schedule.held_out[places[order]],
        Decision.concatenate(decisions).take(order),
        fold_of[places[order]] - schedule.warm_up_folds,
        witnesses,
        tuple(member.out_of_fold.take(places[order]) for member in members),
    )
