"""What LightGBM minimises under each loss, and how its answers map to the table's."""

from dataclasses import dataclass, field

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Vector
from tutti.model.outputs import OutputScaler
from tutti.model.trees.arrays import Trees
from tutti.model.trees.boosted import BoostedTrees, Link
from tutti.spec.boosting import GradientBoosting
from tutti.training.core.data import TrainingSet
from tutti.training.learners.target import fit_scaler, standardise

Parameters = dict[str, object]

# The share of residuals that Huber's loss treats as ordinary, as in scikit-learn.
HUBER_INLIERS = 0.9
# A Newton step in a leaf of a rare class is about one over its share. Where that would move a
# margin far enough to throw the fit out, no tree may move one by more than the largest step.
OVERSHOOT, LARGEST_STEP = 4.0, 1.0
# A standardised prediction that only a run which has diverged can reach.
RUNAWAY = 1e12


@dataclass(frozen=True, eq=False)
class Objective:
    parameters: Parameters
    labels: Vector
    link: Link
    scaler: OutputScaler = field(default_factory=OutputScaler)
    positions: Indices = field(default_factory=lambda: np.zeros(1, np.int64))
    width: int = 1

    @property
    def leaf_scale(self) -> float:
        return self.scaler.scale if self.link == "identity" else 1.0

    def node(self, trees: Trees) -> BoostedTrees:
        base = float(np.log(self.scaler.scale)) if self.link == "exp" else self.scaler.centre
        return BoostedTrees(trees, base, self.link, self.positions, self.width)

    def outputs(self, answers: AnyArray) -> Matrix:
        """LightGBM's predictions as the node gives them."""
        outputs = np.zeros((len(answers), self.width))
        if self.link == "softmax":
            outputs[:, self.positions] = answers
        elif self.link == "logistic":
            outputs[:, self.positions[0]] = 1 - answers
            outputs[:, self.positions[1]] += answers
        else:
            outputs[:, 0] = answers * self.scaler.scale + self.scaler.centre
        return outputs


def objective_of(spec: GradientBoosting, sample: TrainingSet) -> Objective:
    if sample.classifies:
        return _log_loss(spec, sample)
    scaler = fit_scaler(sample)
    if spec.loss == "poisson":
        # Counts cannot be centred. In units of their mean they fit float32 and LightGBM's limits.
        mean = scaler.centre or 1.0
        return Objective({"objective": "poisson"}, sample.y / mean, "exp", OutputScaler(0.0, mean))
    if spec.loss in (None, "squared_error"):
        return Objective({"objective": "l2"}, standardise(sample.y, scaler), "identity", scaler)
    # Outliers can drag the mean so far that float32 no longer tells the other values apart.
    median = np.quantile(sample.y, 0.5, weights=sample.weights, method="inverted_cdf")
    scaler = OutputScaler(float(median), scaler.scale)
    name = {"absolute_error": "l1", "quantile": "quantile", "huber": "none"}[str(spec.loss)]
    parameters = {"objective": name, "alpha": spec.quantile}
    return Objective(parameters, standardise(sample.y, scaler), "identity", scaler)


def _log_loss(spec: GradientBoosting, sample: TrainingSet) -> Objective:
    shares = sample.mean_outputs()
    seen = np.flatnonzero(np.bincount(sample.labels))
    labels = np.searchsorted(seen, sample.labels).astype(np.float64)
    width = sample.table.outputs
    # The limit slows LightGBM's search for splits, so it is set only where a class is that rare.
    overshoots = spec.learning_rate > OVERSHOOT * shares[seen].min()
    parameters: Parameters = {"max_delta_step": overshoots * LARGEST_STEP / spec.learning_rate}
    if len(seen) > 2:
        parameters |= {"objective": "multiclass", "num_class": len(seen)}
        return Objective(parameters, labels, "softmax", positions=seen, width=width)
    parameters |= {"objective": "binary"}
    return Objective(parameters, labels, "logistic", positions=seen[[0, -1]], width=width)


def huber_gradients(residuals: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """Friedman's rule: the clip follows the residuals as they shrink. LightGBM's own is fixed."""
    sizes = np.abs(residuals[residuals != 0])
    rank = int(HUBER_INLIERS * (len(sizes) - 1))
    clip = min(np.partition(sizes, rank)[rank], RUNAWAY) if len(sizes) else 0.0
    return np.clip(residuals, -clip, clip) * weights, weights
