"""Make new held-out predictions with the fold models that validation left, within a budget."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix
from tutti.metrics.row_losses import GroundTruth
from tutti.spec.ensembles import Spec, walk
from tutti.training.core.data import TrainingSet
from tutti.training.core.out_of_fold import FoldModel, OutOfFold

MAX_PREDICTIONS = 2**15


def prediction_budget(spec: Spec, rows: int, fits: int) -> int:
    """Return how many rows a report may predict: a small fraction of the job's work.

    It is a count, not a time, so that the same job gives the same report.
    """
    costs = {part.traits.predict_cost for _, part in walk(spec)}
    minimum = 256 * (3 if "tiny" in costs else 1)
    if costs & {"high", "dominant"}:
        return min(MAX_PREDICTIONS, minimum + rows // 25)
    return min(MAX_PREDICTIONS, minimum * (8 if fits > 1 else 4) + rows // 5)


@dataclass(frozen=True, eq=False)
class HeldOutProbe:
    """Samples rows and predicts them with fold models that were not fitted on them.

    Positions are indices into the job's rows. `budget` is from `prediction_budget`.
    """

    data: TrainingSet
    out_of_fold: OutOfFold
    budget: int
    rng: np.random.Generator

    @cached_property
    def truth(self) -> GroundTruth:
        """The targets of all the job's rows, with the loss of the job's metric if it has one."""
        data, table = self.data, self.data.table
        truth = GroundTruth.of(data.y, data.weights, table.outputs)
        return replace(truth, loss=table.scoring.row_loss(table.metric))

    @cached_property
    def fold_model(self) -> FoldModel | None:
        """The fold model fitted on the most rows, keeping only its test rows that were scored."""
        scored = np.zeros(len(self.data), np.bool_)
        scored[self.out_of_fold.positions] = True
        usable = [each for each in self.out_of_fold.fold_models if scored[each.test].any()]
        best = max(usable, key=lambda each: len(each.train), default=None)
        return best and replace(best, test=best.test[scored[best.test]])

    def x(self, positions: Indices) -> Matrix:
        """Return the features of some rows."""
        return self.data.table.x.take(self.data.rows[positions], axis=0)

    def draw(self, among: Indices, count: int) -> GroundTruth:
        """Return the targets of a random sample of at most `count` of these rows."""
        return self.truth.take(among).draw(count, self.rng)

    @cached_property
    def held_out(self) -> Indices:
        """The positions that some fold model was not fitted on."""
        return np.flatnonzero(self._model_of >= 0)

    def predict(self, x: Matrix, positions: Indices) -> Matrix:
        """Predict altered copies of the rows at `positions`, with their folds' models."""
        fold_models = self.out_of_fold.fold_models
        if len(fold_models) == 1:
            return fold_models[0].decide(x, positions).outputs
        outputs = np.empty((len(x), self.data.table.outputs))
        models = self._model_of[positions]
        for at in np.unique(models):
            own = models == at
            outputs[own] = fold_models[at].decide(x[own], positions[own]).outputs
        return outputs

    @cached_property
    def _model_of(self) -> Indices:
        model_of = np.full(len(self.data), -1)
        for at, fold_model in enumerate(self.out_of_fold.fold_models):
            model_of[fold_model.test] = at
        return model_of
