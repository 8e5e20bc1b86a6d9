"""Choose the probability at which a row is called positive."""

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
class Threshold:
    value: float
    reaches_precision: bool = True


@dataclass(frozen=True)
class ThresholdPolicy:
    """The least cost, or else the most recall, among thresholds that are precise enough."""

    positive: int
    costs: Costs | None
    min_precision: float | None

    def tune(
        self, data: TrainingSet, evidence: OutOfFold | None, seed: int
    ) -> tuple[float, OutOfFold | None, list[str]]:
        """The threshold to publish, the evidence relabelled to score it, and any notes."""
        if evidence is None:
            return self._uninformed(), None, ["With no held-out rows, the threshold is theory's."]
        chosen = self.choose(data.take(evidence.positions), evidence.predictions.outputs)
        missed = [
            f"No threshold reaches a precision of {self.min_precision} on held-out rows, "
            "so the most precise one is used."
        ]
        return (
            chosen.value,
            self._cross_fitted(data, evidence, seed),
            [] if chosen.reaches_precision else missed,
        )

    def choose(self, data: TrainingSet, outputs: Matrix) -> Threshold:
        positives = data.weights * (data.labels == self.positive)
        scores, true, false = binary_curve(outputs[:, self.positive], positives, data.weights)
        if self.costs is None:
            harm = -true
        else:
            harm = self.costs.false_positive * false - self.costs.false_negative * true
        reached = True
        if self.min_precision is not None:
            precision = np.append(0.0, true[1:] / (true[1:] + false[1:]))
            reached = bool(precision.max() >= self.min_precision)
            harm = np.where(precision >= min(self.min_precision, precision.max()), harm, np.inf)
        best = int(harm.argmin())
        # Midway to the next score down, so that the rows at the edge do not sit on it.
        edges = np.concatenate([[1.0], scores[1:], [0.0]])
        return Threshold(float(edges[best] + edges[best + 1]) / 2, reached)

    def _cross_fitted(self, data: TrainingSet, evidence: OutOfFold, seed: int) -> OutOfFold:
        """The evidence, with each row labelled at a threshold that other rows chose."""
        held, outputs = data.take(evidence.positions), evidence.predictions.outputs
        decision = apply_threshold(outputs, self.positive, self._uninformed())
        folds = [np.flatnonzero(evidence.folds == fold) for fold in np.unique(evidence.folds)]
        for pair in cross_fitting_folds(held, folds, seed):
            chosen = self.choose(held.take(pair.train), outputs[pair.train]).value
            decision.labels[pair.test] = apply_threshold(
                outputs[pair.test], self.positive, chosen
            ).labels
        return replace(evidence, predictions=decision)

    def _uninformed(self) -> float:
        """What true probabilities would call for, for rows with nothing earlier to learn from."""
        costs = self.costs
        even = costs.false_positive / (costs.false_positive + costs.false_negative) if costs else 0
        return max(even, self.min_precision or 0)
