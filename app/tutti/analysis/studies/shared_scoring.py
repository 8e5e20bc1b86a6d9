"""Choose one set of metrics, with one meaning each, for versions that are to be compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from tutti.arrays import Matrix, Vector
from tutti.errors import listed, quoted
from tutti.metrics.regression_losses import Scoring
from tutti.metrics.scores import score
from tutti.model.node import Decision
from tutti.schemas.card import ModelCard
from tutti.spec.base import Label, Metrics
from tutti.spec.labels import match_class


@dataclass(frozen=True)
class SharedScoring:
    """Every metric that any version reports. Where their parameters differ, the first's hold."""

    scoring: Scoring
    positive: Label | None
    notes: list[str]

    @classmethod
    def of(cls, cards: Sequence[ModelCard]) -> Self:
        """Merge the versions' own ways of scoring, with a note on each difference."""
        own = [Scoring.of_version(card) for card in cards]
        scoring = Scoring(tuple(dict.fromkeys(name for each in own for name in each.metrics)))
        notes = []
        if levels := [each.quantiles for each in own if "pinball" in each.metrics]:
            common = tuple(level for level in levels[0] if all(level in each for each in levels))
            scoring = replace(scoring, quantiles=common or levels[0])
            if levels.count(levels[0]) < len(own):
                notes.append(
                    f"For every version, 'pinball' is at {listed(scoring.quantiles, 25)}. A "
                    "version's prediction stands in for a quantile that it does not have."
                )
        if powers := [each.tweedie_power for each in own if "tweedie_deviance" in each.metrics]:
            scoring = replace(scoring, tweedie_power=powers[0])
            if len(set(powers)) > 1:
                notes.append(f"For every version, 'tweedie_deviance' has the power {powers[0]}.")
        positives = [card.positive for card in cards if card.positive is not None]
        if len(set(positives)) > 1:
            notes.append(f"{quoted(positives[0])} counts as positive in every version that has it.")
        return cls(scoring, positives[0] if positives else None, notes)

    def score(
        self, card: ModelCard, y: Vector, decision: Decision, quantiles: Matrix | None
    ) -> Metrics:
        """Score one version's predictions. `quantiles` are at that version's own levels."""
        if quantiles is not None:
            quantiles = self.scoring.at_levels(card, quantiles, decision.outputs[:, 0])
        return score(card.task, y, decision, None, self._positive_in(card), self.scoring, quantiles)

    def _positive_in(self, card: ModelCard) -> int | None:
        if card.positive is None or card.classes is None or self.positive is None:
            return None
        shared = match_class(self.positive, card.classes)
        return card.classes.index(card.positive) if shared is None else shared
