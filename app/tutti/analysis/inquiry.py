"""Putting new questions to the models that validation left behind, within a budget."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.analysis.marking import AnswerKey
from tutti.arrays import Indices, Matrix
from tutti.spec.ensembles import Spec, walk
from tutti.training.evidence import Evidence, Witness
from tutti.training.sample import Sample

# These do most of their work when asked, so asking again costs as much as validating did.
LAZY_KINDS = {"knn", "svm", "naive_bayes", "version"}
# These take far longer to fit than to ask, so their jobs can afford more questions.
STUDIOUS_KINDS = {"gradient_boosting", "mlp"}
MOST_PREDICTIONS = 2**15


def prediction_budget(spec: Spec, rows: int, fits: int) -> int:
    """How many rows a report may have predicted: a small share of the job's work.

    It is a count, not a time, so that the same job gives the same report.
    """
    kinds = {part.kind for _, part in walk(spec)}
    least = 256 * (3 if kinds & STUDIOUS_KINDS else 1)
    if kinds & LAZY_KINDS:
        return min(MOST_PREDICTIONS, least + rows // 25)
    return min(MOST_PREDICTIONS, least * (8 if fits > 1 else 4) + rows // 5)


@dataclass(frozen=True, eq=False)
class Inquiry:
    sample: Sample
    evidence: Evidence
    budget: int
    rng: np.random.Generator

    @cached_property
    def key(self) -> AnswerKey:
        """For the whole sample."""
        return AnswerKey.of_sample(self.sample)

    @cached_property
    def witness(self) -> Witness | None:
        """The one that learned from the most rows, with only the test rows that were scored."""
        scored = np.zeros(len(self.sample), np.bool_)
        scored[self.evidence.positions] = True
        heard = [each for each in self.evidence.witnesses if scored[each.test].any()]
        best = max(heard, key=lambda each: len(each.train), default=None)
        return best and replace(best, test=best.test[scored[best.test]])

    def x(self, positions: Indices) -> Matrix:
        return self.sample.problem.x.take(self.sample.rows[positions], axis=0)

    def draw(self, among: Indices, count: int) -> AnswerKey:
        return self.key.take(among).draw(count, self.rng)

    @cached_property
    def answerable(self) -> Indices:
        """The positions that some witness did not learn from."""
        return np.flatnonzero(self._witness_of >= 0)

    def answer(self, x: Matrix, positions: Indices) -> Matrix:
        """Outputs for altered copies of the rows at `positions`, each by its own witness."""
        witnesses = self.evidence.witnesses
        if len(witnesses) == 1:
            return witnesses[0].decide(x, positions).outputs
        outputs = np.empty((len(x), self.sample.problem.outputs))
        asked = self._witness_of[positions]
        for at in np.unique(asked):
            own = asked == at
            outputs[own] = witnesses[at].decide(x[own], positions[own]).outputs
        return outputs

    @cached_property
    def _witness_of(self) -> Indices:
        witness_of = np.full(len(self.sample), -1)
        for at, witness in enumerate(self.evidence.witnesses):
            witness_of[witness.test] = at
        return witness_of
