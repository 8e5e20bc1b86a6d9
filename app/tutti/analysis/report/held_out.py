"""Putting new questions to the models that validation left behind, within a budget."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix
from tutti.metrics.row_losses import GroundTruth
from tutti.spec.ensembles import Spec, walk
from tutti.training.core.data import TrainingSet
from tutti.training.core.out_of_fold import FoldModel, OutOfFold

MOST_PREDICTIONS = 2**15


def prediction_budget(spec: Spec, rows: int, fits: int) -> int:
    """How many rows a report may have predicted: a small share of the job's work.

    It is a count, not a time, so that the same job gives the same report.
    """
    costs = {part.traits.predict_cost for _, part in walk(spec)}
    least = 256 * (3 if "tiny" in costs else 1)
    if costs & {"high", "dominant"}:
        return min(MOST_PREDICTIONS, least + rows // 25)
    return min(MOST_PREDICTIONS, least * (8 if fits > 1 else 4) + rows // 5)


@dataclass(frozen=True, eq=False)
class HeldOutProbe:
    data: TrainingSet
    evidence: OutOfFold
    budget: int
    rng: np.random.Generator

    @cached_property
    def key(self) -> GroundTruth:
        """For the whole sample."""
        return GroundTruth.of_sample(self.data)

    @cached_property
    def witness(self) -> FoldModel | None:
        """The one that learned from the most rows, with only the test rows that were scored."""
        scored = np.zeros(len(self.data), np.bool_)
        scored[self.evidence.positions] = True
        heard = [each for each in self.evidence.fold_models if scored[each.test].any()]
        best = max(heard, key=lambda each: len(each.train), default=None)
        return best and replace(best, test=best.test[scored[best.test]])

    def x(self, positions: Indices) -> Matrix:
        return self.data.table.x.take(self.data.rows[positions], axis=0)

    def draw(self, among: Indices, count: int) -> GroundTruth:
        return self.key.take(among).draw(count, self.rng)

    @cached_property
    def answerable(self) -> Indices:
        """The positions that some witness did not learn from."""
        return np.flatnonzero(self._witness_of >= 0)

    def answer(self, x: Matrix, positions: Indices) -> Matrix:
        """Outputs for altered copies of the rows at `positions`, each by its own witness."""
        witnesses = self.evidence.fold_models
        if len(witnesses) == 1:
            return witnesses[0].decide(x, positions).outputs
        outputs = np.empty((len(x), self.data.table.outputs))
        asked = self._witness_of[positions]
        for at in np.unique(asked):
            own = asked == at
            outputs[own] = witnesses[at].decide(x[own], positions[own]).outputs
        return outputs

    @cached_property
    def _witness_of(self) -> Indices:
        witness_of = np.full(len(self.data), -1)
        for at, witness in enumerate(self.evidence.fold_models):
            witness_of[witness.test] = at
        return witness_of
