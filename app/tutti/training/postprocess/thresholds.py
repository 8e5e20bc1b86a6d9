"""Threshold tuning: choose the probability at which a row is called positive."""

from dataclasses import dataclass, replace

import numpy as np

from tutti.arrays import Matrix
from tutti.metrics.scores import binary_curve
from tutti.model.model import apply_threshold
from tutti.schemas.training import Costs
from tutti.training.core.data import TrainingSet
from tutti.training.core.out_of_fold import OutOfFold
from tutti.training.validation.splits import cross_fitting_folds


@dataclass(frozen=True)
class ThresholdPolicy:
    """Seeks the least cost, or else the most recall, among thresholds that are precise enough."""

    positive: int
    costs: Costs | None
    min_precision: float | None

    def tune(
        self, data: TrainingSet, out_of_fold: OutOfFold | None, seed: int
    ) -> tuple[float, OutOfFold | None, list[str]]:
        """Return the threshold, the predictions relabelled to score it, and any notes."""
        if out_of_fold is None:
            note = "No row was held out, so the threshold assumes calibrated probabilities."
            return self._theoretical(), None, [note]
        held_out = data.take(out_of_fold.positions)
        threshold, precise_enough = self._choose(held_out, out_of_fold.predictions.outputs)
        note = (
            f"No threshold reaches a precision of {self.min_precision} on held-out rows, "
            "so the most precise one is used."
        )
        relabelled = self._cross_fitted(held_out, out_of_fold, seed)
        return threshold, relabelled, [] if precise_enough else [note]

    def _choose(self, data: TrainingSet, outputs: Matrix) -> tuple[float, bool]:
        """Return the best threshold for these rows, and whether it reaches `min_precision`."""
        positives = data.weights * (data.labels == self.positive)
        scores, hits, false_alarms = binary_curve(
            outputs[:, self.positive], positives, data.weights
        )
        if self.costs is None:
            cost = -hits
        else:
            cost = self.costs.false_positive * false_alarms - self.costs.false_negative * hits
        reached = True
        if self.min_precision is not None:
            precision = np.append(0.0, hits[1:] / (hits[1:] + false_alarms[1:]))
            reached = bool(precision.max() >= self.min_precision)
            cost = np.where(precision >= min(self.min_precision, precision.max()), cost, np.inf)
        best = int(cost.argmin())
        # Midway to the next score down, so that the rows at the edge do not sit on it.
        edges = np.concatenate([[1.0], scores[1:], [0.0]])
        return float(edges[best] + edges[best + 1]) / 2, reached

    def _cross_fitted(self, data: TrainingSet, out_of_fold: OutOfFold, seed: int) -> OutOfFold:
        """Label each fold's rows at a threshold that the other folds chose."""
        outputs = out_of_fold.predictions.outputs
        decision = apply_threshold(outputs, self.positive, self._theoretical())
        for split in cross_fitting_folds(data, out_of_fold.by_fold, seed):
            threshold, _ = self._choose(data.take(split.train), outputs[split.train])
            tested = apply_threshold(outputs[split.test], self.positive, threshold)
            decision.labels[split.test] = tested.labels
        return replace(out_of_fold, predictions=decision)

    def _theoretical(self) -> float:
        """Return the threshold for calibrated probabilities, where there are no rows to tune on."""
        costs = self.costs
        even = costs.false_positive / (costs.false_positive + costs.false_negative) if costs else 0
        return max(even, self.min_precision or 0)
