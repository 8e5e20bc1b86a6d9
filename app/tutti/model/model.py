"""A complete trained model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Mask, Matrix, Vector
from tutti.data.encoding import Encoder
from tutti.errors import Code, TuttiError, listed
from tutti.model.error_groups import ErrorGroups
from tutti.model.node import Decision, Node
from tutti.model.quantiles import Quantiles
from tutti.model.row_hashes import RowHashes
from tutti.model.training_profile import TrainingProfile
from tutti.schemas.card import ModelCard
from tutti.schemas.report import Report
from tutti.spec.base import Rule

BACKGROUND_ROWS, BACKGROUND_CELLS = 1024, 200_000
RULES_BY_TASK = {
    "classification": ("average", "plurality", "majority"),
    "anomaly": ("average", "plurality", "majority"),
    "regression": ("average", "median"),
}


@dataclass(frozen=True, eq=False)
class Model:
    """An encoder that turns rows into features, the node that predicts from them, and metadata."""

    card: ModelCard
    encoder: Encoder
    root: Node
    threshold: float | None
    """On the positive class, where costs or a minimum precision override the root's labels."""
    fitted_rows: tuple[RowHashes, ...]
    """Hashes of its training rows, then those of each version that is a member of it.
    Another library's model has none."""
    held_out_errors: Vector
    """The sizes of all groups' errors, sorted. Empty if the model was not validated."""
    background: Matrix
    """A random sample of encoded training rows: the reference for explanations and drift.
    An imported model has held-out rows here, or none."""
    report: Report | None = None
    error_groups: ErrorGroups | None = None
    """Without them, every row is given the same conformal bound."""
    quantiles: Quantiles | None = None
    profile: TrainingProfile | None = None

    @cached_property
    def exposure(self) -> int | None:
        """The index of the feature that predictions are proportional to, if there is one."""
        name, features = self.card.exposure, self.encoder.features
        return None if name is None else [feature.column for feature in features].index(name)

    def per_unit(self, x: Matrix) -> tuple[Matrix, Vector]:
        """Return the rows at an exposure of 1, and their own exposures (1 without that column)."""
        if self.exposure is None:
            return x, np.ones(len(x))
        unit = x.copy()
        unit[:, self.exposure] = 1
        return unit, x[:, self.exposure]

    @cached_property
    def positive(self) -> int | None:
        """The index of the positive class in binary classification, otherwise None."""
        card = self.card
        return None if card.positive is None else (card.classes or []).index(card.positive)

    def unseen_mask(self, x: Matrix, y: Vector) -> Mask:
        """Return which of these encoded rows the model was not fitted on."""
        new = np.ones(len(x), np.bool_)
        for rows in self.fitted_rows:
            new &= ~rows.contains(x, y)
        return new

    def far_values(self, x: Matrix) -> dict[str, int]:
        """Return, by column, how many of these rows are far outside the training range."""
        if self.profile is None or not self.profile.any_far(x):
            return {}
        counts = zip(self.encoder.features, self.profile.far_rows(x).tolist(), strict=True)
        return {feature.column: count for feature, count in counts if count}

    def with_rule(self, rule: Rule | None) -> Node:
        """Return the root node, with its members combined by `rule` if one is given."""
        if rule is None:
            return self.root
        allowed = RULES_BY_TASK[self.card.task]
        if rule not in allowed:
            raise TuttiError(
                Code.INVALID_REQUEST,
                f"combine={rule} does not apply to {self.card.task}. Use one of {listed(allowed)}.",
            )
        return self.root.with_rule(rule)

    def decide(
        self, x: Matrix, *, combine: Rule | None = None, threshold: float | None = None
    ) -> Decision:
        """Return outputs and labels for encoded rows.

        Either option overrides the model's own threshold, which was chosen for its own rule.
        """
        if threshold is None and combine is None:
            threshold = self.threshold
        if threshold is None:
            return self.with_rule(combine).decide(x)
        if self.positive is None:
            raise TuttiError(
                Code.INVALID_REQUEST,
                "'threshold' needs a model with two classes. Leave it out.",
            )
        return apply_threshold(self.with_rule(combine).predict(x), self.positive, threshold)

    def predict_quantiles(self, x: Matrix, decision: Decision) -> Matrix | None:
        """Return the quantiles around the decision for `x`, if the model has any."""
        return None if self.quantiles is None else self.quantiles.predict(x, decision.outputs)


def sample_background(x: Matrix, seed: int) -> Matrix:
    """Draw the rows that explanations compare a prediction with."""
    size = min(len(x), BACKGROUND_ROWS, max(128, BACKGROUND_CELLS // max(1, x.shape[1])))
    return x[np.random.default_rng(seed).choice(len(x), size, replace=False)]


def apply_threshold(probabilities: Matrix, positive: int, threshold: float) -> Decision:
    """Label a row positive where that class's probability is at least `threshold`."""
    reached = probabilities[:, positive] >= threshold
    return Decision(probabilities, np.where(reached, positive, 1 - positive))
